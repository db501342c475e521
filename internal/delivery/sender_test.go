package delivery

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chnative/chnative/internal/insert"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A scriptedTable has one column, in which each row holds its position in the batch.
type scriptedTable struct {
	Table
	answer   func(call int, rows []uint32) error
	calls    int
	stored   []uint32
	describe []error
}

func (s *scriptedTable) Insert(_ context.Context, block *native.Block, _ *insert.Expect, _ ...transport.Option) error {
	rows, err := native.Values[uint32](block, "n")
	if err == nil {
		s.calls++
		err = s.answer(s.calls, rows)
	}
	if err == nil {
		s.stored = append(s.stored, rows...)
	}
	return err
}

func (s *scriptedTable) Describe(context.Context) (*insert.Description, error) {
	err := s.describe[0]
	s.describe = s.describe[1:]
	return nil, err
}

func (*scriptedTable) Shards(error) []Failure { return nil }

// deliver sends n rows. Without groups, they came one by one.
func deliver(t *testing.T, table *scriptedTable, config Config, n int, groups ...int) (failed []int, err error) {
	columnType, _ := native.ParseType("UInt32")
	column := native.NewColumn(columnType).(*native.FixedColumn)
	for i := range n {
		column.Data = append(column.Data, byte(i), byte(i>>8), byte(i>>16), 0)
	}
	batch := &Batch{Groups: append([]int{0}, groups...), Loose: func(int) bool { return groups == nil }}
	batch.Block = &native.Block{Fields: []native.Field{{Name: "n", Column: column}}}
	for _, f := range NewSender(table, config).Deliver(t.Context(), batch, NewTurn(nil, nil)) {
		failed = append(failed, f.Rows...)
		err = f.Err
	}
	return failed, err
}

func TestWhatIsRetried(t *testing.T) {
	lost := transport.OutcomeUnknown(io.ErrUnexpectedEOF)
	for name, c := range map[string]struct {
		first       error
		atLeastOnce bool
		retried     bool
	}{
		"no connection":      {first: io.ErrUnexpectedEOF, retried: true},
		"too many parts":     {first: &proto.ServerError{Code: 252}, retried: true},
		"connection limit":   {first: &proto.ServerError{Code: 749}, retried: true},
		"read-only":          {first: &proto.ServerError{Code: 242}, retried: true},
		"a broken stream":    {first: &proto.ServerError{Code: 33}, retried: true},
		"no such table":      {first: &proto.ServerError{Code: 60}},
		"lost, table unseen": {first: lost},
		"lost, at least one": {first: lost, atLeastOnce: true, retried: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			table := &scriptedTable{answer: func(call int, _ []uint32) error {
				if call > 1 {
					return nil
				}
				time.Sleep(143 * time.Second) // longer than RetryFor, as a replica without Keeper takes
				return c.first
			}}
			failed, err := deliver(t, table, Config{RetryFor: time.Minute, AtLeastOnce: c.atLeastOnce}, 2)
			if (failed == nil) != c.retried || !c.retried && !errors.Is(err, c.first) {
				t.Errorf("%s: rows %v failed with %v", name, failed, err)
			}
		})
	}
}

func TestADoubtOutlastsLaterRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := &scriptedTable{answer: func(call int, _ []uint32) error {
			if call == 1 {
				return transport.OutcomeUnknown(io.ErrUnexpectedEOF)
			}
			return &proto.ServerError{Code: 252}
		}}
		began := time.Now()
		_, err := deliver(t, table, Config{RetryFor: time.Minute, AtLeastOnce: true}, 2)
		if took := time.Since(began); !errors.Is(err, transport.ErrOutcomeUnknown) || took < time.Minute || took > time.Minute+maxPause {
			t.Errorf("after %v: %v", took, err)
		}
	})
}

func TestRefusedRowsAreFound(t *testing.T) {
	refusing := func(bad func(uint32) bool) *scriptedTable {
		return &scriptedTable{answer: func(_ int, rows []uint32) error {
			if slices.ContainsFunc(rows, bad) {
				return &proto.ServerError{Code: 469}
			}
			return nil
		}}
	}
	table := refusing(func(n uint32) bool { return n == 3 })
	if failed, _ := deliver(t, table, Config{}, 8, 2, 5, 6, 8); !slices.Equal(failed, []int{2, 3, 4}) || !reflect.DeepEqual(table.stored, []uint32{0, 1, 5, 6, 7}) {
		t.Errorf("%v failed, and %v are stored", failed, table.stored)
	}
	table = refusing(func(n uint32) bool { return n%15_000 == 1 })
	if failed, _ := deliver(t, table, Config{}, 100_000); len(failed) != 7 || !slices.IsSorted(table.stored) {
		t.Errorf("%d rows failed", len(failed))
	}
	table = refusing(func(uint32) bool { return true })
	if failed, _ := deliver(t, table, Config{}, 100_000); len(failed) != 100_000 || table.calls > 2*maxLooseCuts+1 {
		t.Errorf("%d rows failed in %d inserts", len(failed), table.calls)
	}
}

func TestStartWaitsOnlyForABusyServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := &scriptedTable{describe: []error{&proto.ServerError{Code: 749}, &proto.ServerError{Code: 202}, nil, io.ErrUnexpectedEOF}}
		sender := NewSender(table, Config{RetryFor: time.Minute})
		for _, want := range []error{nil, io.ErrUnexpectedEOF} {
			if _, err := sender.Start(t.Context()); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	})
}
