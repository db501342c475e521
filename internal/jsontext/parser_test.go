package jsontext

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

// FuzzParser holds the parser to encoding/json, except that it refuses what that would mend with U+FFFD.
func FuzzParser(f *testing.F) {
	for _, seed := range []string{
		` {"a" : [1, -0.5e+3, 2E-1, true, false, null, {"b":{}}, []], "c":{"d":"e"}, "a":0}` + "\r\n\t", `"\"\\\/\b\f\n\r\t\u00e9\uD83D\ude00\ufffd\u0000é"`,
		``, `{`, `{"a"}`, `{"a":1,}`, `{,}`, `{a:1}`, `[1,]`, `[1 2]`, `01`, `-`, `1.`, `.5`, `1e`, `+1`, `tru`, `nulL`, `{} {}`, `"a`, `"\x"`, `"\u12"`, `"\u12`, `"\u+123"`,
		"\"\t\"", "\"\xff\"", "[\x00]", `"\ud83d"`, `"\ude00\ud83d"`, `"\ud83d\n"`, `"\ud83dx\ude00"`, strings.Repeat("[", 2000),
	} {
		f.Add(seed)
	}
	var p Parser // one for all, as stale fields must not show
	f.Fuzz(func(t *testing.T, text string) {
		p.Reset()
		got, err := p.Parse(text)
		var want any
		wantErr := UnmarshalExact([]byte(text), &want)
		switch {
		case errors.Is(err, errTooDeep):
			if strings.Count(text, "[")+strings.Count(text, "{") < 1000 {
				t.Fatalf("%q is not deep", text)
			}
		case errors.Is(err, errNotUnicode) && wantErr == nil:
			if !isMended(text) {
				t.Fatalf("%q is good Unicode", text)
			}
		case (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(WithMaps(got), want):
			t.Fatalf("%q is %#v (%v), not %#v (%v)", text, WithMaps(got), err, want, wantErr)
		}
	})
}

// isMended reports whether encoding/json finds U+FFFD in some string of text.
func isMended(text string) bool {
	d := json.NewDecoder(strings.NewReader(text))
	for d.UseNumber(); ; {
		token, err := d.Token()
		if s, _ := token.(string); err != nil || strings.ContainsRune(s, '\ufffd') {
			return err == nil
		}
	}
}
