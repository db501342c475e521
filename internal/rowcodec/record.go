package rowcodec

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

var recordType = reflect.TypeFor[native.Record]()

// A recordAdder adds Records. A column falls behind while rows do not set it, so
// that a row costs what it holds and not what the table could.
type recordAdder struct {
	*rowBuilder
	record  *map[string]any
	columns []recordColumn
	nested  map[*key]*nestedValue
	// attempt counts the calls of add.
	attempt uint64
	// entries are those of the Record that is being added.
	entries []entry
	// spellings has the keys of earlier Records, and spelled their names.
	spellings []spelling
	spelled   map[string]bool
}

type recordColumn struct {
	encoder convert.AnyEncoder
	// takesNull is false if a nil is to mean the column's DEFAULT.
	takesNull bool
	// alwaysSet says that the column is sent even if no row sets it, so that
	// what a row gets does not depend on the other rows.
	alwaysSet bool
	// attempt is the last one that had a key for the column, and completed
	// the last that completed the Nested which it is the first of.
	attempt, completed uint64
	// extraBytes is the column's part of the builder's.
	extraBytes int
	leastBytes int
	fixed      bool
}

type entry struct {
	*key
	value any
}

// A spelling is a name that a Record has had. Its key is nil if it is ignored.
type spelling struct {
	name string
	key  *key
}

// A nestedValue converts the value of a whole Nested.
type nestedValue struct {
	encoder convert.AnyEncoder
	column  *native.ArrayColumn
}

func recordPlan(t Target) (*encodePlan, error) {
	return cachedPlan(encodeRows, recordType, t, nil, func() (*encodePlan, error) {
		p := newEncodePlan(t, t.columnsUpTo(ephemeralColumn))
		if len(p.columns) == 0 {
			return nil, errNoColumns
		}
		p.keys = indexKeys(p.header)
		p.callsUser = true
		p.blocks.sparse = true
		return p, nil
	})
}

func newRecordAdder(b *rowBuilder, window mem.Cursor) (adder, error) {
	plan, err := recordPlan(b.target)
	if err != nil {
		return nil, err
	}
	b.use(plan)
	b.state.FromJSON = true
	a := &recordAdder{
		rowBuilder: b,
		record:     mem.At[map[string]any](window, 0),
		columns:    make([]recordColumn, len(plan.columns)),
		nested:     map[*key]*nestedValue{},
		spelled:    map[string]bool{},
	}
	for i, f := range plan.header.Fields {
		t := f.Column.Type()
		a.columns[i] = recordColumn{
			takesNull:  t.Nullable() && t.Kind != native.KindVariant && t.Kind != native.KindDynamic,
			alwaysSet:  hasTwoZeros(t) && !plan.columns[i].hasDefault,
			leastBytes: leastBytes(t),
			fixed:      isFixed(t),
		}
	}
	return a, nil
}

func (a *recordAdder) add() error {
	if !a.lookUp(*a.record) {
		if err := a.iterate(*a.record); err != nil {
			return err
		}
	}
	a.attempt++
	for n := range a.entries {
		if err := a.appendEntry(&a.entries[n]); err != nil {
			return err
		}
	}
	for _, e := range a.entries {
		if e.group != nil {
			a.completeNested(e.columns[0], e.group)
		}
		for _, i := range e.columns {
			if !a.columns[i].fixed {
				a.countBytes(i)
			}
		}
	}
	a.rows++
	return nil
}

// lookUp finds a Record's entries by the keys of earlier ones, which takes half
// the time of iterating, and reports whether it found them all.
func (a *recordAdder) lookUp(record map[string]any) bool {
	if len(a.spellings) > 2*len(record) {
		return false
	}
	a.entries = a.entries[:0]
	found := 0
	for _, s := range a.spellings {
		value, ok := record[s.name]
		if !ok {
			continue
		}
		found++
		if s.key != nil {
			a.entries = append(a.entries, entry{s.key, value})
		}
	}
	return found == len(record)
}

