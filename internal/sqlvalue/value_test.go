package sqlvalue

import (
	"errors"
	"testing"
	"time"

	"github.com/chnative/chnative/native"
)

func targetOf(t *testing.T, typeName string) Target {
	t.Helper()
	typ, err := native.ParseType(typeName)
	if err != nil {
		t.Fatal(err)
	}
	return Target{Name: "x", Type: typ}
}

func TestSpellingsOfAConvertedValue(t *testing.T) {
	for _, c := range []struct {
		typ                      string
		value                    any
		sql, cell, passed, field string
	}{
		{"Decimal(9, 2)", 19.99, "CAST('19.99', 'Decimal(9, 2)')", "19.99", "'19.99'", "19.99"},
		{"String", "a'\t", `CAST('a\'\t', 'String')`, `'a\'\t'`, `'a\'\t'`, `a'\t`},
		{"Nullable(UInt8)", nil, "NULL", "NULL", "NULL", `\N`},
		{"DateTime", time.Unix(1700000000, 0), "CAST('1700000000', 'DateTime')", "'1700000000'", "'1700000000'", "1700000000"},
		{"Array(String)", []string{"'"}, `CAST('[\'\\\'\']', 'Array(String)')`, `['\'']`, `CAST('[\'\\\'\']', 'Array(String)')`, `['\'']`},
	} {
		v, err := Convert(c.value, targetOf(t, c.typ))
		if err != nil {
			t.Fatal(err)
		}
		sql, sqlErr := v.AppendSQL(nil)
		cell, cellErr := v.AppendCell(nil)
		passed, passedErr := v.AppendPassed(nil)
		field, expression, err := v.Parameter("p")
		got := [...]string{string(sql), string(cell), string(passed), field, string(expression)}
		if err := errors.Join(sqlErr, cellErr, passedErr, err); err != nil || got != [...]string{c.sql, c.cell, c.passed, c.field, ""} {
			t.Errorf("%#v as %s is %q (%v)", c.value, c.typ, got, err)
		}
	}
}

func TestNullRules(t *testing.T) {
	for rule, want := range map[NullRule]string{RefuseNull: "", ZeroForNull: "CAST('0', 'UInt8')", KeepNull: "NULL"} {
		to := targetOf(t, "UInt8")
		to.Null = rule
		var got []byte
		v, err := Convert(nil, to)
		if err == nil {
			got, err = v.AppendSQL(nil)
		}
		if _, refused := errors.AsType[*native.ConversionError](err); string(got) != want || refused != (want == "") {
			t.Errorf("rule %d gives %s (%v), want %s", rule, got, err, want)
		}
	}
}
