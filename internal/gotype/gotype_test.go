package gotype

import (
	"database/sql"
	"encoding/json"
	"math/big"
	"net"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
)

type (
	code    uint8
	level   uint8
	instant time.Time
	// logged is a row with a String for logs.
	logged struct{ A, B int }
	// timed has a time's methods only by embedding.
	timed struct {
		time.Time
		N int
	}
)

func (level) String() string  { return "" }
func (logged) String() string { return "" }

func TestWhatATypeIs(t *testing.T) {
	for _, test := range []struct {
		value             any
		class             Class
		hasText, isRecord bool
	}{
		{code(0), Int, false, false},
		{level(0), Int, true, false},
		{time.Second, Int, false, false},
		{[]code{}, Bytes, false, false},
		{[]level{}, Other, false, false},
		{json.Number(""), JSONNumber, false, false},
		{json.RawMessage{}, Bytes, false, false},
		{net.IP{}, IP, true, false},
		{uuid.UUID{}, ByteArray, true, false},
		{instant{}, Time, false, false},
		{big.Int{}, BigInt, true, false},
		{sql.NullTime{}, Other, false, false},
		{url.URL{}, Other, true, true},
		{logged{}, Other, true, true},
		{timed{}, Other, true, true},
		{struct{ time.Time }{}, Other, true, false},
	} {
		if g := reflect.TypeOf(test.value); ClassOf(g) != test.class || HasText(g) != test.hasText || IsRecord(g) != test.isRecord {
			t.Errorf("%v: class %d, HasText %t, IsRecord %t", g, ClassOf(g), HasText(g), IsRecord(g))
		}
	}
}

func TestBind(t *testing.T) {
	type Base struct{ ID, Shadowed int }
	type event struct{ Name string }
	for _, test := range []struct {
		row           any
		columns, want string
	}{
		{struct{ UserID, Spare int }{}, "user_id other", "UserID - | Spare"},
		{struct{ AB, Ab int }{}, "Ab ab", "Ab AB |"},
		{struct{ ID int }{}, "id i_d", `!matches both "id" and "i_d"`},
		{struct {
			*Base
			Shadowed string
		}{}, "id shadowed", "ID Shadowed |"},
		{struct {
			A int `db:"x,omitempty"`
			B int `db:"-"`
			C int `ch:"y" db:"-"`
			D int `ch:"z"`
		}{}, "x b y Z", "x - y - | z"},
		{struct{ Events []event }{}, "events.name", "Events |"},
		{struct {
			a int `ch:"a"`
		}{}, "a", "!is not exported"},
		{struct {
			A int `ch:"a,unit=h"`
		}{}, "a", "!not s, ms, us or ns"},
		{struct {
			A int `ch:"B"`
			B int
		}{}, "B", "!two fields"},
	} {
		bindings, unbound, err := Bind(reflect.TypeOf(test.row), strings.Fields(test.columns))
		var got []string
		for _, b := range bindings {
			name := "-"
			if b.Field != nil {
				name = b.Field.Name
			}
			got = append(got, name)
		}
		got = append(got, "|")
		for _, f := range unbound {
			got = append(got, f.Name)
		}
		words, fails := strings.CutPrefix(test.want, "!")
		if fails != (err != nil) || fails && !strings.Contains(err.Error(), words) || !fails && strings.Join(got, " ") != test.want {
			t.Errorf("%T for %q: %q (%v), want %q", test.row, test.columns, got, err, test.want)
		}
	}
}

func TestCompare(t *testing.T) {
	type pair struct {
		A string
		B *int
	}
	for _, rising := range [][2]any{
		{-1, 1}, {false, true}, {"a", "b"}, {[2]int{1, 2}, [2]int{2, 1}}, {pair{"a", new(1)}, pair{"a", new(2)}},
		{time.Unix(1, 0), time.Unix(2, 0).UTC()}, {nil, 1}, {5, "1"},
	} {
		a, b := reflect.ValueOf(rising[0]), reflect.ValueOf(rising[1])
		if Compare(a, b) >= 0 || Compare(b, a) <= 0 || Compare(a, a) != 0 {
			t.Errorf("%v is not before %v", rising[0], rising[1])
		}
	}
}
