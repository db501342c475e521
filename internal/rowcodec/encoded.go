package rowcodec

import (
	"cmp"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// Encoded is rows that are all at hand, and have all been checked.
//
// Only the first block and the columns that can fail have been encoded. The
// others are encoded as [Encoded.Blocks] gets to them, while the server works and
// into one set of columns that stays in cache. So the rows must not change meanwhile.
type Encoded struct {
	plan        *encodePlan
	target      Target
	rows        int
	freshHeader bool
	// measuredEach says that blocks were cut with the size known after each row.
	measuredEach bool

	// values has each column's values, for all rows.
	values []mem.Cursor
	// If load is set, values has only the rows that it was last called for.
	load func(b *builder, lo, hi int) error
	// wideRows has the rows, if they are worth prefetching.
	wideRows mem.Cursor
	// borrowed has the bytes of the columns whose Go memory is the wire's.
	borrowed      [][]byte
	borrowedBytes int // in a row
	// stages leave out the borrowed columns.
	stages
	window   int
	fromJSON bool

	// whole has the first blocks, complete but for the borrowed columns.
	whole []part
	parts []part
}

// A part is a range of the rows. Its block has some of their columns.
type part struct {
	lo, hi int
	block  *native.Block
}

// EncodeSlice checks rows, whose type is as for an [Encoder].
func EncodeSlice[T any](t Target, rows []T) (*Encoded, error) {
	rowType := mem.TypeFor[T]()
	all := mem.Over(rowType, rows)
	form := formOf(rowType)
	switch form {
	case asRow:
		return encodeRowSlice(t, all)
	case asRecord:
		return encodeEach(t, rows)
	}
	plan, err := rowPlan(rowType.Reflect(), t)
	if err != nil {
		return nil, err
	}
	if form == behindPointer {
		for i := range rows {
			if all.IsNil(i) {
				return nil, errNilRow(i)
			}
		}
	}
	e := &Encoded{plan: plan, target: t, rows: len(rows), window: windowRows(structOf(rowType).Size())}
	e.values = make([]mem.Cursor, len(plan.columns))
	for i, column := range plan.columns {
		e.values[i] = all.Field(column.place)
	}
	const cacheLine = 64 // within one, the processor follows a field from row to row
	if rowType.Size() > cacheLine {
		e.wideRows = all
	}
	return e.checked()
}

// encodeEach encodes Records, each of which may set other columns.
func encodeEach[T any](t Target, rows []T) (*Encoded, error) {
	encoder, err := NewEncoder[T](t)
	if err != nil {
		return nil, err
	}
	e := &Encoded{target: t, rows: len(rows), measuredEach: true}
	for i := range rows {
		if encoder.Full() {
			e.whole = append(e.whole, part{block: encoder.Take()})
		}
		if err := encoder.Add(&rows[i]); err != nil {
			return nil, err
		}
	}
	e.plan = encoder.plan
	e.whole = append(e.whole, part{block: encoder.Block()})
	e.freshHeader = encoder.NeedsFreshHeader()
	return e, nil
}

// checked encodes the first block, and the early columns of the others.
func (e *Encoded) checked() (*Encoded, error) {
	b := e.newBuilder()
	e.borrowColumns(b)
	b.begin(&e.plan.blocks, nil)
	end, err := e.fill(b, e.owned, 0, e.rows)
	if err != nil {
		return nil, err
	}
	e.whole = []part{{0, end, b.block}}
	// Nothing is known yet of the values in the late columns.
	e.freshHeader = b.needsFreshHeader() || end < e.rows
	if end < e.rows {
		if e.parts, err = e.checkRest(end); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func (e *Encoded) newBuilder() *builder {
	b := &builder{plan: e.plan, target: e.target}
	b.state.FromJSON = e.fromJSON
	b.resetState()
	return b
}

// borrowColumns takes the columns whose Go memory is the wire's out of those to encode.
func (e *Encoded) borrowColumns(b *builder) {
	e.stages = e.plan.stages
	for _, i := range e.late {
		if e.plan.columns[i].Verbatim && e.values[i].Contiguous() && e.rows > 1 {
			e.borrow(b, i)
		}
	}
	if e.borrowed != nil {
		isBorrowed := func(i int) bool { return e.borrowed[i] != nil }
		e.owned = slices.DeleteFunc(slices.Clone(e.owned), isBorrowed)
		e.late = slices.DeleteFunc(slices.Clone(e.late), isBorrowed)
	}
}

func (e *Encoded) borrow(b *builder, i int) {
	t := e.plan.header.Fields[i].Column.Type()
	column := native.NewColumn(t)
	e.plan.columns[i].Borrow(&b.state, column, e.values[i])
	if e.borrowed == nil {
		e.borrowed = make([][]byte, len(e.values))
	}
	e.borrowed[i] = column.(*native.FixedColumn).Data
	e.borrowedBytes += t.Width
}

// fill encodes some columns of the rows from lo into an empty block, until it is
// full or hi is reached. It returns where it stopped.
func (e *Encoded) fill(b *builder, columns []int, lo, hi int) (int, error) {
	b.before = lo
	b.rows = 0
	for n := 1; lo < hi; {
		end := min(lo+n, hi)
		if err := e.appendRange(b, columns, lo, end); err != nil {
			return 0, err
		}
		b.rows += end - lo
		lo = end
		size := b.sizeOf(columns) + b.rows*e.borrowedBytes
		if e.plan.isFull(b.rows, size) {
			break
		}
		// Take no more rows at once than should fit, and trust a few rows only so far.
		fitting := (e.plan.fullBytes-size)/(size/b.rows+1) + 1
		n = min(fitting, 16*b.rows, e.window, blockRows-b.rows)
	}
	return lo, nil
}

func (e *Encoded) appendRange(b *builder, columns []int, lo, hi int) error {
	if e.load != nil && len(columns) > 0 {
		if err := e.load(b, lo, hi); err != nil {
			return err
		}
		lo, hi = 0, hi-lo
	}
	if e.wideRows.Len() > 0 && len(columns) > 1 {
		e.wideRows.Range(lo, hi).Prefetch()
	}
	for _, i := range columns {
		if err := b.appendValues(i, e.values[i].Range(lo, hi)); err != nil {
			return err
		}
	}
	return nil
}

// checkRest encodes the early columns of the rows from first on. The server is
// idle meanwhile, so several processors share them, unless that would run the
// user's code. The parts are the same however many there are.
func (e *Encoded) checkRest(first int) ([]part, error) {
	if len(e.early) == 0 {
		return []part{{lo: first, hi: e.rows}}, nil
	}
	const maxWorkers, blocksPerSegment, leastSegmentRows = 4, 2, 1 << 13
	segmentRows := max(blocksPerSegment, leastSegmentRows/first) * first
	segments := (e.rows - first + segmentRows - 1) / segmentRows
	parts := make([][]part, segments)
	failures := make([]error, segments)
	var next atomic.Int64
	var failed atomic.Bool
	work := func() {
		b := e.newBuilder()
		for !failed.Load() {
			n := int(next.Add(1)) - 1
			if n >= segments {
				return
			}
			lo := first + n*segmentRows
			parts[n], failures[n] = e.checkSegment(b, lo, min(lo+segmentRows, e.rows))
			if failures[n] != nil {
				failed.Store(true)
			}
		}
	}
	var helpers sync.WaitGroup
	if !e.plan.callsUser {
		for range min(segments, maxWorkers, runtime.GOMAXPROCS(0)) - 1 {
			helpers.Go(work)
		}
	}
	work()
	helpers.Wait()
	return slices.Concat(parts...), cmp.Or(failures...)
}

func (e *Encoded) checkSegment(b *builder, lo, hi int) (parts []part, err error) {
	for lo < hi {
		b.begin(&e.plan.parts, b.block)
		end, err := e.fill(b, e.early, lo, hi)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part{lo, end, b.block})
		lo = end
	}
	return parts, nil
}

// Rows returns the number of rows.
func (e *Encoded) Rows() int { return e.rows }

// NeedsFreshHeader reports whether the rows may depend on something that has
// changed since the target was described, and that the server would not notice.
// It is true of some rows only because they take more than one block.
func (e *Encoded) NeedsFreshHeader() bool { return e.freshHeader }

// NeedsSameColumns reports whether a column added to the table, or moved, would
// change which value is for which column, as it does for values by position.
func (e *Encoded) NeedsSameColumns() bool { return e.plan != nil && e.plan.provisional }

// Blocks yields the rows, or one empty block if there are none. A block is valid
// until the next. Each range over the sequence yields the same blocks.
func (e *Encoded) Blocks() iter.Seq2[*native.Block, error] {
	return func(yield func(*native.Block, error) bool) {
		if !e.measuredEach {
			yield = e.plan.splitOversized(yield)
		}
		whole := make([]*native.Block, len(e.whole))
		for n, p := range e.whole {
			whole[n] = e.withBorrowed(p)
		}
		for _, block := range Trim(whole...) {
			if !yield(block, nil) {
				return
			}
		}
		if len(e.parts) > 0 {
			e.yieldParts(yield)
		}
	}
}

// withBorrowed returns a block with the columns of p, and the borrowed ones.
func (e *Encoded) withBorrowed(p part) *native.Block {
	if e.borrowed == nil {
		return p.block
	}
	block := *p.block
	block.Fields = slices.Clone(block.Fields)
	for i, data := range e.borrowed {
		if data != nil {
			t := block.Fields[i].Column.Type()
			column := native.NewColumn(t).(*native.FixedColumn)
			column.Data = slices.Clip(data[p.lo*t.Width : p.hi*t.Width])
			block.Fields[i].Column = column
		}
	}
	return &block
}

// yieldParts encodes the late columns, and cuts a part again wherever they fill a block.
func (e *Encoded) yieldParts(yield func(*native.Block, error) bool) {
	b := e.newBuilder()
	b.begin(&e.plan.blocks, e.whole[0].block)
	defer e.plan.blocks.put(b.block)
	block := *b.block
	block.Fields = slices.Clone(block.Fields)
	for _, p := range e.parts {
		for lo := p.lo; lo < p.hi; {
			b.block.Truncate(0)
			hi, err := e.fill(b, e.late, lo, p.hi)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, i := range e.early {
				column := p.block.Fields[i].Column
				if hi-lo < p.hi-p.lo {
					b.block.Fields[i].Column.AppendRange(column, lo-p.lo, hi-p.lo)
					column = b.block.Fields[i].Column
				}
				block.Fields[i].Column = column
			}
			if !yield(e.withBorrowed(part{lo, hi, &block}), nil) {
				return
			}
			lo = hi
		}
	}
}

// Release lets later inserts use the memory. There are no blocks afterwards.
func (e *Encoded) Release() {
	for _, p := range e.whole {
		e.plan.blocks.put(p.block)
	}
	for _, p := range e.parts {
		if p.block != nil {
			e.plan.parts.put(p.block)
		}
	}
	e.whole = nil
	e.parts = nil
}
