package jsontext

import (
	"encoding/json"
	"fmt"
	"math/big"
	"testing"
)

func TestNester(t *testing.T) {
	for _, test := range []struct {
		paths   []string
		escaped bool
		want    string
	}{
		{nil, false, `{}`},
		{[]string{"a.b.c", "a.d", "ab", "e.f"}, false, `{"a":{"b":{"c":0},"d":1},"ab":2,"e":{"f":3}}`},
		{[]string{"a", "a.b", "a.c.d"}, false, `{"a":0,"a.b":1,"a.c.d":2}`},
		{[]string{"a%2Eb.c%2Ed"}, false, `{"a%2Eb":{"c%2Ed":0}}`},
		{[]string{"a%2Eb.c%2Ed", "a.b"}, true, `{"a":{"b":1},"a.b":{"c.d":0}}`},
	} {
		nester := Nester{EscapedDots: test.escaped}
		for range 2 {
			object := nester.Start(0)
			for i, path := range test.paths {
				nester.Set(path, i)
			}
			if got, err := json.Marshal(object); err != nil || string(got) != test.want {
				t.Errorf("%q give %s (%v)", test.paths, got, err)
			}
		}
	}
}

func TestNumber(t *testing.T) {
	for text, want := range map[json.Number]string{
		"-9223372036854775808": "int64 -9223372036854775808", "9223372036854775808": "uint64 9223372036854775808",
		"18446744073709551616": "*big.Int 18446744073709551616", "1.0": "float64 1", "1e2": "float64 100", "1e999": "", "x": "",
	} {
		if got, err := Number(text); (err != nil) != (want == "") || err == nil && fmt.Sprintf("%T %[1]v", got) != want {
			t.Errorf("%s is %T %[2]v (%v)", text, got, err)
		}
	}
}

// FuzzNumber checks that an integer stays exactly itself.
func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "-1", "18446744073709551616", "1.5", "1e3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Number(json.Number(text))
		if want, ok := new(big.Int).SetString(text, 10); ok && len(text) < 100 && (err != nil || fmt.Sprint(got) != want.String()) {
			t.Fatalf("%s is %v (%v)", text, got, err)
		}
	})
}
