// Package schema compares and lists the columns of blocks, whatever rows they hold.
package schema

import "github.com/chnative/chnative/native"

// Names returns the names of b's columns.
func Names(b *native.Block) []string {
	names := make([]string, len(b.Fields))
	for i := range b.Fields {
		names[i] = b.Fields[i].Name
	}
	return names
}

// Same reports whether two blocks have the same names and types, in the same order.
func Same(a, b *native.Block) bool {
	if len(a.Fields) != len(b.Fields) {
		return false
	}
	for i := range a.Fields {
		x, y := &a.Fields[i], &b.Fields[i]
		if x.Name != y.Name || !SameType(x.Column.Type(), y.Column.Type()) {
			return false
		}
	}
	return true
}

// SameType reports whether a and b are one type.
func SameType(a, b *native.Type) bool { return a == b || a.String() == b.String() }

// SameContext reports whether two blocks say the same of their values besides their types.
func SameContext(a, b *native.Block) bool {
	return a.TimeZone == b.TimeZone && a.Location == b.Location && a.EscapedDots == b.EscapedDots
}

// CopyContext copies what [SameContext] compares.
func CopyContext(dst, src *native.Block) {
	dst.TimeZone = src.TimeZone
	dst.Location = src.Location
	dst.EscapedDots = src.EscapedDots
}
