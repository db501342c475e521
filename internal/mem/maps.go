package mem

import (
	"reflect"
	"unsafe"
)

// Maps makes and takes apart the Go maps of one type. Each method's m is a cursor over such maps.
type Maps struct {
	t   *Type
	ops mapOperations
}

// MapsOf returns the Maps for t.
func MapsOf(t *Type) *Maps {
	if t.kind != reflect.Map {
		panic(errType)
	}
	if mapsGoByLayout() {
		if ops := mapOperationsByLayout(t); ops != nil {
			return &Maps{t, ops}
		}
	}
	return &Maps{t, reflectedMap{t}}
}

func (ms *Maps) check(m, keys, values Cursor) {
	if m.t != ms.t || keys.t != ms.t.key || values.t != ms.t.elem {
		panic(errType)
	}
}

// Fill sets map i to a new one with these entries, and returns its length. The first of equal keys wins.
func (ms *Maps) Fill(m Cursor, i int, keys, values Cursor) int {
	ms.check(m, keys, values)
	return ms.ops.fill(m.at(i), keys, values)
}

// Len returns the length of map i.
func (ms *Maps) Len(m Cursor, i int) int {
	if m.t != ms.t {
		panic(errType)
	}
	return ms.ops.size(m.at(i))
}

// List stores the entries of map i, in any order. Keys and values must have its length.
func (ms *Maps) List(m Cursor, i int, keys, values Cursor) {
	ms.check(m, keys, values)
	if keys.n > 0 {
		ms.ops.list(m.at(i), keys, values)
	}
}

// Find stores the value of each key in map i. It stops at one that is missing, and returns how many it found.
func (ms *Maps) Find(m Cursor, i int, keys, values Cursor) int {
	ms.check(m, keys, values)
	return ms.ops.find(m.at(i), keys, values)
}

// In mapOperations, each m is the address of a map.
type mapOperations interface {
	fill(m unsafe.Pointer, keys, values Cursor) int
	size(m unsafe.Pointer) int
	list(m unsafe.Pointer, keys, values Cursor)
	find(m unsafe.Pointer, keys, values Cursor) int
}

// mapOperationsByLayout returns compiled code for keys that are strings or integers and
// for most values, and otherwise nil. It relies on a map's layout and hashing depending
// only on the memory of its keys and values: map[int32]float32 is handled as map[uint32]uint32.
func mapOperationsByLayout(t *Type) mapOperations {
	if t.key.kind == reflect.String {
		return mapOperationsWithKeys[string](t.elem)
	}
	if t.key.kind < reflect.Int || t.key.kind > reflect.Uint64 {
		return nil
	}
	switch t.key.size {
	case 1:
		return mapOperationsWithKeys[uint8](t.elem)
	case 2:
		return mapOperationsWithKeys[uint16](t.elem)
	case 4:
		return mapOperationsWithKeys[uint32](t.elem)
	}
	return mapOperationsWithKeys[uint64](t.elem)
}

func mapOperationsWithKeys[K comparable](value *Type) mapOperations {
	switch value.ops {
	case numberOps[1]:
		return typedMap[K, uint8]{}
	case numberOps[2]:
		return typedMap[K, uint16]{}
	case numberOps[4]:
		return typedMap[K, uint32]{}
	case numberOps[8]:
		return typedMap[K, uint64]{}
	case stringOps:
		return typedMap[K, string]{}
	case sliceOps:
		return typedMap[K, sliceHeader]{}
	case anyOps:
		return typedMap[K, any]{}
	}
	return nil
}

type typedMap[K comparable, V any] struct{}

func (typedMap[K, V]) fill(m unsafe.Pointer, keys, values Cursor) int {
	filled := make(map[K]V, keys.n)
	for i := keys.n - 1; i >= 0; i-- {
		filled[*(*K)(keys.at(i))] = *(*V)(values.at(i))
	}
	*(*map[K]V)(m) = filled
	return len(filled)
}

func (typedMap[K, V]) size(m unsafe.Pointer) int { return len(*(*map[K]V)(m)) }

func (typedMap[K, V]) list(m unsafe.Pointer, keys, values Cursor) {
	i := 0
	for key, value := range *(*map[K]V)(m) {
		*(*K)(keys.at(i)) = key
		*(*V)(values.at(i)) = value
		i++
		if i == keys.n {
			break // without searching the map's empty slots
		}
	}
}

func (typedMap[K, V]) find(m unsafe.Pointer, keys, values Cursor) int {
	for i := range keys.n {
		value, found := (*(*map[K]V)(m))[*(*K)(keys.at(i))]
		if !found {
			return i
		}
		*(*V)(values.at(i)) = value
	}
	return keys.n
}

type reflectedMap struct{ t *Type }

func (r reflectedMap) value(m unsafe.Pointer) reflect.Value {
	return Cursor{m, 0, 1, r.t}.Value(0)
}

func (r reflectedMap) fill(m unsafe.Pointer, keys, values Cursor) int {
	filled := reflect.MakeMapWithSize(r.t.goType, keys.n)
	for i := keys.n - 1; i >= 0; i-- {
		filled.SetMapIndex(keys.Value(i), values.Value(i))
	}
	r.value(m).Set(filled)
	return filled.Len()
}

func (r reflectedMap) size(m unsafe.Pointer) int { return r.value(m).Len() }

func (r reflectedMap) list(m unsafe.Pointer, keys, values Cursor) {
	entry := r.value(m).MapRange()
	for i := 0; i < keys.n && entry.Next(); i++ {
		keys.Value(i).SetIterKey(entry)
		values.Value(i).SetIterValue(entry)
	}
}

func (r reflectedMap) find(m unsafe.Pointer, keys, values Cursor) int {
	for i := range keys.n {
		value := r.value(m).MapIndex(keys.Value(i))
		if !value.IsValid() {
			return i
		}
		values.Value(i).Set(value)
	}
	return keys.n
}
