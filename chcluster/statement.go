package chcluster

import (
	"context"
	"errors"
	"io"
	"iter"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// Blocks is [chnative.Client.Blocks] on a healthy node that is not lagging. A read
// that fails before its first row, for a reason that may pass, runs again on another.
func (c *Cluster) Blocks(ctx context.Context, sql string, args ...any) iter.Seq2[*native.Block, error] {
	var used atomic.Bool
	return func(yield func(*native.Block, error) bool) {
		if used.Swap(true) {
			yield(nil, errors.New("the result of a query can be ranged over only once"))
			return
		}
		r := read{yield: yield}
		if err := c.read(ctx, &r, sql, args); err != nil && !r.stopped {
			yield(nil, err)
		}
	}
}

func (c *Cluster) read(ctx context.Context, r *read, sql string, args []any) error {
	if err := c.begin(); err != nil {
		return err
	}
	defer c.end()
	args = inForeground(sql, args)
	query := func(a *attempt, client *chnative.Client) error {
		return r.pass(a, client.Blocks(a.ctx, sql, args...))
	}
	if !isRepeatable(ctx, args) {
		return c.forReading(c.entries())[0].run(ctx, nil, query)
	}
	var again, lostShard bool
	retry := func(err error) bool {
		again = !r.hasRows && mayReadAgain(err)
		lostShard = lostShard || isLostShard(err)
		return again
	}
	for round := 1; ; round++ {
		again = false
		lostShard = false
		err := tryEach(ctx, c.forReading(c.entries()), retry, query)
		if err == nil || ctx.Err() != nil || !again || !lostShard || round == maxReadRounds {
			return err
		}
	}
}

// maxReadRounds is how often a read tries each node. One that lost its connection
// to a shard is well itself, and takes the shard's other replica next time.
const maxReadRounds = 3

// A read passes on the blocks of a query, whichever attempt they come from.
type read struct {
	yield func(*native.Block, error) bool
	// header is the first block, once that has been yielded.
	header  *native.Block
	hasRows bool
	stopped bool
}

func (r *read) pass(a *attempt, blocks iter.Seq2[*native.Block, error]) error {
	first := true
	for block, err := range blocks {
		if err != nil {
			return err
		}
		isRepeat := first && r.header != nil
		first = false
		if isRepeat && !sameColumns(block, r.header) {
			return errors.New("the query's node failed, and the next gives other columns")
		}
		if block.Rows() > 0 && !r.hasRows {
			if !a.commit() && a.ctx.Err() != nil {
				return a.ctx.Err()
			}
			r.hasRows = true
		}
		if r.header == nil {
			r.header = block.Header()
		}
		if isRepeat && block.Rows() == 0 {
			continue
		}
		if !r.yield(block, nil) {
			r.stopped = true
			break
		}
	}
	return nil
}

func sameColumns(a, b *native.Block) bool {
	return slices.EqualFunc(a.Fields, b.Fields, func(a, b native.Field) bool {
		return a.Name == b.Name && a.Column.Type().String() == b.Column.Type().String()
	})
}

// lostShardCodes are how a server reports that its own connection to a shard broke.
var lostShardCodes = []proto.Code{codeUnexpectedEndOfFile, codeReadAfterEOF, proto.CodeNetworkError, codePocoException}

func isLostShard(err error) bool {
	server, ok := errors.AsType[*chnative.ServerError](err)
	return ok && slices.Contains(lostShardCodes, server.Code) && !errors.Is(err, chnative.ErrOutcomeUnknown)
}

// mayReadAgain reports whether another node may do better. A query that ran out of memory would only do so again.
func mayReadAgain(err error) bool {
	return isLostShard(err) || chnative.SafeToRetry(err) && !errors.Is(err, proto.CodeMemoryLimitExceeded)
}

// isRepeatable reports whether a second attempt would get the same arguments: none is a stream.
func isRepeatable(ctx context.Context, args []any) bool {
	var options []chnative.Option
	for _, arg := range args {
		switch arg := arg.(type) {
		case chnative.Option:
			options = append(options, arg)
		case io.Reader:
			return false
		default:
			if reflect.ValueOf(arg).Kind() == reflect.Func {
				return false
			}
		}
	}
	resolved, err := chnative.ResolveOptions(ctx, options...)
	return err == nil && !resolved.HasExternalTables
}

// foreground makes a Distributed table wait for its shards. Newer servers also call it distributed_foreground_insert.
var foreground = chnative.Settings{"insert_distributed_sync": 1}

// inForeground adds that setting to the arguments of an INSERT.
func inForeground(sql string, args []any) []any {
	if !isInsert(sql) {
		return args
	}
	return append([]any{foreground}, args...)
}

// Exec is [chnative.Client.Exec] on one healthy node, so DDL needs ON CLUSTER. An INSERT
// with its values in the statement goes through its Distributed table, in the foreground.
func (c *Cluster) Exec(ctx context.Context, sql string, args ...any) error {
	if err := c.begin(); err != nil {
		return err
	}
	defer c.end()
	args = inForeground(sql, args)
	nodes := c.forWriting(c.entries())
	if !isRepeatable(ctx, args) {
		nodes = nodes[:1]
	}
	return tryEach(ctx, nodes, chnative.SafeToRetry, func(a *attempt, client *chnative.Client) error {
		return client.Exec(a.ctx, sql, args...)
	})
}

// Describe is [chnative.Client.Describe] on a healthy node.
func (c *Cluster) Describe(ctx context.Context, table string, options ...chnative.Option) (*chnative.Table, error) {
	if err := c.begin(); err != nil {
		return nil, err
	}
	defer c.end()
	name, _ := parseTableName(table) // the node refuses a bad one
	var described *chnative.Table
	err := c.askAbout(ctx, name, func(a *attempt, client *chnative.Client) (err error) {
		described, err = client.Describe(a.ctx, table, options...)
		return err
	})
	return described, err
}

// Ping checks that a node which takes statements answers.
func (c *Cluster) Ping(ctx context.Context) error {
	if err := c.begin(); err != nil {
		return err
	}
	defer c.end()
	return tryEach(ctx, c.forWriting(c.entries()), chnative.SafeToRetry, func(a *attempt, client *chnative.Client) error {
		return client.Ping(a.ctx)
	})
}
