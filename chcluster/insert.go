package chcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

const (
	// maxReplayBytes is how much of an insert is kept, to give it to another replica if one refuses.
	maxReplayBytes = 32 << 20
	// failureGrace is how long an insert goes on reading its source after a shard has failed.
	// That lets the others finish, so that the error can say which rows are stored.
	failureGrace = 30 * time.Second
)

// InsertBlocks is [chnative.Client.InsertBlocks]. It returns nil once the rows are
// stored on their shards, and not when a Distributed table has only queued them.
//
// If rows went to the shards directly and some failed, the error is a
// [*chnative.PartialInsertError] that lists them.
func (c *Cluster) InsertBlocks(ctx context.Context, table string, blocks iter.Seq2[*native.Block, error], options ...chnative.Option) error {
	if err := c.begin(); err != nil {
		return err
	}
	defer c.end()
	resolved, err := chnative.ResolveOptions(ctx, options...)
	if err != nil {
		return err
	}
	shared := &sharedOptions{ResolvedOptions: resolved, given: options}
	in := &insert{cluster: c, ctx: ctx, table: table, options: shared, mayLack: map[string]bool{}}
	defer in.release()
	cause := in.read(blocks)
	in.finish(cause)
	if err := in.result(cause); err != nil {
		return err
	}
	shared.summarize()
	return nil
}

// An insert reads one source, and has a sender for each INSERT that it makes of that.
type insert struct {
	cluster *Cluster
	ctx     context.Context
	table   string
	options *sharedOptions
	// mayLack has, for each of the first block's columns, whether rows may be without a value.
	mayLack map[string]bool

	// The first block sets these. direct is nil if the rows go through the table itself, as its one shard.
	direct *route
	placer *placer
	// senders has those of each shard, from its first row on.
	senders   [][]*sender
	holdsTurn bool

	bytes int
	// copying counts the senders that still read the source's block, and sending those that run.
	copying sync.WaitGroup
	sending sync.WaitGroup
	// failedAt is the time of the first sender's failure.
	failedAt atomic.Pointer[time.Time]
	// abort is the cause to give up for. It is set before the senders' queues are closed.
	abort    error
	finished bool
}

var (
	errPanicked  = errors.New("the insert was abandoned")
	errShardLost = errors.New("the insert was given up, because a shard had failed")
)

// read returns the cause to abort the insert for, if there is one.
func (in *insert) read(blocks iter.Seq2[*native.Block, error]) error {
	var header *native.Block
	for block, err := range blocks {
		if err == nil && block == nil {
			err = errors.New("a block is nil")
		}
		if err == nil {
			err = block.Check()
		}
		if err != nil {
			return err
		}
		if header == nil && len(block.Fields) > 0 {
			header = block.Header()
			for _, f := range block.Fields {
				in.mayLack[f.Name] = f.Missing != nil
			}
		}
		if block.Rows() == 0 {
			continue
		}
		if err := in.send(block); err != nil {
			return err
		}
	}
	if in.placer == nil && header != nil {
		return in.send(header) // the server still checks the table and the columns
	}
	return nil
}

func (in *insert) send(block *native.Block) error {
	if in.placer == nil {
		if err := in.start(block); err != nil {
			return err
		}
	}
	if err := in.ctx.Err(); err != nil {
		return err
	}
	if failed := in.failedAt.Load(); failed != nil && (in.direct == nil || time.Since(*failed) > failureGrace) {
		return errShardLost
	}
	if err := in.checkColumns(block); err != nil {
		return err
	}
	if err := in.placer.place(block); err != nil {
		return err
	}
	keep := in.bytes <= maxReplayBytes
	in.bytes += block.Size()
	for shard, rows := range in.placer.rows {
		if len(rows) == 0 && in.direct != nil {
			continue
		}
		if in.senders[shard] == nil {
			in.startSenders(shard)
		}
		for _, s := range in.senders[shard] {
			in.copying.Add(1)
			s.queue <- part{block: block, rows: rows, keep: keep}
		}
	}
	in.copying.Wait()
	return nil
}

// checkColumns does for the whole insert what each INSERT does only for its own blocks.
func (in *insert) checkColumns(block *native.Block) error {
	for _, f := range block.Fields {
		mayLack, known := in.mayLack[f.Name]
		if !known {
			return fmt.Errorf("a block has the column %q, which the first block has not", f.Name)
		}
		if !mayLack && slices.Contains(f.Missing, 1) {
			return fmt.Errorf("column %q lacks values, so its Missing must not be nil in the first block", f.Name)
		}
	}
	if len(block.Fields) < len(in.mayLack) {
		return errors.New("a block has fewer columns than the first")
	}
	return nil
}

