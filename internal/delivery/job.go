package delivery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/chnative/chnative/internal/dedup"
	"github.com/chnative/chnative/internal/insert"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/proto"
)

// A job is rows that are tried together: a batch, or what a failure has split off from one.
type job struct {
	sender *Sender
	batch  *Batch
	turn   *Turn
	Encoded
	// rows are the positions in the batch. They are not listed until an attempt fails.
	rows []int
	// token belongs to these very rows.
	token  string
	pauses backoff

	// doubt is set once the rows may be stored. From then on they are not split or changed.
	doubt *doubt
	// repeats counts the attempts since then, and strays those that met other tables.
	repeats, strays int
	// reencoded counts how often the rows have followed a change of the table.
	reencoded int
}

// maxStrays is how often a repeat looks for the host that it needs. Waiting for
// that host to come back would hold up all later batches, which another can take.
const maxStrays = 6

// maxReencoded ends the chase where hosts disagree about the table.
const maxReencoded = 4

// Deliver sends a batch, and returns the failures of the rows that it gives up
// on. The previous turn has ended by then; ending this one is up to the caller.
func (s *Sender) Deliver(ctx context.Context, batch *Batch, turn *Turn) []Failure {
	j := &job{sender: s, batch: batch, turn: turn, Encoded: batch.Encoded, token: rand.Text()}
	j.pauses.retryFor = s.config.RetryFor
	failures := j.run(ctx)
	turn.wait()
	return failures
}

// run makes attempts until the rows are stored or given up on.
func (j *job) run(ctx context.Context) []Failure {
	var failures []Failure
	for j.Block.Rows() > 0 {
		a, err := j.try(ctx)
		if err == nil {
			break
		}
		j.turn.fail()
		j.turn.wait()
		if j.rows == nil {
			j.rows = sequence(j.Block.Rows())
		}
		failed := j.sender.table.Shards(err)
		switch {
		case len(failed) == 0:
			failed = []Failure{{Err: err}}
		case len(failed) > 1 || len(failed[0].Rows) < len(j.rows):
			return append(failures, j.retryShards(ctx, a, failed, err)...)
		}
		again, lost := j.afterFailure(ctx, a, failed[0])
		failures = append(failures, lost...)
		if !again {
			break
		}
	}
	return failures
}

// afterFailure deals with an attempt that failed for all of j's rows. It reports
// whether to make another, and returns the failures of rows that have left j.
func (j *job) afterFailure(ctx context.Context, a *attempt, f Failure) (again bool, lost []Failure) {
	s, err := j.sender, f.Err
	unknown := errors.Is(err, transport.ErrOutcomeUnknown)
	if unknown && j.doubt == nil {
		var reason string
		j.doubt, reason = a.newDoubt(f)
		if reason != "" && !s.config.AtLeastOnce {
			s.explain(ctx, reason)
			s.inspector.Forget()
			if mayPass(err) {
				err = fmt.Errorf("%w; it is not repeated, because %s", err, reason)
			}
			return false, j.giveUp(ctx, err)
		}
	}
	if j.doubt != nil {
		j.repeats++
		j.doubt.update(a, f)
	}
	if errors.Is(err, insert.ErrStale) && !unknown && j.Description != nil {
		if lost, err = j.followTable(ctx, err); err == nil {
			return true, lost
		}
	}
	if stray, ok := errors.AsType[strayError](err); ok {
		j.strays++
		if j.strays == maxStrays {
			s.explain(ctx, stray.reason)
			return false, j.giveUp(ctx, err)
		}
	}
	switch {
	case errors.Is(err, errGaveWay) && !unknown:
		return true, nil
	case mayPass(err) && j.pauses.wait(ctx):
		s.retries.Add(1)
		return true, nil
	case j.doubt == nil && dedup.BlamesRows(err):
		if cut := j.middle(); cut > 0 {
			all := sequence(len(j.rows))
			return false, append(j.part(all[:cut]).run(ctx), j.part(all[cut:]).run(ctx)...)
		}
	}
	return false, j.giveUp(ctx, err)
}

