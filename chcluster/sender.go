package chcluster

import (
	"errors"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

// A part is one sender's rows in a block of the source.
type part struct {
	block *native.Block
	rows  []uint32
	// keep asks to hold on to the rows after they are sent, in case the node refuses them.
	keep bool
}

// A sender is the goroutine that makes one INSERT, on the first of its nodes that takes it.
// It copies its rows, so that the source can make the next block while they go out.
type sender struct {
	insert *insert
	shard  int // its index in the route
	nodes  []*node
	queue  chan part

	// copies has every block so far, until incomplete is set. From then on it has only the latest.
	copies     []*native.Block
	incomplete bool
	aborted    bool

	// The outcome, and the node that gave it.
	err      error
	address  string
	panicked any
}

func (s *sender) run() {
	s.err = errPanicked
	defer s.cleanUp()
	s.err = tryEach(s.insert.ctx, s.nodes, s.mayMoveOn, s.sendTo)
}

func (s *sender) cleanUp() {
	s.panicked = recover()
	if s.err != nil {
		s.insert.failedAt.CompareAndSwap(nil, new(time.Now()))
	}
	for range s.queue {
		s.insert.copying.Done()
	}
	if r := s.insert.direct; r != nil {
		for _, block := range s.copies {
			r.buffers.Put(block)
		}
	}
}

// mayMoveOn reports whether the next node can be given the whole insert, with no risk of storing a row twice.
func (s *sender) mayMoveOn(err error) bool {
	if s.incomplete || s.aborted || s.insert.options.HasExternalTables {
		return false
	}
	return chnative.SafeToRetry(err) || errors.As(err, new(checkError))
}

// A checkError says that a replica did not pass its check, and so was sent nothing.
type checkError struct{ error }

func (e checkError) Unwrap() error { return e.error }

// An outdatedError says that the route was wrong about a replica. The next insert gets another
// route, so this is a temporary [net.Error], which makes it [chnative.SafeToRetry].
type outdatedError struct{ error }

func (outdatedError) Timeout() bool   { return false }
func (outdatedError) Temporary() bool { return true }

func (s *sender) sendTo(a *attempt, client *chnative.Client) error {
	s.address = a.address
	table := s.insert.table
	options := []chnative.Option{foreground} // a local table's views may lead to a Distributed one too
	r := s.insert.direct
	if r != nil {
		table = r.local.String()
		replica, err := r.replicaAt(a.ctx, client, a.address)
		if err == nil {
			err = r.checkCopies(&r.shards[s.shard])
		}
		if isMismatch(err) {
			r.expired.Store(true)
			err = outdatedError{err}
		}
		if err != nil {
			return checkError{err}
		}
		options = append(options, replica.settings(len(s.nodes) > 1))
	}
	err := client.InsertBlocks(a.ctx, table, s.blocks, append(options, s.insert.options.forStatement()...)...)
	if r != nil && !s.aborted && isMismatch(err) && !errors.Is(err, chnative.ErrOutcomeUnknown) {
		r.expired.Store(true) // a grant or the local table may have changed
	}
	return err
}

// blocks yields what an earlier node has refused, and then the parts as they come.
func (s *sender) blocks(yield func(*native.Block, error) bool) {
	for _, block := range s.copies {
		if !yield(block, nil) {
			return
		}
	}
	for part := range s.queue {
		if !yield(s.copy(part), nil) {
			return
		}
	}
	if cause := s.insert.abort; cause != nil {
		s.aborted = true
		yield(nil, cause)
	}
}

func (s *sender) copy(p part) *native.Block {
	defer s.insert.copying.Done()
	var buffer *native.Block
	if !p.keep && len(s.copies) > 0 {
		s.incomplete = true
		buffer = s.copies[0]
		clear(s.copies)
		s.copies = s.copies[:0]
	} else if r := s.insert.direct; r != nil {
		buffer, _ = r.buffers.Get().(*native.Block)
	}
	buffer = emptyLike(p.block, buffer)
	buffer.AppendRows(p.block, p.rows)
	for i, f := range buffer.Fields {
		// The first block of this INSERT need not be the source's.
		if f.Missing == nil && s.insert.mayLack[f.Name] {
			buffer.Fields[i].Missing = make([]byte, len(p.rows))
		}
	}
	s.copies = append(s.copies, buffer)
	return buffer
}

// emptyLike returns a block without rows for those of source, in the memory of spare if that fits.
func emptyLike(source, spare *native.Block) *native.Block {
	block := source.Header()
	if spare != nil && sameColumns(source, spare) {
		for i, field := range spare.Fields {
			field.Column.Truncate(0)
			block.Fields[i].Column = field.Column
		}
	}
	return block
}
