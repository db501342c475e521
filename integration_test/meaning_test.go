package integration

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/proto"
)

// TestAValueMeansOneThing stores values with VALUES, and then checks that every
// other way to pass them finds or stores the same, or says what to write.
func TestAValueMeansOneThing(t *testing.T) {
	// The zones of the process, the server, the columns and the values all differ.
	const processZone = "Pacific/Marquesas"
	if os.Getenv("TZ") != processZone {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "TZ="+processZone)
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, output)
		}
		return
	}
	e := envOn(t, privateServer(t, chtest.Config{TimeZone: "Asia/Kolkata"}))
	e = e.with(t, func(c *chnative.Config) {
		c.Settings = chnative.Settings{"enable_time_time64_type": 1, "mutations_sync": 1, "async_insert": 0}
	})
	for seed := range scaled(1, 4) {
		random := rand.New(rand.NewPCG(uint64(seed), 12))
		for _, f := range slices.Sorted(maps.Keys(scalarTypes)) {
			for _, typ := range scalarTypes[f] {
				e.run(typ, func(e *env) { newTrial(e, random, f, typ).run(scalarArguments(random)) })
			}
		}
		composites := compositeArguments(random)
		for _, typ := range slices.Sorted(maps.Keys(composites)) {
			var arguments []argument
			for _, value := range composites[typ] {
				arguments = append(arguments, argument{otherFamily, value})
			}
			e.run(typ, func(e *env) { newTrial(e, random, otherFamily, typ).run(arguments) })
		}
	}
}

// A trial is of one column type.
type trial struct {
	*env
	random *rand.Rand
	family family
	typ    string
	// stored has the rows of VALUES, and prints has the bytes of each by its id.
	stored string
	prints map[int]string
}

const bytesOfX = "hex(formatRowNoNewline('RowBinary', x))"

func newTrial(e *env, random *rand.Rand, f family, typ string) *trial {
	r := &trial{env: e, random: random, family: f, typ: typ}
	r.stored = r.newTable()
	return r
}

func (r *trial) newTable() string {
	name := fmt.Sprintf("t%d", tables.Add(1))
	r.raw("CREATE TABLE "+name+" (id UInt8, x "+r.typ+") ENGINE = Memory", "flatten_nested", "0")
	return name
}

func (r *trial) printsOf(table string) map[int]string {
	prints := map[int]string{}
	for line := range strings.Lines(r.raw("SELECT id, " + bytesOfX + " FROM " + table)) {
		id, bytes, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		prints[must(strconv.Atoi(id))] = bytes
	}
	return prints
}

// ask runs a statement through either API, and returns its one value if it has one.
func (r *trial) ask(query string, args ...any) (reply string, err error) {
	typed := r.random.IntN(2) == 0
	switch reads := strings.HasPrefix(query, "SELECT"); {
	case reads && typed:
		return chnative.QueryOne[string](r.ctx, r.client, query, args...)
	case reads:
		return reply, r.db.QueryRow(query, args...).Scan(&reply)
	case typed:
		return "", r.client.Exec(r.ctx, query, args...)
	}
	return "", errorOf(r.db.Exec(query, args...))
}

func (r *trial) run(arguments []argument) {
	var taken []int
	for id, a := range arguments {
		// The short run tries each value of the column's own kind, and a quarter of the others.
		if a.family != r.family && r.random.IntN(scaled(4, 1)) > 0 {
			continue
		}
		if _, err := r.ask("INSERT INTO "+r.stored+" VALUES (?, ?)", id, a.value); err == nil {
			taken = append(taken, id)
		} else if r.family == otherFamily {
			r.Errorf("VALUES with %#v: %v", a.value, err)
		}
	}
	if len(taken) == 0 {
		r.Fatal("the column took no value")
	}
	r.prints = r.printsOf(r.stored)
	for _, id := range taken {
		if r.isExact(id, arguments[id].value) {
			r.find(id, arguments[id], "x = ?")
			r.find(id, arguments[id], "x IN (?)")
		}
	}
	// These convert as VALUES does, so a few values of each type are enough.
	r.random.Shuffle(len(taken), reflect.Swapper(taken))
	r.assign(arguments, taken[:min(len(taken), scaled(3, len(taken)))])
}

func (r *trial) assign(arguments []argument, ids []int) {
	updated, selected := r.newTable(), r.newTable()
	r.http("INSERT INTO %s (id) SELECT id FROM %s", updated, r.stored)
	r.http("CREATE VIEW %s_view AS SELECT {a:%s} AS x", r.stored, r.typ)
	for _, id := range ids {
		value := arguments[id].value
		check(r, errorOf(r.ask("ALTER TABLE "+updated+" UPDATE x = ? WHERE id = ?", value, id)))
		check(r, errorOf(r.ask("INSERT INTO "+selected+" SELECT ?, ?", id, value)))
		for _, source := range []string{r.stored + "_view(a = @a)", "(SELECT {a:" + r.typ + "} AS x)"} {
			query := "SELECT " + bytesOfX + " FROM " + source
			got, err := r.ask(query, sql.Named("a", value))
			switch {
			case err != nil && strings.Contains(err.Error(), "cannot convert NULL"):
			case err != nil && (strings.Contains(err.Error(), "would guess") || strings.Contains(err.Error(), "{name:Type}")) && r.family == otherFamily:
			case err != nil || got != r.prints[id]:
				r.Errorf("%s with %#v gives %s (%v), but VALUES stores %s", query, value, got, err, r.prints[id])
			}
		}
	}
	for how, prints := range map[string]map[int]string{"UPDATE": r.printsOf(updated), "INSERT SELECT": r.printsOf(selected)} {
		for _, id := range ids {
			if prints[id] != r.prints[id] {
				r.Errorf("%s with %#v stores %s, but VALUES stores %s", how, arguments[id].value, prints[id], r.prints[id])
			}
		}
	}
}