func (j *job) giveUp(ctx context.Context, err error) []Failure {
	if j.doubt != nil && !errors.Is(err, transport.ErrOutcomeUnknown) {
		err = fmt.Errorf("%w; before that: %w", err, j.doubt.cause)
	}
	return []Failure{{Rows: j.rows, Err: withCause(ctx, err)}}
}

// retryShards goes on with each failed shard's rows by themselves.
func (j *job) retryShards(ctx context.Context, a *attempt, failed []Failure, err error) []Failure {
	if j.doubt != nil && !j.sender.config.AtLeastOnce {
		// The rows went to one shard before, and its token now stands for only some of them.
		return j.giveUp(ctx, fmt.Errorf("the shards changed during a repeat: %w", err))
	}
	results := make([][]Failure, len(failed))
	var group sync.WaitGroup
	for i, f := range failed {
		group.Go(func() {
			part := j.part(f.Rows)
			if j.doubt != nil {
				part.doubt = &doubt{cause: j.doubt.cause}
			}
			again, lost := part.afterFailure(ctx, a, f)
			if again {
				lost = append(lost, part.run(ctx)...)
			}
			results[i] = lost
		})
	}
	group.Wait()
	return slices.Concat(results...)
}

// part returns a job of the rows at these positions in j's block.
func (j *job) part(positions []int) *job {
	part := &job{sender: j.sender, batch: j.batch, turn: j.turn, Encoded: j.Encoded, token: rand.Text(), pauses: j.pauses}
	part.rows = make([]int, len(positions))
	indexes := make([]uint32, len(positions))
	for i, position := range positions {
		part.rows[i] = j.rows[position]
		indexes[i] = uint32(position)
	}
	part.Block = j.Block.Header()
	part.Block.AppendRows(j.Block, indexes)
	return part
}

// maxLooseCuts bounds how often one batch's added rows are halved. Each cut costs
// two INSERTs, and finding one row among 100,000 takes 17 cuts.
const maxLooseCuts = 128

// middle returns the position in j's block at which to split it, or 0 if it stays whole.
func (j *job) middle() int {
	groups := j.batch.Groups
	first, _ := slices.BinarySearch(groups, j.rows[0]+1)
	end, _ := slices.BinarySearch(groups, j.rows[len(j.rows)-1]+1)
	if first == end {
		if len(j.rows) > 1 && j.batch.Loose(j.rows[0]) && j.batch.looseCuts.Add(1) <= maxLooseCuts {
			return len(j.rows) / 2
		}
		return 0
	}
	cut, _ := slices.BinarySearch(j.rows, groups[(first+end)/2])
	return cut
}

// followTable readies j for a table that has refused it as stale, and returns
// the failures of the rows that no longer fit.
func (j *job) followTable(ctx context.Context, refusal error) ([]Failure, error) {
	s := j.sender
	if errors.Is(refusal, proto.CodeSettingConstraint) && j.OneTrip {
		s.noOneTrip.Store(true)
		j.OneTrip = false
		return nil, nil
	}
	fresh, err := s.Describe(ctx)
	if err != nil {
		return nil, err
	}
	s.inspector.Forget()
	s.config.OnChange(fresh)
	if fresh.Equal(j.Description) || j.batch.Encode == nil || j.reencoded == maxReencoded {
		// Without a description, the block goes in only if no value could change.
		j.Description = nil
		j.OneTrip = false
		return nil, nil
	}
	encoded, lost := j.batch.Encode(fresh, j.rows)
	if len(lost) > 0 && j.doubt != nil {
		return nil, lost[0].Err
	}
	if len(lost) > 0 {
		j.rows = without(j.rows, lost)
		j.token = rand.Text()
	}
	j.Encoded = encoded
	j.reencoded++
	return lost, nil
}

func without(rows []int, failures []Failure) []int {
	failed := map[int]bool{}
	for _, f := range failures {
		for _, row := range f.Rows {
			failed[row] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return failed[row] })
}

func sequence(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
