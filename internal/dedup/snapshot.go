package dedup

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/proto"
)

// A snapshot is what the system tables said of one table, and of all that it
// feeds. It does not change once it is remembered.
type snapshot struct {
	host  Host // without its Query
	root  sqltext.Table
	local *server
	// hidden is why nothing could be read.
	hidden string
	// names are the tables that local was asked for, with root as it was given.
	names []sqltext.Table
	// shards has an entry for each Distributed table of local.
	shards map[sqltext.Table]*shards
	// extras are the facts about local that need a grant each.
	extras extras

	loaded, checked time.Time
}

// shards is what lies behind a Distributed table.
type shards struct {
	cluster  string
	replicas []replica
	servers  map[string]*server
	extras   extras
	names    []sqltext.Table
	// hidden is why they could not be read, and failure is its cause if that may pass.
	hidden  string
	failure error
}

// load reads a snapshot. The names in old, which may be nil, save round trips.
func load(ctx context.Context, host Host, table sqltext.Table, old *snapshot) (*snapshot, error) {
	now := time.Now()
	s := &snapshot{host: host, root: table, shards: map[sqltext.Table]*shards{}, loaded: now, checked: now}
	s.host.Query = nil
	if old == nil || old.names == nil {
		old = &snapshot{names: []sqltext.Table{table}}
	}
	here := catalog{host: host}
	servers, names, err := here.servers(ctx, old.names)
	if err != nil && !refused(err) {
		return nil, err
	}
	for _, only := range servers {
		s.local = only
	}
	if s.local == nil {
		s.local = assumedServer(host)
		s.hidden = unreadable("system.tables", "SELECT ON system.*", err)
		return s, nil
	}
	s.names = names
	s.root = s.local.resolve(table)
	if !host.hasTokens() {
		return s, nil
	}
	if s.extras, err = here.extras(ctx, servers); err != nil {
		return nil, err
	}
	for name, t := range s.local.tables {
		if t.distributed == nil {
			continue
		}
		if s.shards[name], err = loadShards(ctx, host, t.distributed, old.shards[name]); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func loadShards(ctx context.Context, host Host, d *distributed, old *shards) (*shards, error) {
	s := &shards{cluster: d.cluster, names: []sqltext.Table{d.table}}
	if d.table.Database == "" {
		s.hidden = "it leaves the database to each shard"
		return s, nil
	}
	if old != nil && old.names[0] == d.table {
		s.names = old.names
	}
	there := catalog{host: host, cluster: d.cluster}
	var err error
	if s.replicas, err = there.replicas(ctx); err != nil {
		return s, s.hide(err, "system.clusters", "SELECT ON system.clusters")
	}
	servers, names, err := there.servers(ctx, s.names)
	if err == nil {
		s.servers, s.names = servers, names
		s.extras, err = there.extras(ctx, servers)
	}
	if err != nil {
		return s, s.hide(err, "the system tables of cluster "+d.cluster, "REMOTE ON *.*")
	}
	return s, nil
}

// hide records an error that the server answered with, and returns any other.
func (s *shards) hide(err error, what, grant string) error {
	if _, answered := errors.AsType[*proto.ServerError](err); !answered {
		return err
	}
	s.hidden = unreadable(what, grant, err)
	if conn.Temporary(err) {
		s.failure = err
	}
	return nil
}

// recheck returns a renewed copy of s if the local tables are as they were, and else nil.
func (s *snapshot) recheck(ctx context.Context, host Host) (*snapshot, error) {
	renewed := *s
	renewed.checked = time.Now()
	servers, _, err := catalog{host: host}.servers(ctx, s.names)
	if err != nil && !refused(err) {
		return nil, err
	}
	if !reflect.DeepEqual(servers[s.local.id], s.local) {
		return nil, nil
	}
	return &renewed, nil
}

// lifetime is short if the snapshot lacks what may soon be there.
func (s *snapshot) lifetime() time.Duration {
	if s.unreachable() != nil || s.hidden == "" && s.local.tables[s.root] == nil {
		return trustFor
	}
	return reloadAfter
}

// unreachable returns the error of a cluster that did not answer.
func (s *snapshot) unreachable() error {
	for _, behind := range s.shards {
		if behind.failure != nil {
			return behind.failure
		}
	}
	return nil
}

// keepUnreachableShards fills in what old knew of clusters that did not answer.
// That is when an INSERT is most likely to need a repeat, and so its token.
func (s *snapshot) keepUnreachableShards(old *snapshot) {
	if old == nil {
		return
	}
	for name, behind := range s.shards {
		known := old.shards[name]
		if behind.failure != nil && known != nil && reflect.DeepEqual(old.local.tables[name], s.local.tables[name]) {
			s.shards[name] = known
		}
	}
}

// forwardsFromView reports whether a view feeds a Distributed table. One more
// view like it would make a token lose rows.
func (s *snapshot) forwardsFromView() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.shards)), func(name sqltext.Table) bool {
		return name != s.root
	})
}