// isExact reports whether VALUES stored a value without one of the losses that the manual lists.
func (r *trial) isExact(id int, value any) bool {
	if valuer, ok := value.(sql.NullTime); ok {
		value = valuer.Time
	} else if named, ok := value.(plainTime); ok {
		value = time.Time(named)
	}
	if v := reflect.ValueOf(value); !v.IsValid() || v.Kind() != reflect.Bool && v.IsZero() && v.Kind() != reflect.String {
		return false // NULL equals nothing
	}
	query := fmt.Sprintf("SELECT x FROM %s WHERE id = %d", r.stored, id)
	_, isText := value.(string)
	switch t, isTime := value.(time.Time); {
	case isTime && r.family == timeFamily && !strings.Contains(r.typ, "Time"):
		return t.Format("15:04:05.999999999") == "00:00:00"
	case isTime && r.family == timeFamily:
		return one[time.Time](r.env, query).Equal(t)
	case isText && r.family == timeFamily && !strings.Contains(r.typ, "Time"):
		return len(value.(string)) == len(time.DateOnly)
	case strings.Contains(r.typ, "Float") && r.family == numberFamily:
		return sameNumber(new(big.Rat).SetFloat64(one[float64](r.env, query)), exactNumber(value))
	case r.typ == "Time":
		d, isDuration := value.(time.Duration)
		return !isDuration || d%time.Second == 0
	}
	return true
}

// exactNumber returns the number that a value is, or nil.
func exactNumber(value any) *big.Rat {
	switch v := value.(type) {
	case float32:
		return new(big.Rat).SetFloat64(float64(v))
	case float64:
		return new(big.Rat).SetFloat64(v)
	case bool:
		return map[bool]*big.Rat{false: rat("0"), true: rat("1")}[v]
	}
	return rat(fmt.Sprint(value))
}

// find checks that a condition finds the rows that hold what VALUES stored, and no others.
func (r *trial) find(id int, a argument, condition string) {
	value := a.value
	if strings.Contains(condition, "IN") && (r.family == otherFamily || r.random.IntN(2) == 0) {
		value = []any{value, value}
	}
	reply, err := r.ask("SELECT toString(arraySort(groupArray(id))) FROM "+r.stored+" WHERE "+condition, value)
	if err != nil {
		// A set with a day before 1970 or after 2106 has nanoseconds, to which the server cannot cast the year 2263.
		overflows := r.typ == "DateTime64(3)" && errors.Is(err, proto.Code(407))
		if r.mustWork(a, condition) && !overflows || !strings.Contains(err.Error(), "{name:Type}") && !strings.Contains(err.Error(), ": pass ") {
			r.Errorf("%s with %#v: %.400v", condition, value, err)
		}
		return
	}
	var want []string
	for _, other := range slices.Sorted(maps.Keys(r.prints)) {
		if r.prints[other] == r.prints[id] {
			want = append(want, strconv.Itoa(other))
		}
	}
	if reply != "["+strings.Join(want, ",")+"]" && !r.hasNoLiteral(a, condition) {
		r.Errorf("%s with %#v finds the rows %s, want %s", condition, value, reply, want)
	}
}

// mustWork reports whether an error is not good enough.
func (r *trial) mustWork(a argument, condition string) bool {
	if d, ok := a.value.(decimal.Decimal); ok && !d.IsInteger() && strings.Contains(r.typ, "Float") && strings.Contains(condition, "IN") {
		return false
	}
	return a.family == r.family && (r.family == numberFamily || r.family == timeFamily || r.family == textFamily)
}

var holdsAnyType = regexp.MustCompile("^(Variant|Dynamic|JSON)")

// hasNoLiteral lists the pairs for which the server neither finds the row nor
// objects, however the value is spelled for other columns. The manual has them too.
func (r *trial) hasNoLiteral(a argument, condition string) bool {
	isString := r.family == textFamily && !strings.HasPrefix(r.typ, "Enum")
	inSet := strings.Contains(condition, "IN")
	switch v := a.value.(type) {
	case time.Month:
		return r.family == timeFamily // the server reads "March" as a date
	case json.Number, string:
		// The server reads a few digits as a day. A text equals no JSON, and the number in it equals that of a Variant.
		return r.family == timeFamily && len(fmt.Sprint(v)) < 5 || !inSet && holdsAnyType.MatchString(r.typ)
	case []any:
		return r.typ == "Array(Dynamic)"
	case bool, decimal.Decimal:
		return isString && inSet
	case big.Int:
		return isString && inSet && !v.IsInt64()
	case *big.Int:
		return isString && inSet && !v.IsInt64()
	case netip.Addr, net.IP:
		return r.typ == "FixedString(16)" && inSet
	}
	return a.family == timeFamily && isString && inSet
}
