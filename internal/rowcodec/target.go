// Package rowcodec turns rows, records and columns into blocks, and back.
//
// Package convert does the work for each column. This package decides which Go
// value goes with which column, keeps rows whole, and cuts blocks.
package rowcodec

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/native"
)

// Options are the user's choices, in both directions.
type Options struct {
	// IgnoreUnknownColumns drops the fields and keys that have no column when
	// encoding, and the columns that have no field when decoding.
	IgnoreUnknownColumns bool
	// TimeUnit is what a number counts in a DateTime64 column. Zero refuses numbers.
	TimeUnit time.Duration
	// Text makes each value of a decoded Row or Record a string, or nil.
	Text bool
}

// start readies s for the values of block.
func (o Options) start(s *convert.State, block *native.Block) {
	s.TimeUnit = o.TimeUnit
	s.IgnoreUnknownKeys = o.IgnoreUnknownColumns
	s.StartBlock(block)
}

// A Match says how the columns of a [Target] relate to those of the rows.
type Match uint8

const (
	// AnyColumns is for a table: the rows choose among its columns.
	AnyColumns Match = iota
	// ListedColumns is for a list that the user wrote: the rows must set each, and may have other fields.
	ListedColumns
	// AllColumns is for a schema: the rows must set each column, and no other.
	AllColumns
)

// A Target is what rows are encoded for.
type Target struct {
	// Header has the columns and the time zone. It is only read.
	Header *native.Block
	// DefaultKind returns DEFAULT, EPHEMERAL, MATERIALIZED, ALIAS or nothing. Nil
	// means that no column has one.
	DefaultKind func(column string) string
	Match       Match
	Options
	// key stands for the columns in the cache of plans. It may be empty.
	key string
}

// A columnKind is how a column gets its value when a row gives none.
type columnKind uint8

const (
	plainColumn columnKind = iota
	defaultColumn
	ephemeralColumn
	materializedColumn
	aliasColumn
)

func (t Target) defaultKind(column string) string {
	if t.DefaultKind == nil {
		return ""
	}
	return t.DefaultKind(column)
}

func (t Target) kindOf(column string) columnKind {
	switch kind := t.defaultKind(column); {
	case kind == "":
		return plainColumn
	case t.Match != AnyColumns: // the server has accepted the list
		return defaultColumn
	case kind == "EPHEMERAL":
		return ephemeralColumn
	case kind == "MATERIALIZED":
		return materializedColumn
	case kind == "ALIAS":
		return aliasColumn
	}
	return defaultColumn
}

// columnsUpTo returns the indexes of the columns whose kind is at most last.
func (t Target) columnsUpTo(last columnKind) (indexes []int) {
	for i, f := range t.Header.Fields {
		if t.kindOf(f.Name) <= last {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// accepts reports whether a value may be sent for a column. One that names a
// MATERIALIZED column exactly is left to the server, which has a setting for that.
func (t Target) accepts(column string, exact bool) bool {
	kind := t.kindOf(column)
	return kind <= ephemeralColumn || kind == materializedColumn && exact && !t.IgnoreUnknownColumns
}

func errComputed(column string) error {
	return fmt.Errorf("column %q is MATERIALIZED or an ALIAS, so the server computes it: leave it out", column)
}

// A selection is the columns that some rows set.
type selection struct {
	indexes  []int // in the target's header
	bindings []gotype.Binding
	// provisional says that a column added to the table, or moved, would change the selection.
	provisional bool
	// byPosition says that the values have no names to find their columns by.
	byPosition bool
}

// selectFields matches fields, which are g's, to the target's columns.
func (t Target) selectFields(g reflect.Type, fields []gotype.Field) (selection, error) {
	names := schema.Names(t.Header)
	bindings, unbound, err := gotype.BindFields(g, fields, names)
	if err != nil {
		return selection{}, err
	}
	s := selection{provisional: t.Match == AnyColumns && len(unbound) > 0}
	for i, b := range bindings {
		switch {
		case b.Field == nil && t.Match != AnyColumns:
			return s, errNoField(g, names[i])
		case b.Field == nil:
		case t.accepts(names[i], b.Field.Tagged):
			s.indexes = append(s.indexes, i)
			s.bindings = append(s.bindings, b)
		case t.IgnoreUnknownColumns:
			s.provisional = true
		default:
			return s, errComputed(names[i])
		}
	}
	mayHaveMore := t.Match == ListedColumns || t.IgnoreUnknownColumns && len(s.indexes) > 0
	if len(unbound) > 0 && !mayHaveMore {
		return s, errNoColumn(g, unbound[0])
	}
	if len(s.indexes) == 0 {
		return s, fmt.Errorf("%v sets no column: it needs an exported field or a key for one", g)
	}
	return s, nil
}

// selectRow is selectFields for a row type, which may also be the value of the only column.
func (t Target) selectRow(g reflect.Type) (selection, error) {
	ordinary := t.columnsUpTo(defaultColumn)
	if !gotype.IsRecord(g) {
		return t.selectOnly(g, gotype.Whole(g), ordinary)
	}
	fields, err := gotype.Fields(g)
	if err != nil {
		return selection{}, err
	}
	if len(ordinary) == 1 && isValueOf(g, fields, t.Header.Fields[ordinary[0]]) {
		return t.selectOnly(g, gotype.Whole(g), ordinary)
	}
	return t.selectFields(g, fields)
}

func (t Target) selectOnly(g reflect.Type, f gotype.Field, ordinary []int) (selection, error) {
	if len(ordinary) != 1 {
		return selection{}, errOneColumn(g, len(ordinary))
	}
	unlisted := t.Match == AnyColumns
	return selection{indexes: ordinary, bindings: []gotype.Binding{{Field: &f}}, provisional: unlisted, byPosition: unlisted}, nil
}

// isValueOf reports whether a struct stands for a Tuple or the like, because no field of it names that column.
func isValueOf(g reflect.Type, fields []gotype.Field, column native.Field) bool {
	switch column.Column.Type().Base().Kind {
	case native.KindTuple, native.KindVariant, native.KindDynamic, native.KindJSON:
		bindings, _, err := gotype.BindFields(g, fields, []string{column.Name})
		return err == nil && bindings[0].Field == nil
	}
	return false
}

var errNoColumns = errors.New("there are no columns to set")

func errOneColumn(g reflect.Type, columns int) error {
	return fmt.Errorf("%v holds one column, but there are %d: use a struct, chnative.Record or chnative.Row", g, columns)
}

func errNoField(g reflect.Type, column string) error {
	if g == recordType {
		return fmt.Errorf("the Record has no key for column %q", column)
	}
	return fmt.Errorf("%v has no field for column %q: add one, or a tag `ch:%[2]q`", g, column)
}

func errNoColumn(g reflect.Type, f gotype.Field) error {
	const remedy = "leave it out with `ch:\"-\"`, or pass IgnoreUnknownColumns"
	switch {
	case g == recordType:
		return fmt.Errorf("there is no column for the key %q: remove it, or pass IgnoreUnknownColumns", f.Name)
	case f.Tagged:
		return fmt.Errorf("there is no column for the field of %v whose tag says %q: correct the tag, %s", g, f.Name, remedy)
	}
	return fmt.Errorf("there is no column for field %s of %v: name one in a `ch` tag, %s", f.Name, g, remedy)
}
