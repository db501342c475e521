package rowcodec

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// A decodePlan is how the columns of one schema become one Go type. Decoders share it.
type decodePlan struct {
	header *native.Block
	// columns leaves out those that nothing takes.
	columns []columnDecodePlan
}

type columnDecodePlan struct {
	*convert.DecodePlan
	index int // in the block
	// place is the part of the row that the plan fills.
	place  mem.Field
	goType reflect.Type
}

func (c *columnDecodePlan) explain(err error, f native.Field, before int) error {
	return convert.Explain(err, f.Name, f.Column.Type(), c.goType, before, false)
}

// compileDecoder takes a binding for each column of header. Empty ones are skipped.
func compileDecoder(header *native.Block, bindings []gotype.Binding) (*decodePlan, error) {
	p := &decodePlan{header: header.Header()}
	started := map[*gotype.Field]bool{}
	for i, b := range bindings {
		if b.Field == nil {
			continue
		}
		place, inner := locate(b)
		column := columnDecodePlan{index: i, place: place, goType: b.Field.Type}
		var err error
		column.DecodePlan, err = convert.DecodePlanForField(header.Fields[i].Column.Type(), inner, !started[b.Field])
		if err != nil {
			return nil, column.explain(err, header.Fields[i], 0)
		}
		started[b.Field] = true
		p.columns = append(p.columns, column)
	}
	return p, nil
}

// bindResult matches fields, which are g's, to the columns of a result.
func bindResult(g reflect.Type, fields []gotype.Field, t Target) ([]gotype.Binding, error) {
	bindings, _, err := gotype.BindFields(g, fields, schema.Names(t.Header))
	if err != nil {
		return nil, err
	}
	unbound := slices.IndexFunc(bindings, func(b gotype.Binding) bool { return b.Field == nil })
	someBound := slices.ContainsFunc(bindings, func(b gotype.Binding) bool { return b.Field != nil })
	if unbound < 0 || someBound && t.IgnoreUnknownColumns {
		return bindings, nil
	}
	err = errNoField(g, t.Header.Fields[unbound].Name)
	if someBound {
		err = fmt.Errorf("%w, or pass IgnoreUnknownColumns", err)
	}
	return nil, err
}

func bindOnly(g reflect.Type, f gotype.Field, header *native.Block) ([]gotype.Binding, error) {
	if len(header.Fields) != 1 {
		return nil, errOneColumn(g, len(header.Fields))
	}
	return []gotype.Binding{{Field: &f}}, nil
}

// bindRow matches a row type to the columns of a result. For a Row or a Record, each goes to an interface.
func bindRow(g reflect.Type, t Target) ([]gotype.Binding, error) {
	if gotype.IsRow(g) || g == recordType {
		boxed := gotype.Whole(anyType.Reflect())
		return slices.Repeat([]gotype.Binding{{Field: &boxed}}, len(t.Header.Fields)), nil
	}
	if !gotype.IsRecord(g) {
		return bindOnly(g, gotype.Whole(g), t.Header)
	}
	fields, err := gotype.Fields(g)
	if err != nil {
		return nil, err
	}
	if len(t.Header.Fields) == 1 && isValueOf(g, fields, t.Header.Fields[0]) {
		return bindOnly(g, gotype.Whole(g), t.Header)
	}
	return bindResult(g, fields, t)
}

var anyType = mem.TypeFor[any]()

// A Decoder turns a sequence of blocks into rows, whose type is as for an
// [Encoder]. The rows are the caller's to keep.
type Decoder[T any] struct {
	options Options
	pool    *sync.Pool
	state   convert.State
	rowType *mem.Type
	form    form
	plan    *decodePlan

	block  *native.Block
	next   int // in block
	before int // the rows of earlier blocks
	window int // how many rows to decode at a time
	buffer []T

	// These are for Rows and Records.
	origin  *origin
	cells   []any
	printer valuetext.BlockPrinter
}

// decodersOf is the key of the pool of idle decoders for T.
type decodersOf[T any] struct{}

// NewDecoder returns a decoder. It may have the plan and the memory of one that
// was released, which would otherwise be much of what a small result costs.
func NewDecoder[T any](options Options) *Decoder[T] {
	const poolBytes = 128
	pool, _ := convert.Cached(decodersOf[T]{}, func() (*sync.Pool, int, error) { return new(sync.Pool), poolBytes, nil }) // which cannot fail
	if d, ok := pool.Get().(*Decoder[T]); ok && d.options == options {
		return d
	}
	rowType := mem.TypeFor[T]()
	return &Decoder[T]{options: options, pool: pool, rowType: rowType, form: formOf(rowType)}
}

// Release ends the use of d, which keeps nothing of the blocks or the rows.
func (d *Decoder[T]) Release() {
	d.state.Reset()
	d.block = nil
	d.next = 0
	d.before = 0
	clear(d.buffer)
	d.buffer = d.buffer[:0]
	d.cells = nil
	d.origin = nil
	d.printer = valuetext.BlockPrinter{}
	d.pool.Put(d)
}

// A form is how a row holds its values.
type form uint8

const (
	inPlace form = iota
	behindPointer
	asRow
	asRecord
)

func formOf(rowType *mem.Type) form {
	switch g := rowType.Reflect(); {
	case gotype.IsRow(g):
		return asRow
	case g == recordType:
		return asRecord
	case structOf(rowType) != rowType:
		return behindPointer
	}
	return inPlace
}

