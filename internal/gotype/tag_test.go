package gotype

import (
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestATagCanNameAnyColumn(t *testing.T) {
	fields, err := Fields(reflect.TypeFor[struct {
		A int `ch:"plus(a\\, b)"`
		B int `ch:"\\,\\,,unit=ms"`
		C int `ch:"-,"`
		D int `ch:"-"`
		E int `ch:"-,omitempty"`
		F int `ch:"a\\\\,b\\"`
	}]())
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, f := range fields {
		names = append(names, f.Name)
	}
	if want := []string{"plus(a, b)", ",,", "-", `a\,b\`}; !slices.Equal(names, want) || fields[1].Unit != time.Millisecond {
		t.Errorf("the names are %q, want %q; the unit is %v", names, want, fields[1].Unit)
	}
}
