package chnative

import (
	"errors"
	"fmt"
	"strings"
)

// A PartialInsertError reports an insert whose rows went to several shards, of
// which some failed. The rows that no failure lists are stored.
//
// It matches what its failures match, and also [ErrOutcomeUnknown] if any row
// was stored, since the insert as a whole must then not be repeated.
type PartialInsertError struct {
	// Rows is the number of rows that were sent or tried.
	Rows int
	// Failures has one entry for each shard that failed.
	Failures []ShardFailure
}

// A ShardFailure is the part of an insert that one shard did not acknowledge.
type ShardFailure struct {
	// Shard is its number in system.clusters.
	Shard int
	// Hosts are the addresses of the servers that may have stored the rows.
	Hosts []string
	// Lacking are the replicas that surely have not, in a shard where each needs a copy of its own.
	Lacking []string
	// Rows are positions in the insert, from 0, in ascending order.
	Rows []int
	// Err is the cause. If it matches [ErrOutcomeUnknown], the rows may have
	// been stored; otherwise none of them was.
	Err error
}

// Stored returns the positions of the rows that are stored.
func (e *PartialInsertError) Stored() []int {
	return e.positions(rowStored)
}

// NotStored returns the positions of the rows that are safe to insert again.
func (e *PartialInsertError) NotStored() []int {
	return e.positions(rowNotStored)
}

// Unknown returns the positions of the rows that may or may not be stored.
func (e *PartialInsertError) Unknown() []int {
	return e.positions(rowUnknown)
}

type rowOutcome uint8

const (
	rowStored rowOutcome = iota
	rowNotStored
	rowUnknown
)

func (e *PartialInsertError) positions(want rowOutcome) []int {
	outcomes := make([]rowOutcome, e.Rows)
	for _, failure := range e.Failures {
		outcome := rowNotStored
		if errors.Is(failure.Err, ErrOutcomeUnknown) {
			outcome = rowUnknown
		}
		for _, row := range failure.Rows {
			outcomes[row] = outcome
		}
	}
	var positions []int
	for row, outcome := range outcomes {
		if outcome == want {
			positions = append(positions, row)
		}
	}
	return positions
}

func (e *PartialInsertError) storedCount() int {
	stored := e.Rows
	for _, failure := range e.Failures {
		stored -= len(failure.Rows)
	}
	return stored
}

func (e *PartialInsertError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d of %d rows were stored", e.storedCount(), e.Rows)
	for _, failure := range e.Failures {
		fmt.Fprintf(&text, "; %d rows for shard %d: %v", len(failure.Rows), failure.Shard, failure.Err)
	}
	return text.String()
}

// Unwrap returns the cause of each failure.
func (e *PartialInsertError) Unwrap() []error {
	causes := make([]error, len(e.Failures))
	for i, failure := range e.Failures {
		causes[i] = failure.Err
	}
	return causes
}

// Is makes an insert that stored some rows match [ErrOutcomeUnknown].
func (e *PartialInsertError) Is(target error) bool {
	return target == ErrOutcomeUnknown && e.storedCount() > 0
}
