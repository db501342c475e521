package chnative

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/chnative/chnative/internal/statement"
	"github.com/chnative/chnative/native"
)

var (
	// errEnough stops eachBlock without an error.
	errEnough = errors.New("enough rows")

	errRanTwice      = errors.New("a query's sequence can be ranged over only once")
	errSessionOnPool = errors.New("SET, USE and temporary tables would affect other users of the pool: " +
		"run them on a connection from Client.Acquire, or pass Settings with each query")
)

func blocks(ctx context.Context, q leaser, sql string, args []any) iter.Seq2[*native.Block, error] {
	var ran atomic.Bool
	return func(yield func(*native.Block, error) bool) {
		err := errRanTwice
		more := true
		if !ran.Swap(true) {
			enough := enoughFlag(ctx)
			err = eachBlock(ctx, q, sql, args, func(b *native.Block) error {
				more = yield(b, nil)
				if !more || enough != nil && enough.Load() {
					return errEnough
				}
				return nil
			})
		}
		if err != nil && more {
			yield(nil, err)
		}
	}
}

// eachBlock runs a statement, and passes its result to use until that returns an error.
func eachBlock(ctx context.Context, q leaser, sql string, args []any, use func(*native.Block) error) error {
	values, options, err := statement.Split(ctx, args)
	if err != nil {
		return err
	}
	l, err := q.lease(ctx)
	if err != nil {
		return err
	}
	defer l.release()
	s := statement.Parse(sql)
	if s.Effect.ChangesSession() && l.pool != nil {
		return errSessionOnPool
	}
	result, _, err := s.Query(ctx, l.Conn, values, options)
	if result == nil {
		return err
	}
	defer result.Close() //nolint:errcheck // by then there is an error, or a panic, to report
	for {
		block, err := result.Next()
		if block == nil {
			return err
		}
		if err := use(block); err == errEnough { //nolint:errorlint // never wrapped
			return result.Close()
		} else if err != nil {
			return err
		}
	}
}

func exec(ctx context.Context, q leaser, sql string, args []any) error {
	return eachBlock(ctx, q, sql, args, func(*native.Block) error { return nil })
}

func ping(ctx context.Context, q leaser) error {
	l, err := q.lease(ctx)
	if err != nil {
		return err
	}
	defer l.release()
	return l.Ping(ctx)
}
