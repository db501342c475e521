package insert

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/native"
)

const (
	// batchMaxAge is how old a remembered table may be for a batch, which keeps
	// only what it has encoded.
	batchMaxAge = 2 * time.Second
	// confirmTimeout limits the check of a remembered table that has refused a row.
	confirmTimeout = 5 * time.Second
)

// A Batch collects rows of type T without a connection.
type Batch[T any] struct {
	destination Destination
	described   *Description
	encoder     *rowcodec.Encoder[T]
	// ctx has the values of the context that the batch was made with.
	ctx context.Context
	// confirmed says that the server has been asked about the table for this batch.
	confirmed bool

	full     []*native.Block
	fullRows int
	// mixed says that some of full were encoded for another description.
	mixed bool
}

// NewBatch returns an empty batch.
func NewBatch[T any](ctx context.Context, d Destination) (*Batch[T], error) {
	described, err := d.Describe(ctx, batchMaxAge)
	if err != nil {
		return nil, err
	}
	b := &Batch[T]{destination: d, described: described, ctx: context.WithoutCancel(ctx), confirmed: !described.Remembered}
	b.encoder, err = rowcodec.NewEncoder[T](described.Target)
	if err == nil {
		return b, nil
	}
	if b.confirmed {
		return nil, err
	}
	b.confirmed = true
	if b.described, err = d.Describe(ctx, 0); err != nil {
		return nil, err
	}
	if b.encoder, err = rowcodec.NewEncoder[T](b.described.Target); err != nil {
		return nil, err
	}
	return b, nil
}

// Add adds a row, whole or not at all.
func (b *Batch[T]) Add(row *T) error {
	err := b.encoder.Add(row)
	if err != nil && b.followTable() {
		err = b.encoder.Add(row)
	}
	if err == nil && b.encoder.Full() {
		b.cut()
	}
	return err
}

// AddAll adds all the rows, or none.
func (b *Batch[T]) AddAll(rows []T) error {
	err := b.addAll(rows)
	if err != nil && b.followTable() {
		err = b.addAll(rows)
	}
	return err
}

func (b *Batch[T]) addAll(rows []T) error {
	before := b.Rows()
	added := false
	defer func() {
		if !added {
			b.truncate(before)
		}
	}()
	for i := range rows {
		if err := b.encoder.Add(&rows[i]); err != nil {
			return err
		}
		if b.encoder.Full() {
			b.cut()
		}
	}
	added = true
	return nil
}

// truncate keeps the first rows.
func (b *Batch[T]) truncate(rows int) {
	b.encoder.Truncate(max(rows-b.fullRows, 0))
	for b.fullRows > rows {
		last := b.full[len(b.full)-1]
		dropped := min(b.fullRows-rows, last.Rows())
		last.Truncate(last.Rows() - dropped)
		b.fullRows -= dropped
		if last.Rows() == 0 {
			b.full = b.full[:len(b.full)-1]
		}
	}
}

// cut starts another block.
func (b *Batch[T]) cut() {
	b.fullRows += b.encoder.Rows()
	b.full = append(b.full, b.encoder.Take())
}

// followTable is for a row that was refused. If the table was only remembered,
// and has changed, it reports true, and later rows are encoded for the new one.
func (b *Batch[T]) followTable() bool {
	if b.confirmed {
		return false
	}
	b.confirmed = true
	ctx, cancel := context.WithTimeout(b.ctx, confirmTimeout)
	defer cancel()
	described, err := b.destination.Describe(ctx, 0)
	if err != nil || described.Equal(b.described) {
		return false // the refusal stands, and is what the caller must hear of
	}
	if b.trustsOrder() && !b.described.sameColumns(described.Columns) {
		return false // and Send will say why
	}
	encoder, err := b.encoder.Successor(described.Target)
	if err != nil {
		return false
	}
	if b.encoder.Rows() > 0 {
		b.cut()
	}
	b.described = described
	b.encoder = encoder
	b.mixed = b.fullRows > 0
	return true
}

// Rows returns the number of rows.
func (b *Batch[T]) Rows() int { return b.fullRows + b.encoder.Rows() }

// Header returns the columns that rows may set.
func (b *Batch[T]) Header() *native.Block { return b.described.Target.Header }

// Send stores the rows. After a failure it may be called again, and sends the
// same blocks. After success the batch must not be used.
func (b *Batch[T]) Send(ctx context.Context) error {
	blocks := slices.Clip(b.full)
	if b.encoder.Rows() > 0 || len(blocks) == 0 {
		blocks = append(blocks, b.encoder.Block())
	}
	source := sequenceOf(rowcodec.Trim(blocks...))
	expect := new(Expect)
	switch {
	case b.mixed:
	case b.trustsOrder():
		expect = &Expect{Description: b.described, sameColumns: true}
	case !b.encoder.NeedsFreshTypes():
		expect = &Expect{Description: b.described, OneTrip: true}
	}
	expect.Several = len(blocks) > 1
	expect.mayDropCounters = !expect.Several
	err := b.destination.InsertBlocks(ctx, source, expect)
	if isStale(err) {
		err = b.sendToChanged(ctx, source)
	}
	if err == nil && !b.mixed {
		// The encoder is done with its own block too. Take would make it another.
		b.encoder.Recycle(append(b.full, b.encoder.Block())...)
	}
	return err
}

// trustsOrder reports whether the rows found their columns by position, in a
// table that was only remembered.
func (b *Batch[T]) trustsOrder() bool {
	return b.described.Remembered && b.Rows() > 0 && b.encoder.ByPosition()
}

var errColumnsChanged = errors.New("the batch's values go by position, and the table's columns or their order have changed: make a new batch")

// sendToChanged stores the rows as they were understood, if the new types hold all such values.
func (b *Batch[T]) sendToChanged(ctx context.Context, source iter.Seq2[*native.Block, error]) error {
	if b.trustsOrder() {
		current, err := b.destination.Describe(ctx, 0)
		if err != nil {
			return err
		}
		if !b.described.sameColumns(current.Columns) {
			return errColumnsChanged
		}
	}
	return b.destination.InsertBlocks(ctx, source, new(Expect))
}

func sequenceOf(blocks []*native.Block) iter.Seq2[*native.Block, error] {
	return func(yield func(*native.Block, error) bool) {
		for _, block := range blocks {
			if !yield(block, nil) {
				return
			}
		}
	}
}
