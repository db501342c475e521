package convert

import (
	"reflect"
	"strings"
	"testing"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

// stateIn returns a state whose session is in a zone.
func stateIn(zone string) *State {
	s := new(State)
	s.StartBlock(&native.Block{TimeZone: zone})
	return s
}

// write converts one value of any Go type.
func write(s *State, typ string, value any) (native.Column, error) {
	c := native.NewColumn(mustParseType(typ))
	return c, new(AnyEncoder).Encode(s, c, &value)
}

// read converts the first row of c to a g.
func read(s *State, c native.Column, g reflect.Type) (any, error) {
	plan, err := DecodePlanFor(c.Type(), g)
	if err != nil {
		return nil, err
	}
	out := mem.TypeOf(g).New(1)
	err = plan.Decode(s, c, 0, out)
	return out.Value(0).Interface(), err
}

// spell returns a row as the server prints it, in UTC. A member of a Variant has its type after it.
func spell(c native.Column, row int) string {
	printer := valuetext.Printer{Style: valuetext.Server}
	text, _ := printer.AppendText(nil, c, row)
	if member, _ := valuetext.Unwrap(c, row); member != nil && (c.Type().Kind == native.KindVariant || c.Type().Kind == native.KindDynamic) {
		return string(text) + "::" + member.Type().String()
	}
	return string(text)
}

// A writeCase wants the text that the column then has or, after an exclamation mark, a part of an error.
type writeCase struct {
	typ   string
	value any
	want  string
}

func checkWrites(t *testing.T, s *State, cases []writeCase) {
	t.Helper()
	for _, test := range cases {
		c, err := write(s, test.typ, test.value)
		switch words, fails := strings.CutPrefix(test.want, "!"); {
		case fails && (err == nil || !strings.Contains(err.Error(), words)):
			t.Errorf("%T %s into %s: the error is %v, want %q", test.value, describe(test.value), test.typ, err, words)
		case !fails && err != nil:
			t.Errorf("%T %s into %s: %v", test.value, describe(test.value), test.typ, err)
		case !fails && spell(c, 0) != test.want:
			t.Errorf("%T %s into %s is %q, want %q", test.value, describe(test.value), test.typ, spell(c, 0), test.want)
		}
	}
}

// A readCase stores a value, and wants it back as another. If words are given, it wants an error instead.
type readCase struct {
	typ    string
	stored any
	want   any
	words  string
}

func checkReads(t *testing.T, s *State, cases []readCase) {
	t.Helper()
	for _, test := range cases {
		c, err := write(stateIn(""), test.typ, test.stored)
		if err != nil {
			t.Errorf("%v into %s: %v", test.stored, test.typ, err)
			continue
		}
		s.StartBlock(&native.Block{TimeZone: s.printer.Zone.Name, Location: s.printer.Location, EscapedDots: s.printer.EscapedDots})
		switch got, err := read(s, c, reflect.TypeOf(test.want)); {
		case test.words != "" && (err == nil || !strings.Contains(err.Error(), test.words)):
			t.Errorf("%v of %s into %T is %v, and the error is %v, want %q", test.stored, test.typ, test.want, got, err, test.words)
		case test.words == "" && (err != nil || !reflect.DeepEqual(got, test.want)):
			t.Errorf("%v of %s is %#v (%v), want %#v", test.stored, test.typ, got, err, test.want)
		}
	}
}
