package delivery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/dedup"
	"github.com/chnative/chnative/internal/insert"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// An attempt is one call of Insert. On a cluster, that is an INSERT for each shard.
type attempt struct {
	*job
	began  time.Time
	number int64

	mu     sync.Mutex
	visits map[string]visit // by address
	// revisits counts the INSERTs on a host that had one already.
	revisits int
}

// A visit is an INSERT on one host.
type visit struct {
	report *dedup.Report
	token  string
}

func (j *job) try(ctx context.Context) (*attempt, error) {
	a := &attempt{job: j, began: time.Now(), number: j.sender.attempts.Add(1), visits: map[string]visit{}}
	expect := &insert.Expect{Description: j.Description, OneTrip: j.OneTrip && !j.sender.noOneTrip.Load()}
	hooks := transport.OptionFunc(func(o *transport.Options) {
		o.Hold = func() error { return j.turn.hold(ctx) }
		o.StoredNothing = a.storedNothing
		o.BatchID = j.token
	})
	return a, j.sender.call(ctx, func() error {
		return j.sender.table.Insert(ctx, j.Block, expect, insert.Guard(a.guard), hooks)
	})
}

// guard runs on the connection that is about to carry the INSERT.
func (a *attempt) guard(ctx context.Context, c *transport.Conn, table sqltext.Table) (transport.Settings, error) {
	s := a.sender
	s.logger.Store(c.Logger())
	if c.Pooled() {
		s.allowConcurrent()
	}
	host := dedup.Host{
		Address: c.Address(),
		Major:   c.Server().Major,
		Minor:   c.Server().Minor,
		Query: func(ctx context.Context, sql string) ([][]string, error) {
			return s.table.Query(ctx, c, sql)
		},
	}
	report, err := a.inspect(ctx, host, table)
	if err != nil {
		return nil, err
	}
	if report.Exclusive {
		s.exclusive.Store(true)
	}
	if report.Refusal != nil {
		s.explain(ctx, report.Refusal.Error())
		return nil, report.Refusal
	}
	token, repeat := a.doubt.tokenFor(host.Address, report)
	if !s.config.AtLeastOnce {
		if err := a.checkRepeat(ctx, c, report, repeat); err != nil {
			return nil, err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, again := a.visits[host.Address]; again {
		a.revisits++
	}
	if !repeat {
		// Shards' views may feed one table, and a wrapper may cut the block in
		// two. So no two INSERTs share a token, unless one repeats the other.
		token = fmt.Sprintf("%s-%s-%d", a.token, host.Address, a.revisits)
	}
	a.visits[host.Address] = visit{report, token}
	if report.Token {
		report.Settings[conn.DeduplicationToken] = token
	}
	return report.Settings, nil
}

func (a *attempt) inspect(ctx context.Context, host dedup.Host, table sqltext.Table) (*dedup.Report, error) {
	s := a.sender
	columns := completeColumns(a.Block)
	if a.doubt.lacks(host.Address) || s.config.AtLeastOnce {
		return s.inspector.Inspect(ctx, host, table, columns)
	}
	earlier := dedup.Earlier{Began: a.doubt.began, Interrupted: a.doubt.interrupted}
	if s.config.MaxInFlight > 1 {
		earlier.Others = int(a.number-a.doubt.number) - a.repeats + s.config.MaxInFlight - 1
	}
	return s.inspector.InspectRepeat(ctx, host, table, columns, earlier)
}

// checkRepeat reports what speaks against a repeat, and returns an error if this attempt is one.
func (a *attempt) checkRepeat(ctx context.Context, c *transport.Conn, report *dedup.Report, sameTables bool) error {
	reason, first := report.Reason, a.doubt.lacks(c.Address())
	if reason == "" && !first && !sameTables {
		reason = fmt.Sprintf("the rows would reach other tables on %s than they did on %s: the tables have changed, "+
			"or are not known to be replicas, which takes GRANT SELECT ON system.replicas",
			c.Address(), slices.Sorted(maps.Keys(a.doubt.visits))[0])
	}
	if reason == "" {
		return nil
	}
	if !first && !sameTables {
		return strayError{reason} // which is explained only if no host takes the repeat
	}
	a.sender.explain(ctx, reason)
	if first {
		return nil
	}
	return fmt.Errorf("the insert cannot be repeated: %s", reason)
}

// completeColumns returns the columns in which every row has a value.
func completeColumns(block *native.Block) []string {
	var names []string
	for _, f := range block.Fields {
		if !slices.Contains(f.Missing, 1) {
			names = append(names, f.Name)
		}
	}
	return names
}

func (a *attempt) storedNothing(address string, err *proto.ServerError) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	v, guarded := a.visits[address]
	return guarded && v.report.StoredNothing(err)
}
