package mem

import (
	"math/big"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/shopspring/decimal"
)

// A failure here loses no values, but much speed: the runtime or a library has changed.
func TestEachAssumptionHolds(t *testing.T) {
	for name, holds := range map[string]bool{
		"interfaces": interfacesAreBoxes, "slices": slicesAreHeaders, "map pointers": mapsArePointers,
		"map layouts": mapsGoByLayout(), "decimals": decimalIsMirrored, "strings": slicesStartAsStrings,
	} {
		if holds == forcePlain {
			t.Errorf("the check of %s gives %t", name, holds)
		}
	}
}

type record struct {
	N    int16
	Name string
	Next *record
	List []int32
}

func TestMisusePanics(t *testing.T) {
	records := TypeFor[record]()
	c := Over(records, make([]record, 2))
	numbers, names, pointers, lists := c.Field(records.Field(0)), c.Field(records.Field(1)), c.Field(records.Field(2)), c.Field(records.Field(3))
	var boxed any = 1
	for name, misuse := range map[string]func(){
		"an index past the end":        func() { c.One(2) },
		"a negative index":             func() { View[int16](numbers).At(-1) },
		"a range past the end":         func() { c.Range(1, 3) },
		"a backward range":             func() { c.Range(2, 1) },
		"a slice of another type":      func() { Over(records, []int{1}) },
		"a view of another type":       func() { View[uint16](numbers) },
		"a value of another type":      func() { At[[]byte](names, 0) },
		"a slice with gaps":            func() { Slice[string](names) },
		"another type's field":         func() { numbers.Field(records.Field(1)) },
		"a field of another field":     func() { records.Field(1).Then(records.Field(0)) },
		"an element past an array":     func() { TypeFor[[2]int]().Index(2) },
		"a column past the width":      func() { c.Column(2, 2) },
		"the bytes of a string":        func() { names.Bytes(0) },
		"bytes as strings":             func() { OverBytes(names.Type(), make([]byte, 16)) },
		"a number as a wider one":      func() { numbers.As(TypeFor[int32]()) },
		"a copy to too few bytes":      func() { numbers.CopyToBytes(make([]byte, 3)) },
		"a copy to too few values":     func() { c.One(0).Copy(c) },
		"a copy of another type":       func() { names.Copy(numbers) },
		"a gather past the end":        func() { c.Gather(c, []uint32{2}) },
		"a gather into too few values": func() { c.One(0).Range(0, 0).GatherPointees(pointers, records.Whole()) },
		"a number's pointee":           func() { numbers.Pointee(0) },
		"a pointer to another type":    func() { pointers.SetPointer(0, names, 0) },
		"a string's elements":          func() { names.Elements(0) },
		"a slice of other elements":    func() { lists.SetSlice(0, TypeFor[int64]().New(1)) },
		"slices past the elements":     func() { lists.SetSlices(TypeFor[int32]().New(1), 0, []uint64{2}) },
		"a box of another type":        func() { Unbox(records, &boxed) },
		"maps of a struct":             func() { MapsOf(records) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if cause := recover(); cause != errRange && cause != errType { //nolint:errorlint // they are the panic's own value
					t.Errorf("the panic is %v", cause)
				}
			}()
			misuse()
		})
	}
}

// checkOperations holds each operation on values of one type to plain Go. The values differ, and are not zero.
func checkOperations[T any](t *testing.T, a, b, c T) {
	t.Helper()
	type spaced struct {
		Gap   byte
		Value T
	}
	var zero T
	goType, rows := TypeFor[T](), TypeFor[spaced]()
	same := func(what string, got Cursor, want ...T) {
		t.Helper()
		runtime.GC()
		for i := range want {
			if !reflect.DeepEqual(*At[T](got, i), want[i]) {
				t.Errorf("%s of %T: value %d is %v, want %v", what, a, i, *At[T](got, i), want[i])
			}
		}
	}
	src := Over(rows, []spaced{{1, a}, {1, b}, {1, c}}).Field(rows.Field(1))
	dst := goType.New(3)
	dst.Copy(src)
	same("Copy", dst, a, b, c)
	dst.Gather(src, []uint32{2, 2, 0})
	same("Gather", dst, c, c, a)
	dst.Set(0, src, 1)
	dst.Range(1, 2).Clear()
	same("Set and Clear", dst, b, zero, a)
	pointers := Over(TypeFor[*spaced](), []*spaced{nil, {1, c}, {1, b}})
	if !dst.GatherPointees(pointers, rows.Field(1)) || !pointers.HasNil() || pointers.Range(1, 3).HasNil() {
		t.Errorf("the nil before %T was missed", a)
	}
	same("GatherPointees", dst, zero, c, b)

	boxes := make([]any, 3)
	Over(TypeFor[any](), boxes).Box(src)
	if !reflect.DeepEqual(boxes, []any{a, b, c}) || !goType.Holds(boxes[0]) || goType.Holds(nil) || !SameBox(boxes[0], boxes[0]) || SameBox(boxes[0], boxes[1]) {
		t.Errorf("%T is boxed as %v", a, boxes)
	}
	same("Unbox", Unbox(goType, &boxes[1]), b)

	lists := make([][]T, 3)
	Over(TypeFor[[]T](), lists).SetSlices(dst, 10, []uint64{11, 11, 13})
	if !reflect.DeepEqual(lists, [][]T{{zero}, {}, {c, b}}) || cap(lists[0]) != 1 {
		t.Errorf("%T is cut into %v", a, lists)
	}
	same("Elements", Over(TypeFor[[]T](), lists).Elements(2), c, b)

	checkMapsOf(t, strconv.Itoa, a, b)
	checkMapsOf(t, func(i int) int16 { return int16(-i) }, a, b)
	checkMapsOf(t, func(i int) float64 { return float64(i) }, a, b)
}

