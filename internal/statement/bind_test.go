package statement

import (
	"database/sql"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

func tokens(sql string) (all []sqltext.Token) {
	l := sqltext.NewLexer(sql)
	for t := l.Next(); t.Kind != sqltext.End; t = l.Next() {
		all = append(all, t)
	}
	return all
}

// FuzzBind checks that a bound statement has its own tokens, with one literal for the placeholder.
func FuzzBind(f *testing.F) {
	f.Add("SELECT 10-", "", "-- '\\", int64(-3), -0.5)
	f.Add("SELECT x", "'a'", "61", int64(1), 1e300)
	f.Add("SELECT 1.", "e5 /* c */", "*/ $$", int64(math.MinInt64), math.Inf(-1))
	f.Add("SELECT $a$b, ", "", "$a$", int64(0), 0.0)
	f.Fuzz(func(t *testing.T, before, after, text string, integer int64, float float64) {
		for _, placeholder := range []string{"?", "$1", "@a", "{a:String}"} {
			s := Parse(before + placeholder + after)
			span := sqltext.Span{Pos: len(before), End: len(before) + len(placeholder)}
			// A set gains brackets, a float in one is text, and a space before an @ changes only what this lexer calls it.
			if found := s.scan(); len(found) != 1 || found[0].Span != span || s.outlined().Use(0).Role == sqltext.Member || strings.HasPrefix(after, "@") {
				continue
			}
			for _, value := range []any{text, []byte(text), integer, float} {
				arg := value
				options := new(transport.Options)
				if s.placeholders[0].Name != "" {
					arg = sql.Named("a", value)
				}
				args, err := s.resolve([]any{arg})
				if err != nil {
					t.Fatal(err)
				}
				b := binder{Statement: &s, options: options, args: args, session: new(native.Block)}
				out, err := b.appendBound(nil, sqltext.Span{End: len(s.SQL)})
				bound := string(out)
				if err != nil || placeholder[0] == '{' && (bound != s.SQL || len(options.Parameters) != 1) {
					t.Fatalf("%q became %q (%v)", s.SQL, bound, err)
				}
				if placeholder[0] != '{' {
					checkTokens(t, s.SQL, span, bound, value)
				}
			}
		}
	})
}

func checkTokens(t *testing.T, template string, placeholder sqltext.Span, bound string, value any) {
	want, got := tokens(template), tokens(bound)
	at := slices.IndexFunc(want, func(token sqltext.Token) bool { return token.Pos == placeholder.Pos })
	sign := ""
	if at < len(got) && got[at].Is("-") {
		sign = "-"
		got = slices.Delete(got, at, at+1)
	}
	if len(got) != len(want) {
		t.Fatalf("%q became %q", template, bound)
	}
	literal := got[at]
	for i := range got {
		if i != at && got[i].Text != want[i].Text {
			t.Fatalf("%q became %q", template, bound)
		}
	}
	var same bool
	switch v := value.(type) {
	case string:
		same = literal.Kind == sqltext.String && literal.Value() == v
	case []byte:
		same = v == nil && literal.Is("NULL") || literal.Kind == sqltext.String && literal.Value() == string(v)
	case int64:
		same = sign+literal.Text == strconv.FormatInt(v, 10)
	case float64:
		parsed, err := strconv.ParseFloat(sign+literal.Text, 64)
		same = err == nil && (parsed == v || math.IsNaN(v) && strings.EqualFold(literal.Text, "nan"))
	}
	if !same {
		t.Fatalf("%#v became %q in %q", value, literal.Text, bound)
	}
}