// iterate finds the entries of any Record.
func (a *recordAdder) iterate(record map[string]any) error {
	a.entries = a.entries[:0]
	learning := len(a.spellings) <= 2*len(record)
	var unknown []string
	for name, value := range record {
		k := a.plan.keys.find(name)
		switch {
		case k != nil:
			a.entries = append(a.entries, entry{k, value})
		case a.target.IgnoreUnknownColumns:
			a.provisional = true
		default:
			unknown = append(unknown, name)
			continue
		}
		if learning && !a.spelled[name] {
			name = strings.Clone(name) // it may be part of a large text
			a.spelled[name] = true
			a.spellings = append(a.spellings, spelling{name, k})
		}
	}
	if unknown == nil {
		return nil
	}
	name := slices.Min(unknown)
	if a.target.Header.Column(name) != nil {
		return fmt.Errorf("row %d: %w", a.row(), errComputed(name))
	}
	return fmt.Errorf("row %d: %w", a.row(), errNoColumn(recordType, gotype.Field{Name: name}))
}

func (a *recordAdder) appendEntry(e *entry) error {
	for _, i := range e.columns {
		if a.columns[i].attempt == a.attempt {
			return fmt.Errorf("row %d has two keys for column %q", a.row(), a.block.Fields[i].Name)
		}
		a.columns[i].attempt = a.attempt
	}
	if e.nested != nil {
		return a.appendNested(e)
	}
	i := e.columns[0]
	c := &a.columns[i]
	if e.value == nil && !c.takesNull {
		a.provisional = true // the column may have become Nullable
		return nil
	}
	err := c.encoder.Encode(&a.state, a.catchUp(i), &e.value)
	if err == nil {
		return nil
	}
	if !convert.AsCell(err).Null { // which a nil pointer is too
		return a.explain(err, i, reflect.TypeOf(e.value))
	}
	a.provisional = true
	return nil
}

// catchUp returns column i, with a value for each row so far.
func (a *recordAdder) catchUp(i int) native.Column {
	f := &a.block.Fields[i]
	if f.Column.Len() < a.rows {
		fillMissing(f, a.rows)
	}
	return f.Column
}

// appendNested divides a list of maps or structs among the columns of a Nested.
func (a *recordAdder) appendNested(e *entry) error {
	v := a.nested[e.key]
	if v == nil {
		v = &nestedValue{column: native.NewColumn(e.nested).(*native.ArrayColumn)}
		a.nested[e.key] = v
	}
	v.column.Truncate(0)
	if err := v.encoder.Encode(&a.state, v.column, &e.value); err != nil {
		if convert.AsCell(err).Null {
			return nil
		}
		return convert.Explain(err, e.name, e.nested, reflect.TypeOf(e.value), a.row(), true)
	}
	for n, member := range v.column.Values.(*native.TupleColumn).Elems {
		list := a.catchUp(e.columns[n]).(*native.ArrayColumn)
		list.Values.AppendRange(member, 0, member.Len())
		list.Offsets = append(list.Offsets, uint64(list.Values.Len()))
	}
	return nil
}

// completeNested gives the columns of a Nested that the row does not set as many
// zeros as column i has elements. The server does so only for those that no row sets.
func (a *recordAdder) completeNested(i int, group []int) {
	set := a.block.Fields[i].Column.(*native.ArrayColumn)
	first := &a.columns[group[0]]
	if set.Len() <= a.rows || first.completed == a.attempt {
		return
	}
	first.completed = a.attempt
	for _, j := range group {
		if a.block.Fields[j].Column.Len() > a.rows || a.plan.columns[j].hasDefault {
			continue
		}
		list := a.catchUp(j).(*native.ArrayColumn)
		convert.AppendDefaults(list.Values, set.Values.Len()-set.Offsets.Start(a.rows))
		list.Offsets = append(list.Offsets, uint64(list.Values.Len()))
		a.countBytes(j)
		a.provisional = true // the column may have gained a DEFAULT
	}
}

// countBytes brings the size up to date with column i.
func (a *recordAdder) countBytes(i int) {
	c, column := &a.columns[i], a.block.Fields[i].Column
	extra := column.Size() - column.Len()*c.leastBytes
	a.extraBytes += extra - c.extraBytes
	c.extraBytes = extra
}

// flush fills the columns that some row has set. The others stay empty.
func (a *recordAdder) flush() {
	*a.record = nil
	clear(a.entries[:cap(a.entries)])
	for i := range a.block.Fields {
		f := &a.block.Fields[i]
		if f.Column.Len() > 0 || a.columns[i].alwaysSet {
			fillMissing(f, a.rows)
			// Whether such a value gets a DEFAULT, and which, is for the table to say.
			a.provisional = a.provisional || anyMissing(*f)
		}
		if a.columns[i].alwaysSet {
			clear(f.Missing)
		}
		a.countBytes(i)
	}
}
