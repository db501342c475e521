package integration

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/sqldriver"
)

func TestPlaceholders(t *testing.T) {
	e := newEnv(t)
	selects(e, []string{"a"}, "SELECT $1 // or $2", "a")
	selects(e, []string{"a $1", "x"}, "SELECT $$a $1$$, $1", "x")
	selects(e, []string{"y", "5"}, "SELECT 1 ? 'y' : 'n', $1", 5)
	selects(e, []string{"y"}, "SELECT 1 ? 'y' : 'n'")
	selects(e, []string{`{"a":1}`, "5"}, `SELECT '{"a":1}', ?`, 5)
	selects(e, []string{"?", "1", "2"}, "SELECT '?' AS `?`, ? /* ? /* ? */ ? */, ? -- ?\n# ?\n;", 1, 2)
	selects(e, []string{"2", "1", "3"}, "SELECT $2, $1, $1 + $2", 1, 2)
	selects(e, []string{"1", "x", "0"}, "SELECT @a, {b:String}, @@nothing = 1", sql.Named("b", "x"), sql.Named("a", 1))
	selects(e, []string{"0"}, "SELECT {c:Identifier} FROM {db:Identifier}.one", sql.Named("c", "dummy"), sql.Named("db", "system"))
	selects(e, []string{"1"}, "SELECT 1 AS {c:Identifier} LIMIT {limit:UInt8}", sql.Named("c", "a`'\\b"), sql.Named("limit", 1))
	selects(e, []string{"3"}, "SELECT getSetting('max_threads') LIMIT ? SETTINGS max_threads = ?", 1, 3)
	rejects(e, "argument 2 of 2", "SELECT ?", 1, 2)
	rejects(e, "no argument", "SELECT ?, ?", 1)
	rejects(e, "no argument", "SELECT $0", 1)
	rejects(e, "argument 1 of 2", "SELECT $2", 1, 2)
	rejects(e, `sql.Named("a"`, "SELECT {a:UInt8}", 1)
	rejects(e, `"b" has no placeholder`, "SELECT @a", sql.Named("a", 1), sql.Named("b", 1))
	rejects(e, "no SQL form", "SELECT ?", func() {})
	rejects(e, "no SQL form", "SELECT ?", struct{ hidden int }{})
	rejects(e, "out of range", "SELECT {a:UInt8}", sql.Named("a", 300))
	rejects(e, "out of range", "SELECT {a:UInt16}, {a:UInt8}", sql.Named("a", 300))
}