// begin makes block the one to decode.
func (d *Decoder[T]) begin(block *native.Block) (err error) {
	if d.form == asRow && (d.origin == nil || !d.origin.describes(block)) {
		d.origin = newOrigin(block, d.options)
	}
	if d.options.Text && d.form >= asRow {
		if block, err = d.printer.Print(block); err != nil {
			return err
		}
	}
	d.options.start(&d.state, block)
	d.block = block
	d.before += d.next
	d.next = 0
	if d.plan == nil || !schema.Same(block, d.plan.header) {
		if d.plan, err = decodePlanFor(structOf(d.rowType).Reflect(), Target{Header: block, Options: d.options}); err != nil {
			return err
		}
	}
	switch d.form {
	case inPlace:
		d.window = windowRows(d.rowType.Size())
	case behindPointer:
		d.window = slabRows(block, d.rowType.Elem().Size())
	default:
		d.window = slabRows(block, (len(block.Fields)+1)*anyType.Size())
	}
	return nil
}

func decodePlanFor(g reflect.Type, t Target) (*decodePlan, error) {
	return cachedPlan(decodeRows, g, t, nil, func() (*decodePlan, error) {
		bindings, err := bindRow(g, t)
		if err != nil {
			return nil, err
		}
		return compileDecoder(t.Header, bindings)
	})
}

// slabRows returns how many rows of block may share an allocation in which each
// takes size bytes. Whoever keeps one row also keeps what the others point to.
func slabRows(block *native.Block, size int) int {
	const slabBytes = 32 << 10
	return max(slabBytes/max(size, block.Size()/max(block.Rows(), 1), 1), 1)
}

// Append appends the first n rows of block to rows. After an error the rows are of no use.
func (d *Decoder[T]) Append(rows []T, block *native.Block, n int) ([]T, error) {
	if len(block.Fields) == 0 {
		return rows, nil
	}
	if err := d.begin(block); err != nil {
		return rows, err
	}
	rows = wire.Extend(rows, n)
	for window := range slices.Chunk(rows[len(rows)-n:], d.window) {
		if _, err := d.decode(window); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// Yield passes the rows of block to yield, up to the first that fails. It reports
// whether it got through them all.
func (d *Decoder[T]) Yield(ctx context.Context, block *native.Block, yield func(T, error) bool) (more bool, err error) {
	const rowsBetweenChecks = 32
	if len(block.Fields) == 0 {
		return true, nil
	}
	err = d.begin(block)
	for rows := block.Rows(); err == nil && d.next < rows; {
		n := min(rows-d.next, d.window)
		d.buffer = wire.Extend(d.buffer, max(n-len(d.buffer), 0))
		n, err = d.decode(d.buffer[:n])
		for start := 0; start < n; start += rowsBetweenChecks {
			if ctx.Err() != nil {
				return false, ctx.Err()
			}
			if !yieldEach(d.buffer[start:min(start+rowsBetweenChecks, n)], yield) {
				return false, nil
			}
		}
	}
	return err == nil, err
}

// yieldEach stands alone so that its loop has little to save around each call.
//
//go:noinline
func yieldEach[T any](rows []T, yield func(T, error) bool) bool {
	for i := range rows {
		if !yield(rows[i], nil) {
			return false
		}
	}
	return true
}

// decode fills rows with the next ones. If one fails, it returns the number before it.
func (d *Decoder[T]) decode(rows []T) (n int, err error) {
	for n = len(rows); n > 0; {
		if d.form == inPlace { // the other forms are overwritten whole
			clear(rows[:n])
		}
		failedRow, failure := d.fill(mem.Over(d.rowType, rows[:n]))
		if failure == nil {
			break
		}
		// A later column may fail at an earlier row, so try again with fewer.
		n = failedRow - d.next
		err = failure
	}
	d.next += n
	return n, err
}

func (d *Decoder[T]) fill(rows mem.Cursor) (failedRow int, err error) {
	dst := rows
	width := len(d.plan.columns) + 1 // a Row's origin follows its values
	switch d.form {
	case behindPointer:
		dst = d.rowType.Elem().New(rows.Len())
		rows.PointTo(dst)
	case asRow:
		d.cells = make([]any, rows.Len()*width)
		dst = mem.Over(anyType, d.cells)
	case asRecord:
		d.cells = wire.Extend(d.cells[:0], rows.Len()*width)
		clear(d.cells)
		dst = mem.Over(anyType, d.cells)
	}
	for i := range d.plan.columns {
		column := &d.plan.columns[i]
		values := dst.Field(column.place)
		if d.form >= asRow {
			values = dst.Column(i, width)
		}
		f := &d.block.Fields[column.index]
		if err := column.Decode(&d.state, f.Column, d.next, values); err != nil {
			return convert.AsCell(err).Row, column.explain(err, *f, d.before)
		}
	}
	switch d.form {
	case asRow:
		d.origin.makeRows(rows, d.cells)
	case asRecord:
		makeRecords(mem.View[map[string]any](rows), d.block, d.cells)
	}
	return 0, nil
}

// makeRecords gives each Record its row of cells. Of columns with one name, the first counts.
func makeRecords(records mem.Values[map[string]any], header *native.Block, cells []any) {
	columns := len(header.Fields)
	for n := range records.Len() {
		record := make(map[string]any, columns)
		values := cells[n*(columns+1):]
		for i := columns - 1; i >= 0; i-- {
			record[header.Fields[i].Name] = values[i]
		}
		*records.At(n) = record
	}
}
