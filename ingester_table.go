package chnative

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chnative/chnative/internal/deepcopy"
	"github.com/chnative/chnative/internal/delivery"
	"github.com/chnative/chnative/internal/insert"
	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// This file has how an Ingester reaches its table, and follows changes to it.

// An ingestTable is a [delivery.Table] behind a Querier.
type ingestTable struct{ destination *destination }

func (t ingestTable) Describe(ctx context.Context) (*insert.Description, error) {
	return t.destination.Describe(ctx, 0)
}

func (t ingestTable) Insert(ctx context.Context, block *native.Block, expect *insert.Expect, options ...transport.Option) error {
	only := func(yield func(*native.Block, error) bool) { yield(block, nil) }
	return t.destination.with(options...).InsertBlocks(ctx, only, expect)
}

func (t ingestTable) Query(ctx context.Context, c *transport.Conn, sql string) ([][]string, error) {
	return QueryAll[[]string](ctx, NewConn(c), sql, t.destination.options.Settings)
}

func (ingestTable) Shards(err error) []delivery.Failure {
	partial, ok := errors.AsType[*PartialInsertError](err)
	if !ok {
		return nil
	}
	var failures []delivery.Failure
	for _, f := range partial.Failures {
		if len(f.Rows) > 0 {
			failures = append(failures, delivery.Failure{Rows: f.Rows, Hosts: f.Hosts, Lacking: f.Lacking, Err: f.Err})
		}
	}
	return failures
}

// An ingestEncoder encodes rows for one description of the table.
type ingestEncoder[T any] struct {
	*rowcodec.Encoder[T]
	description *insert.Description
	// columns are what the first [Row] chose. They name the values of a Row
	// without Columns, whatever becomes of the table's order.
	columns []string
	isRow   bool
	copier  *deepcopy.Copier[T]
}

func newIngestEncoder[T any](d *insert.Description, columns []string) (*ingestEncoder[T], error) {
	encoder, err := rowcodec.NewEncoder[T](d.Target)
	if err != nil {
		return nil, err
	}
	e := &ingestEncoder[T]{Encoder: encoder, description: d, columns: columns}
	_, e.isRow = any(new(T)).(*Row)
	e.copier = deepcopy.New[T](encoder.Block())
	return e, nil
}

// addAll adds all of n rows or none, even if a method of one panics.
func (e *ingestEncoder[T]) addAll(n int, row func(i int) *T) error {
	before, columns := e.Rows(), e.columns
	added := 0
	defer func() {
		if added > 0 && added < n {
			e.Truncate(before)
			e.columns = columns
		}
	}()
	for ; added < n; added++ {
		if err := e.add(row(added)); err != nil {
			return err
		}
	}
	return nil
}

func (e *ingestEncoder[T]) add(value *T) error {
	if e.isRow {
		return e.addRow(*value)
	}
	return e.Add(value)
}

func (e *ingestEncoder[T]) addRow(value T) error {
	if row := any(&value).(*Row); row.Columns == nil {
		row.Columns = e.columns
	}
	err := e.Add(&value)
	if err == nil && e.columns == nil {
		e.columns = schema.Names(e.Block())
	}
	return err
}

// take returns the rows so far, and the block to recycle once they are sent.
func (e *ingestEncoder[T]) take() (delivery.Encoded, *native.Block) {
	oneTrip := !e.NeedsFreshHeader()
	block := e.Take()
	return delivery.Encoded{Block: rowcodec.Trim(block)[0], Description: e.description, OneTrip: oneTrip}, block
}

