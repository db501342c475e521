package deepcopy

import (
	"context"
	"database/sql/driver"
	"io"
	"iter"
	"math/big"
	"net/http"
	"net/netip"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chnative/chnative/native"
)

type cents struct{ amount *int }

func (c cents) Value() (driver.Value, error) { return int64(*c.amount), nil }

type embedded struct{ Inner []uint16 }

type wide struct {
	embedded
	At     time.Time
	From   netip.Prefix
	Big    *big.Int
	Price  cents
	Valuer driver.Valuer
	Bytes  []byte
	Empty  []string
	Nil    []string
	Pairs  [2][]int
	Labels map[string]string
	Lists  map[uint8][]string
	Any    any
	Offset *int `ch:"-"`
	hidden []byte
}

func newWide() *wide {
	return &wide{
		embedded: embedded{[]uint16{1}},
		At:       time.Unix(1, 123456789),
		From:     netip.MustParsePrefix("10.0.0.0/8"),
		Big:      big.NewInt(5),
		Price:    cents{new(1200)},
		Valuer:   &cents{new(7)},
		Bytes:    []byte("abc"),
		Empty:    []string{},
		Pairs:    [2][]int{{1}, {2}},
		Labels:   map[string]string{"a": "b"},
		Lists:    map[uint8][]string{1: {"x"}},
		Any:      map[string]any{"k": []any{1.5, []byte("z")}, "none": map[string]any{}},
		Offset:   new(9),
		hidden:   []byte("h"),
	}
}

func TestACopyOutlivesTheReuseOfEveryBuffer(t *testing.T) {
	copier := New[*wide](new(native.Block))
	var rows []*wide
	for range 2000 { // several slabs
		given := newWide()
		row := given
		if !copier.Detach(&row) {
			t.Fatal("a column is said to be shared")
		}
		rows = append(rows, row)
		given.Inner[0]++
		given.Big.SetInt64(6)
		*given.Price.amount++
		*given.Valuer.(*cents).amount++
		given.Bytes[0]++
		given.Pairs[1][0]++
		clear(given.Labels)
		given.Lists[1][0] = "y"
		given.Any.(map[string]any)["k"].([]any)[1].([]byte)[0]++
		*given.Offset++
		given.hidden[0]++
		*given = wide{}
	}
	_ = append(rows[0].Bytes, "into the next row's"...)
	for i, row := range rows {
		if want := newWide(); !reflect.DeepEqual(row, want) || row.From != want.From || row.At.Location() != time.Local {
			t.Fatalf("row %d is %+v", i, row)
		}
	}
}

func TestLiveValuesAreKept(t *testing.T) {
	type counter struct {
		sync.Mutex
		N map[string]int
	}
	type row struct {
		Values  iter.Seq[int]
		Locked  *counter
		Ack     func()          `ch:"-"`
		Context context.Context `ch:"-"`
		Request *http.Request   `ch:"-"`
		Cause   error           `ch:"-"`
		shared  *counter
	}
	given := row{Ack: func() {}, Context: t.Context(), Request: new(http.Request), Cause: io.EOF, shared: new(counter)}
	copier, got := New[row](new(native.Block)), given
	if !copier.Detach(&got) {
		t.Error("what is no column counts as shared")
	}
	if got.Context != given.Context || got.Request != given.Request || got.Cause != given.Cause || got.shared != given.shared { //nolint:errorlint // identity is the point
		t.Errorf("got %+v, want %+v", got, given)
	}
	for _, shared := range []row{{Values: slices.Values([]int{1})}, {Locked: new(counter)}} {
		if copier.Detach(&shared) {
			t.Errorf("%+v counts as detached", shared)
		}
	}
}

func TestCyclesEnd(t *testing.T) {
	type node struct {
		Left, Right *node
		Any         any
	}
	m, s := map[string]any{}, make([]any, 2)
	m["a"], m["b"], m["n"] = m, m, 1
	s[0], s[1] = s, s
	given := &node{Any: []any{m, s}}
	given.Left, given.Right = given, given
	got := given
	New[*node](new(native.Block)).Detach(&got)
	if !reflect.DeepEqual(got, given) {
		t.Fatal("the copy differs")
	}
	m["n"] = 2
	for range 3 * trackDepth {
		got = got.Left
		if got == given || got.Any.([]any)[0].(map[string]any)["n"] != 1 {
			t.Fatal("the copy leads back to the original")
		}
	}
}

func TestARowOfPlainValuesCostsNothing(t *testing.T) {
	type row struct {
		At   time.Time
		Name string
		ID   [16]byte
	}
	if New[row](new(native.Block)).row != nil {
		t.Error("there is a step to run")
	}
}