func checkMapsOf[K comparable, V any](t *testing.T, key func(int) K, a, b V) {
	t.Helper()
	mapType := TypeFor[map[K]V]()
	access := MapsOf(mapType)
	for _, n := range []int{1, 8, 100} {
		keys, values, want := []K{key(0)}, []V{b}, map[K]V{}
		for i := range n {
			keys, values, want[key(i)] = append(keys, key(i)), append(values, a), a
		}
		want[key(0)] = b
		var got map[K]V
		m := One(mapType, &got)
		if access.Fill(m, 0, Over(mapType.key, keys), Over(mapType.elem, values)) != n || !reflect.DeepEqual(want, got) || access.Len(m, 0) != n {
			t.Fatalf("%T is filled as %v", got, got)
		}
		m = One(mapType, &want)
		listedKeys, listed, found := make([]K, n), make([]V, n), make([]V, n+1)
		access.List(m, 0, Over(mapType.key, listedKeys), Over(mapType.elem, listed))
		count := access.Find(m, 0, Over(mapType.key, append(listedKeys, key(n))), Over(mapType.elem, found))
		if count != n || !reflect.DeepEqual(listed, found[:n]) || slices.Index(listedKeys, key(n-1)) < 0 {
			t.Fatalf("%T is listed as %v and %v", got, listedKeys, listed)
		}
	}
}

func TestOperationsAgreeWithGo(t *testing.T) {
	type name string
	checkOperations[int8](t, -1, 2, 3)
	checkOperations[uint16](t, 1, 2, 3)
	checkOperations[float32](t, 1, 2, 3)
	checkOperations(t, 1, 2, 3)
	checkOperations[name](t, "a", "b", "c")
	checkOperations(t, [3]byte{1}, [3]byte{2: 2}, [3]byte{3})
	checkOperations(t, [16]byte{1}, [16]byte{15: 2}, [16]byte{3})
	checkOperations(t, time.Unix(1, 0), time.Unix(2, 0), time.Unix(3, 0))
	checkOperations(t, new(1), new(2), new(3))
	checkOperations(t, []string{"a"}, []string{"b"}, []string{"c"})
	checkOperations(t, map[int]int{1: 1}, map[int]int{2: 2}, map[int]int{3: 3})
	checkOperations(t, record{Name: "a"}, record{Next: new(record)}, record{List: []int32{1}})
	checkOperations(t, struct{ P *int }{new(1)}, struct{ P *int }{new(2)}, struct{ P *int }{new(3)})
}

func TestBoxedStringsNeverChange(t *testing.T) {
	type name string
	var boxer Boxer[name]
	boxes := make([]any, 200)
	for i := range boxes {
		boxes[i] = boxer.Box(name(strconv.Itoa(i)))
	}
	runtime.GC()
	for i, boxed := range boxes {
		if boxed != name(strconv.Itoa(i)) {
			t.Fatalf("box %d holds %#v", i, boxed)
		}
	}
}

func TestDecimals(t *testing.T) {
	d := NewDecimal(big.NewInt(-15), -1)
	if d.String() != "-1.5" || Coefficient(&d).Int64() != -15 || Coefficient(new(decimal.Decimal)).Sign() != 0 {
		t.Errorf("the decimal is %v", d)
	}
}

func TestCopyShort(t *testing.T) {
	const text = "0123456789abcdef"
	for n := 4; n <= len(text); n++ {
		var got, want [16]byte
		copy(want[:], text[:n])
		CopyShort(&got, *AsStrings(Over(TypeFor[[]byte](), [][]byte{nil, []byte(text)[:n]})).At(1))
		if got != want {
			t.Errorf("%d bytes are copied as %q", n, got)
		}
	}
}