// start chooses the way for the whole insert.
func (in *insert) start(first *native.Block) error {
	in.senders = make([][]*sender, 1)
	in.placer = &placer{slots: []uint16{0}, rows: make([][]uint32, 1)}
	if first.Rows() == 0 {
		return nil
	}
	r, err := in.cluster.routeOf(in.ctx, in.table)
	if err != nil || !r.takesDirectly(first, in.options.Settings) {
		return err
	}
	if err := in.takeTurn(); err != nil {
		return err
	}
	in.direct = r
	in.senders = make([][]*sender, len(r.shards))
	in.placer = &placer{
		key:   r.key,
		slots: r.slots,
		batch: batchOf(in.options.ResolvedOptions),
		rows:  make([][]uint32, len(r.shards)),
	}
	return nil
}

func (in *insert) takeTurn() error {
	const defaultAcquireTimeout = 30 * time.Second
	select {
	case in.cluster.splitInserts <- struct{}{}:
		in.holdsTurn = true
		return nil
	case <-time.After(cmp.Or(in.cluster.config.AcquireTimeout, defaultAcquireTimeout)):
		return chnative.ErrPoolTimeout
	case <-in.ctx.Done():
		return in.ctx.Err()
	}
}

func (in *insert) startSenders(index int) {
	c := in.cluster
	var choices [][]*node
	switch {
	case in.direct == nil:
		choices = append(choices, c.forWriting(c.entries()))
	case in.direct.shards[index].toAll:
		choices = slices.Collect(slices.Chunk(c.nodesAt(in.direct.shards[index].Replicas), 1))
	default:
		choices = append(choices, c.forWriting(c.nodesAt(in.direct.shards[index].Replicas)))
	}
	for _, nodes := range choices {
		s := &sender{insert: in, shard: index, nodes: nodes, queue: make(chan part, 1)}
		in.senders[index] = append(in.senders[index], s)
		in.sending.Go(s.run)
	}
}

// finish ends each INSERT, by aborting it if there is a cause, and waits for the outcomes.
func (in *insert) finish(cause error) {
	if in.finished {
		return
	}
	in.finished = true
	in.abort = cause
	for _, s := range slices.Concat(in.senders...) {
		close(s.queue)
	}
	in.sending.Wait()
}

// release is deferred, so that it also runs if the source panics.
func (in *insert) release() {
	in.finish(errPanicked)
	if in.holdsTurn {
		<-in.cluster.splitInserts
	}
}

func (in *insert) result(cause error) error {
	all := slices.Concat(in.senders...)
	for _, s := range all {
		if s.panicked != nil {
			panic(s.panicked) // a callback's, which belongs on the caller's goroutine
		}
	}
	if in.direct == nil && len(all) == 1 {
		return all[0].err
	}
	var failures []chnative.ShardFailure
	var indexes []int
	for index, senders := range in.senders {
		if failure := failureOf(senders); failure.Err != nil {
			failure.Shard = in.direct.shards[index].Number
			failures = append(failures, failure)
			indexes = append(indexes, index)
		}
	}
	if len(failures) == 0 {
		return cause
	}
	positions := in.placer.positions()
	if cause != nil || positions == nil {
		return wholeFailure(cause, failures)
	}
	for i, index := range indexes {
		failures[i].Rows = positions[index]
	}
	return &chnative.PartialInsertError{Rows: in.placer.total, Failures: failures}
}

// failureOf combines the outcomes on the replicas of a shard. Its Err is nil if all have the rows.
func failureOf(senders []*sender) chnative.ShardFailure {
	var failure chnative.ShardFailure
	for _, s := range senders {
		failure.Err = errors.Join(failure.Err, s.err)
		if s.err == nil || errors.Is(s.err, chnative.ErrOutcomeUnknown) {
			failure.Hosts = append(failure.Hosts, s.address)
		} else if len(senders) > 1 {
			failure.Lacking = append(failure.Lacking, s.address)
		}
	}
	if failure.Err != nil && failure.Hosts != nil && !errors.Is(failure.Err, chnative.ErrOutcomeUnknown) {
		failure.Err = fmt.Errorf("%w; another replica has the rows: %w", failure.Err, chnative.ErrOutcomeUnknown)
	}
	return failure
}

// wholeFailure reports an insert whose rows cannot be listed: it was aborted for cause, or they were too many.
func wholeFailure(cause error, failures []chnative.ShardFailure) error {
	err := cause
	if cause == nil {
		err = fmt.Errorf("some shards failed an insert of over %d rows: %w", maxRecordedRows, chnative.ErrOutcomeUnknown)
	}
	for _, failure := range failures {
		switch {
		case cause == nil || !errors.Is(failure.Err, cause):
			err = fmt.Errorf("%w; shard %d: %w", err, failure.Shard, failure.Err)
		case errors.Is(failure.Err, chnative.ErrOutcomeUnknown) && !errors.Is(err, chnative.ErrOutcomeUnknown):
			err = fmt.Errorf("%w; %w", err, chnative.ErrOutcomeUnknown)
		}
	}
	return err
}