// encodeAgain returns b's [delivery.Batch.Encode]. A submission that no longer
// fits the table fails whole, and an added row alone.
func (in *Ingester[T]) encodeAgain(b *queuedBatch[T]) func(*insert.Description, []int) (delivery.Encoded, []delivery.Failure) {
	return func(d *insert.Description, positions []int) (delivery.Encoded, []delivery.Failure) {
		// The lock keeps the rows' own methods from running concurrently, as it does in Add.
		in.mu.Lock()
		defer in.mu.Unlock()
		encoder, err := newIngestEncoder[T](d, b.encoder.columns)
		if err != nil {
			return delivery.Encoded{Block: new(native.Block)}, []delivery.Failure{{Rows: positions, Err: tableChanged(err)}}
		}
		b.restore()
		var failures []delivery.Failure
		var added delivery.Failure
		for len(positions) > 0 {
			receipt, n := b.receiptOf(positions[0]), 1
			for receipt != nil && n < len(positions) && b.receiptOf(positions[n]) == receipt {
				n++
			}
			switch err := encoder.addAgain(n, func(i int) *T { return b.rows.At(positions[i]) }); {
			case err == nil:
			case receipt != nil:
				failures = append(failures, delivery.Failure{Rows: positions[:n], Err: tableChanged(err)})
			case added.Err == nil:
				added = delivery.Failure{Rows: slices.Clone(positions[:n]), Err: tableChanged(err)}
			default:
				added.Rows = append(added.Rows, positions[0])
			}
			positions = positions[n:]
		}
		if added.Err != nil {
			failures = append(failures, added)
		}
		encoded, _ := encoder.take()
		return encoded, failures
	}
}

// addAgain is addAll with no caller to take a panic.
func (e *ingestEncoder[T]) addAgain(n int, row func(i int) *T) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a row's method panicked: %v", p)
		}
	}()
	return e.addAll(n, row)
}

func tableChanged(err error) error { return fmt.Errorf("the table has changed: %w", err) }

func (in *Ingester[T]) tableChanged(d *insert.Description) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.adopt(d)
}

// adopt encodes later rows for d, unless T does not fit it. It is called with mu held.
func (in *Ingester[T]) adopt(d *insert.Description) {
	if d.Equal(in.encoder.description) {
		return
	}
	encoder, err := newIngestEncoder[T](d, in.encoder.columns)
	if err != nil {
		return // each batch will come back with this error
	}
	// The open batch goes on in the new encoder, if all its rows fit.
	b := in.open
	in.encoder.copier.Restore(&b.rows, in.encoder.Block())
	if b.shared || encoder.addAgain(b.rows.Len(), b.rows.At) != nil {
		in.seal()
	}
	in.encoder = encoder
	in.advance()
}

// A recheckBudget keeps a flood of bad rows from costing a round trip each:
// they get a twentieth of the time, of which a second can be saved up.
type recheckBudget struct {
	// paidUntil is when the time spent so far will have been earned.
	paidUntil time.Time
	running   bool
}

const (
	recheckFraction = 20
	recheckSavings  = recheckFraction * time.Second
	recheckTimeout  = 10 * time.Second
)

// recheckTable reports whether the table has changed since the encoder that has
// just refused a row was made. It releases mu meanwhile.
func (in *Ingester[T]) recheckTable(ctx context.Context) bool {
	refuser, budget := in.encoder, &in.recheck
	for budget.running && in.await(ctx) == nil {
	}
	began := time.Now()
	if in.encoder != refuser || budget.running || began.Before(budget.paidUntil) {
		return in.encoder != refuser
	}
	budget.running = true
	defer func() {
		if earliest := began.Add(-recheckSavings); budget.paidUntil.Before(earliest) {
			budget.paidUntil = earliest
		}
		budget.paidUntil = budget.paidUntil.Add(recheckFraction * min(time.Since(began), 2*time.Second))
		budget.running = false
		in.signal()
	}()
	if d, err := in.describeUnlocked(ctx); err == nil && !in.closed {
		in.adopt(d)
	}
	return in.encoder != refuser
}

func (in *Ingester[T]) describeUnlocked(ctx context.Context) (*insert.Description, error) {
	in.mu.Unlock()
	defer in.mu.Lock()
	// The caller's context bounds the wait, but the options are those in the ingester's.
	describing, cancel := context.WithTimeout(in.background, recheckTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	return in.sender.Describe(describing)
}