func TestBoundValues(t *testing.T) {
	e := newEnv(t)
	selects(e, []string{"13"}, "SELECT 10-?", -3)
	selects(e, []string{"abc"}, "SELECT {s:Nullable(String)}", sql.Named("s", sql.NullString{String: "abc", Valid: true}))
	selects(e, []string{"<nil>"}, "SELECT ?", (*decimal.Decimal)(nil))
	for _, in := range []string{"IN (?)", "in ?", "GLOBAL IN ( $1 )"} {
		selects(e, []string{"[1 2]"}, "SELECT groupArray(number) FROM numbers(5) WHERE number "+in, []int{1, 2})
		selects(e, []string{"[2]"}, "SELECT groupArray(number) FROM numbers(5) WHERE number "+in, []int{2})
		selects(e, []string{"[]"}, "SELECT groupArray(number) FROM numbers(5) WHERE number "+in, []int{})
		selects(e, []string{"1"}, "SELECT (1, 'a') "+in, []pointXY{{1, "a"}})
		selects(e, []string{"1"}, "SELECT toUUID('"+someUUID.String()+"') "+in, []uuid.UUID{someUUID, {}})
	}
	selects(e, []string{"[1 2]", "map[a:1 b:2]", "[1 x]"}, "SELECT ?::Array(Int8), ?, ?", []int{1, 2}, map[string]int{"b": 2, "a": 1}, pointXY{1, "x"})
	selects(e, []string{"Float64", "NaN", "-Inf", "1"}, "SELECT toTypeName(?), ?, ?, toFloat32(0.1) = ?", 1.0, math.NaN(), math.Inf(-1), float32(0.1))
	huge := new(big.Int).Lsh(big.NewInt(1), 255)
	selects(e, []string{"0.1000000000000000000001", huge.String()}, "SELECT ?, ?", dec("0.1000000000000000000001"), huge)
	selects(e, []string{"1", "1"}, "SELECT toIPv4('1.2.3.4') = ?, toDateTime(100) - ? = toDateTime(40)", netip.MustParseAddr("1.2.3.4"), time.Minute)
	selects(e, []string{"UInt16", "a,b"}, "SELECT toTypeName(?), ?", chnative.Variant{Type: "UInt16", Value: 1}, csv{[]string{"a", "b"}})

	reader := e.with(t, asReader)
	selects(reader, []string{"String", "String"}, "SELECT variantType({v:Variant(String, UInt8)}), dynamicType({v:Dynamic})", sql.Named("v", "7"))
	selects(reader, []string{"1"}, "SELECT toString(getSubcolumn({j:JSON}, 'a'))", sql.Named("j", map[string]any{"a": 1}))
	selects(reader, []string{"String", "String"}, "SELECT dynamicType(getSubcolumn({j:JSON}, 'a')), dynamicType({d:Array(Dynamic)}[1])",
		sql.Named("j", map[string]any{"a": "2020/01/02"}), sql.Named("d", []any{"2020/01/02"}))

	precise, table := utc("2024-01-02T03:04:05.123456789Z"), e.table("ts DateTime64(9)")
	e.exec("INSERT INTO "+table+" VALUES (?)", precise)
	selects(e, []string{"1"}, "SELECT count() FROM "+table+" WHERE ts = ?", precise)
	repeatedHour := time.Unix(1730615400, 0).In(must(time.LoadLocation("America/New_York")))
	selects(e, []string{"1730615400"}, "SELECT toUnixTimestamp(?)", repeatedHour)
	for _, instant := range []time.Time{precise.In(time.FixedZone("PDT", -7*3600)), utc("2200-01-01T00:00:00Z"), utc("1969-12-31T23:59:59.5Z"), utc("9000-01-01T00:00:00.000001Z")} {
		equal(t, one[time.Time](e, "SELECT ?", instant), instant)
	}
}

