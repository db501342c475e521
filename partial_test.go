package chnative

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestPartialInsertErrorSortsRowsByOutcome(t *testing.T) {
	refused := ShardFailure{Shard: 1, Rows: []int{0, 3}, Err: io.ErrClosedPipe}
	cut := ShardFailure{Shard: 2, Rows: []int{1}, Err: ErrOutcomeUnknown}
	for _, c := range []struct {
		err     PartialInsertError
		want    string // stored, not stored, unknown
		unknown bool
	}{
		{PartialInsertError{5, []ShardFailure{refused, cut}}, "[2 4] [0 3] [1]", true},
		{PartialInsertError{4, []ShardFailure{refused}}, "[1 2] [0 3] []", true},
		{PartialInsertError{2, []ShardFailure{{Rows: []int{0, 1}, Err: io.ErrClosedPipe}}}, "[] [0 1] []", false},
	} {
		if got := fmt.Sprint(c.err.Stored(), c.err.NotStored(), c.err.Unknown()); got != c.want {
			t.Errorf("%v: got %s, want %s", &c.err, got, c.want)
		}
		if errors.Is(&c.err, ErrOutcomeUnknown) != c.unknown || !errors.Is(&c.err, io.ErrClosedPipe) {
			t.Errorf("%v matches the wrong errors", &c.err)
		}
	}
}
