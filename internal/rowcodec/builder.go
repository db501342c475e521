package rowcodec

import (
	"errors"
	"reflect"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/native"
)

// A builder fills a block. Every way to encode appends its values through one.
type builder struct {
	plan   *encodePlan
	target Target
	state  convert.State
	block  *native.Block
	rows   int // in block
	before int // the rows of earlier blocks
	// provisional says that a row has relied on the table's having no other columns.
	provisional bool
}

// resetState forgets whatever plans have left in the state, except what the rows depend on.
func (b *builder) resetState() {
	b.state = convert.State{FromJSON: b.state.FromJSON, Assumed: b.state.Assumed}
	b.target.start(&b.state, b.target.Header)
}

// needsFreshHeader reports whether the rows depend on something that may have
// changed since the target was described, and that the server would not notice.
func (b *builder) needsFreshHeader() bool {
	return b.plan.provisional || b.provisional || b.state.Assumed
}

// begin starts a block from a pool. A new one is given room for as much as model holds.
func (b *builder) begin(pool *blockPool, model *native.Block) {
	b.block = pool.get(model)
	b.rows = 0
	schema.CopyContext(b.block, b.target.Header)
}

// appendValues appends values to column i, for the rows from b.rows on. After an
// error the caller truncates the column.
func (b *builder) appendValues(i int, values mem.Cursor) error {
	column := &b.plan.columns[i]
	c := b.block.Fields[i].Column
	var err error
	if column.hasDefault {
		err = column.Encode(&b.state, c, values)
	} else {
		err = column.EncodeOrZero(&b.state, c, values)
	}
	if err == nil {
		return nil
	}
	return b.explainValues(err, i, values)
}

// appendSure is appendValues for values that have waited, because their plan was sure to take them.
func (b *builder) appendSure(i int, values mem.Cursor) {
	if err := b.appendValues(i, values); err != nil {
		panic("rowcodec: a plan refused a value that it was sure of: " + err.Error())
	}
}

// explainValues is explain for an error from encoding values.
func (b *builder) explainValues(err error, i int, values mem.Cursor) error {
	if values.Type() == anyType {
		return b.explain(err, i, reflect.TypeOf(*mem.At[any](values, convert.AsCell(err).Row)))
	}
	return b.explain(err, i, b.plan.columns[i].field.Type)
}

// recoverNull deals with err, from encoding one value of column i: a NULL becomes the zero if that is safe.
func (b *builder) recoverNull(err error, i int, value mem.Cursor) error {
	if convert.AsCell(err).Null && !b.plan.columns[i].hasDefault {
		convert.AppendDefault(b.block.Fields[i].Column)
		return nil
	}
	return b.explainValues(err, i, value)
}

var errHidesDefault = errors.New("the column is not Nullable, and its zero would hide a DEFAULT: leave the column out to get that")

func (b *builder) explain(err error, i int, g reflect.Type) error {
	if cell := convert.AsCell(err); cell.Null {
		cell.Err = errHidesDefault
	}
	f := b.block.Fields[i]
	return convert.Explain(err, f.Name, f.Column.Type(), g, b.row(), true)
}

// row returns the number of the next row, for errors.
func (b *builder) row() int { return b.before + b.rows }

// truncate drops all but the first rows. Columns may be behind, and then stay so.
func (b *builder) truncate(rows int) {
	for i := range b.block.Fields {
		f := &b.block.Fields[i]
		f.Column.Truncate(min(rows, f.Column.Len()))
		f.Missing = f.Missing[:min(rows, len(f.Missing))]
	}
}

// sizeOf returns the bytes that some columns take.
func (b *builder) sizeOf(columns []int) (bytes int) {
	for _, i := range columns {
		bytes += b.block.Fields[i].Column.Size()
	}
	return bytes
}
