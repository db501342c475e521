// Package dedup works out what becomes of an INSERT: every table that its rows
// reach, through materialized views and shards, and whether each of them would
// drop a repeat. From that follow the settings under which no row is lost.
//
// It reads the system tables into a snapshot, and judges the snapshot without
// further queries. Whatever it cannot see counts against repeating.
package dedup

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/proto"
)

// A Host is the server that an INSERT is about to go to.
type Host struct {
	Address      string
	Major, Minor int
	// Query runs a SELECT of one Array(String) column, with the INSERT's settings.
	Query func(ctx context.Context, sql string) ([][]string, error)
}

func (h Host) atLeast(major, minor int) bool {
	return h.Major > major || h.Major == major && h.Minor >= minor
}

// hasTokens reports whether the server knows insert_deduplication_token.
func (h Host) hasTokens() bool { return h.atLeast(22, 2) }

// A Report says how to send an INSERT, and whether it may be repeated.
type Report struct {
	// Settings make the server's acknowledgement mean that the rows are in their
	// final tables. Unless Token is set, they also switch deduplication off.
	Settings map[string]any
	// Token says that the INSERT needs a deduplication token of its own.
	Token bool
	// Refusal, if not nil, is why no INSERT should be sent at all.
	Refusal error
	// Exclusive says that a table may admit one INSERT at a time, from its start on.
	Exclusive bool

	// Reason names the table or the grant that rules out a repeat. It is empty
	// if every table would drop one.
	Reason string
	// Identity is equal for two reports if their INSERTs reach the same tables,
	// or replicas of them, in the same way.
	Identity string

	snapshot *snapshot
	windows  []window
}

const (
	// trustFor is how long a token is sent without a look for new views.
	trustFor = 3 * time.Second
	// reloadAfter is how long the rest of a snapshot is used for first attempts.
	reloadAfter = time.Minute
)

// An Inspector remembers a snapshot for each host and table. The zero value is
// ready, and it is safe for concurrent use.
type Inspector struct {
	mu        sync.Mutex
	snapshots map[snapshotKey]*snapshot
}

type snapshotKey struct {
	address string
	table   sqltext.Table
}

// Inspect reports on an INSERT that gives every row a value for these columns.
// It asks the server only if what it remembers is too old.
func (i *Inspector) Inspect(ctx context.Context, host Host, table sqltext.Table, columns []string) (*Report, error) {
	key := snapshotKey{host.Address, table}
	old := i.remembered(key)
	if old != nil && time.Since(old.loaded) < old.lifetime() {
		// Without a token, a view that is not yet known can lose nothing.
		report := judge(old, columns)
		if !report.Token || time.Since(old.checked) < trustFor && !old.forwardsFromView() {
			return report, nil
		}
		unchanged, err := old.recheck(ctx, host)
		if err != nil {
			return nil, err
		}
		if unchanged != nil {
			i.remember(key, unchanged)
			return report, nil
		}
	}
	fresh, err := load(ctx, host, table, old)
	if err != nil {
		return nil, err
	}
	fresh.keepUnreachableShards(old)
	i.remember(key, fresh)
	return judge(fresh, columns), nil
}

// InspectRepeat is Inspect for the repeat of an earlier INSERT. It always asks the server.
func (i *Inspector) InspectRepeat(ctx context.Context, host Host, table sqltext.Table, columns []string, earlier Earlier) (*Report, error) {
	key := snapshotKey{host.Address, table}
	fresh, err := load(ctx, host, table, i.remembered(key))
	if err != nil {
		return nil, err
	}
	if err := fresh.unreachable(); err != nil {
		return nil, err
	}
	i.remember(key, fresh)
	report := judge(fresh, columns)
	if report.Reason == "" {
		report.Reason, err = report.checkWindows(ctx, host, earlier)
	}
	if report.Reason == "" && err == nil {
		report.Reason, err = report.checkRestarts(ctx, host, earlier)
	}
	return report, err
}

// Forget makes the next Inspect ask the server.
func (i *Inspector) Forget() {
	i.mu.Lock()
	defer i.mu.Unlock()
	for key, s := range i.snapshots {
		expired := *s
		expired.loaded = time.Time{}
		i.snapshots[key] = &expired
	}
}

func (i *Inspector) remembered(key snapshotKey) *snapshot {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.snapshots[key]
}

func (i *Inspector) remember(key snapshotKey, s *snapshot) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.snapshots == nil {
		i.snapshots = map[snapshotKey]*snapshot{}
	}
	i.snapshots[key] = s
}

// refused reports whether the server answered with an error that will not pass.
func refused(err error) bool {
	_, answered := errors.AsType[*proto.ServerError](err)
	return answered && !conn.Temporary(err)
}

// unreadable words why a system table could not be read.
func unreadable(what, grant string, err error) string {
	if errors.Is(err, proto.CodeAccessDenied) {
		return fmt.Sprintf("the user may not read %s, which takes GRANT %s", what, grant)
	}
	if server, ok := errors.AsType[*proto.ServerError](err); ok {
		return fmt.Sprintf("reading %s fails with error %d", what, int(server.Code))
	}
	return fmt.Sprintf("reading %s fails: %v", what, err)
}
