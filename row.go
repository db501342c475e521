package chnative

import "github.com/chnative/chnative/native"

// A Record is a row by column name: a map[string]any. On insert, a column that
// it has no key for gets its DEFAULT. A plain map is not a row, but the value of
// one column.
type Record = native.Record
