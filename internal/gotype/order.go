package gotype

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// SortedEntries returns the keys and values of a map, in the order of [Compare].
func SortedEntries(m reflect.Value) [][2]reflect.Value {
	entries := make([][2]reflect.Value, 0, m.Len())
	for key, value := range m.Seq2() {
		entries = append(entries, [2]reflect.Value{key, value})
	}
	slices.SortFunc(entries, func(a, b [2]reflect.Value) int { return Compare(a[0], b[0]) })
	return entries
}

// Compare orders the keys of a map by what they hold, never by address.
func Compare(a, b reflect.Value) int { return compare(a, b, 0) }

// maxCompareDepth ends the comparison of keys that point to themselves.
const maxCompareDepth = 16

func compare(a, b reflect.Value, depth int) (order int) {
	switch {
	case !a.IsValid() || !b.IsValid() || a.Type() != b.Type() || depth > maxCompareDepth:
		return cmp.Compare(typeName(a), typeName(b))
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	case a.Type() == TimeType && a.CanInterface():
		return a.Interface().(time.Time).Compare(b.Interface().(time.Time))
	}
	switch a.Kind() {
	case reflect.String:
		return cmp.Compare(a.String(), b.String())
	case reflect.Bool:
		return cmp.Compare(strconv.FormatBool(a.Bool()), strconv.FormatBool(b.Bool()))
	case reflect.Pointer, reflect.Interface:
		return compare(a.Elem(), b.Elem(), depth+1)
	case reflect.Array, reflect.Slice:
		order = cmp.Compare(a.Len(), b.Len())
		for i := 0; order == 0 && i < a.Len(); i++ {
			order = compare(a.Index(i), b.Index(i), depth+1)
		}
	case reflect.Struct:
		for i := 0; order == 0 && i < a.NumField(); i++ {
			order = compare(a.Field(i), b.Field(i), depth+1)
		}
	}
	return order
}

func typeName(v reflect.Value) string {
	if !v.IsValid() {
		return ""
	}
	return v.Type().String()
}