// hostile returns a string made of what could end or confuse a literal.
func hostile(random *rand.Rand) string {
	pieces := []string{"'", "''", `\`, `\\`, `\'`, `"`, "`", "--", "/*", "*/", "#!", "\n", "\t", "\r", "\x00", "$$", "$1", "?", "@a", "{a:String}", `\N`, `\x4`, "’", ";", ")", ", 1", "\xff"}
	var b strings.Builder
	for range random.IntN(8) {
		if b.WriteString(pieces[random.IntN(len(pieces))]); random.IntN(3) == 0 {
			b.WriteByte(byte(random.IntN(256)))
		}
	}
	return b.String()
}

func TestNoValueChangesAStatement(t *testing.T) {
	e := newEnv(t)
	type row struct {
		S, B, Nested string
		N            int64
		F            float64
		Last         string
	}
	const shape = "SELECT hex(%s) s, hex(%s) b, hex(%s['k'][1]) nested, toInt64(0-%s) n, -%s f, 'end' last"
	random := rand.New(rand.NewPCG(1, 2))
	for range scaled(200, 5000) {
		s, n, f := hostile(random), int64(random.Uint64())>>random.IntN(64), math.Float64frombits(random.Uint64())
		args := []any{s, []byte(s), map[string][]string{"k": {s}}, n, f}
		var named []any
		for i, arg := range args {
			named = append(named, sql.Named(string(rune('a'+i)), arg))
		}
		digits := fmt.Sprintf("%X", s)
		want := row{digits, digits, digits, -n, -f, "end"}
		equal(t, one[row](e, fmt.Sprintf(shape, "?", "?", "?", "?", "?"), args...), want)
		equal(t, one[row](e, fmt.Sprintf(shape, "$1", "$2", "$3", "$4", "$5"), args...), want)
		equal(t, one[row](e, fmt.Sprintf(shape, "@a", "@b", "@c", "@d", "@e"), named...), want)
		equal(t, one[row](e, fmt.Sprintf(shape, "{a:String}", "{b:Nullable(String)}", "{c:Map(String, Array(String))}", "{d:Int64}", "{e:Float64}"), named...), want)
	}
}

func TestInsertSpellings(t *testing.T) {
	e := newEnv(t)
	for _, c := range []struct {
		sql  string
		args []any
		want string
	}{
		{"INSERT INTO %s (c, `a (b)`) VALUES (upper(?), ?)", []any{"x", "y"}, "y\tdefault\tX"},
		{"INSERT INTO %s (c, `a (b)`)", []any{"x", "y"}, "y\tdefault\tx"},
		{"INSERT INTO %s (* EXCEPT (b))", []any{"x", "y"}, "x\tdefault\ty"},
		{"insert into table %s", []any{"x", "y", "z"}, "x\ty\tz"},
		{"INSERT INTO %s (c) SETTINGS max_threads=1 VALUES;", []any{"x"}, "\tdefault\tx"},
		{"INSERT INTO %s (c) VALUES (?) SETTINGS max_threads = ?;", []any{"x", 1}, "\tdefault\tx"},
		{"INSERT INTO %s (c) FORMAT Native;", []any{"x"}, "\tdefault\tx"},
		{"-- values\n/* select */ INSERT INTO %s(c)values($1),($2) , ($1); -- done", []any{"x", "y"}, "\tdefault\tx\n\tdefault\ty\n\tdefault\tx"},
		{"INSERT INTO %s (c, b) VALUES ({c:String}, @b)", []any{sql.Named("b", "y"), sql.Named("c", "x")}, "\ty\tx"},
		{"INSERT INTO %s (c, b)", []any{sql.Named("b", "y"), sql.Named("c", "x")}, "\ty\tx"},
		{"INSERT INTO %s VALUES ('?', DEFAULT, ?)", []any{"x"}, "?\tdefault\tx"},
		{"INSERT INTO %s (c) VALUES ('x');", nil, "\tdefault\tx"},
		{"INSERT INTO %s (c) FORMAT TSV\n-- ?", nil, "\tdefault\t-- ?"},
		{"INSERT INTO %s (c) SELECT format('{}', ?)", []any{"x"}, "\tdefault\tx"},
		{"WITH ? AS v INSERT INTO %s (c) SELECT v", []any{"x"}, "\tdefault\tx"},
		{"INSERT INTO %s (c) SELECT upper(s) FROM input('s String') FORMAT Native", []any{"x"}, "\tdefault\tX"},
		{"INSERT INTO %s VALUES", nil, ""},
		{"INSERT INTO %s (b) VALUES", []any{sqldriver.Rows([]struct{ B, C string }{{"x", "y"}})}, "\tx\t"},
		{"INSERT INTO %s SETTINGS max_threads = 1", []any{sqldriver.Rows([]struct{ C string }{{"x"}})}, "\tdefault\tx"},
	} {
		for name, run := range map[string]func(query string) error{
			"typed":    func(query string) error { return e.client.Exec(e.ctx, query, c.args...) },
			"sql":      func(query string) error { return errorOf(e.db.Exec(query, c.args...)) },
			"prepared": func(query string) error { return errorOf(must(e.db.Prepare(query)).Exec(c.args...)) },
			"batch": func(query string) error {
				tx := must(e.db.Begin())
				return errors.Join(errorOf(must(tx.Prepare(query)).Exec(c.args...)), tx.Commit())
			},
		} {
			e.run(name+"/"+c.sql, func(e *env) {
				table := e.table("`a (b)` String, b String DEFAULT 'default', c String")
				check(e, run(fmt.Sprintf(c.sql, table)))
				e.holds("SELECT * FROM "+table, c.want)
			})
		}
	}
	e.http("CREATE TABLE values (format UInt8) ENGINE = Memory")
	e.exec("INSERT INTO values (format) VALUES (?)", 1)
	e.exec("INSERT INTO {t:Identifier} VALUES ({n:UInt8})", sql.Named("t", "values"), sql.Named("n", 2))
	rejects(e, "FORMAT", "INSERT INTO values FORMAT CSV ?", 1)
	rejects(e, "2 values", "INSERT INTO values", 1, 2)
	rejects(e, "no argument", "INSERT INTO values VALUES (?)")
	rejects(e, "row 1", "INSERT INTO values VALUES (?), (?)", 1, 256)
	rejects(e, "second statement", "INSERT INTO values VALUES (?); SELECT 1", 3)
	rejects(e, "second statement", "INSERT INTO values VALUES (3); INSERT INTO values VALUES (4)")
	e.holds("SELECT sum(format) FROM values", "3")
}
