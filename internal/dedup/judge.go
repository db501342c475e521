package dedup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/sqltext"
)

// These bound the paths through views, which can double at each step, or go in a circle.
const (
	maxVisits = 20_000
	maxDepth  = 32
)

// A walk follows an INSERT's rows through a snapshot.
type walk struct {
	*snapshot
	visits int
	// reason is the first that was found against a repeat.
	reason string
	// tokenUnsafe says that a token might reach a table twice, with different
	// rows. The table would drop the second lot.
	tokenUnsafe bool
	// What the rows meet on their way.
	deduplicating, distributed, views, async, exclusive bool

	// arrivals has, for each table that deduplicates, the INSERT that reaches it.
	arrivals map[string]string
	windows  []window
}

// A place is a server, as one INSERT sees it. A Distributed table starts a new
// INSERT on each shard, with the same token.
type place struct {
	*server
	extras  extras
	cluster string // empty on the host itself
	// stores gets the identity of each table that deduplicates, once for each path to it.
	stores *[]string
	// depth counts the tables that the rows have passed, and viaView says that one was a view.
	depth   int
	viaView bool
}

func judge(s *snapshot, columns []string) *Report {
	w := &walk{snapshot: s, arrivals: map[string]string{}}
	if !s.host.hasTokens() {
		w.unknown("ClickHouse %d.%d has no deduplication tokens, which came with 22.2, so %s cannot tell a repeat from an equal batch",
			s.host.Major, s.host.Minor, dotted(s.root))
	}
	if s.hidden != "" {
		w.unknown("%s", s.hidden)
	}
	here := place{server: s.local, extras: s.extras, stores: new([]string)}
	identity := w.visit(here, s.root, newFlow(columns))
	w.arrive(*here.stores, "the INSERT itself")

	r := &Report{Identity: identity, Exclusive: w.exclusive, snapshot: s}
	w.chooseSettings(r)
	r.Reason = w.reason
	r.windows = w.windows
	if r.Reason == "" {
		r.Reason = r.checkCapacity(1)
	}
	return r
}

func (w *walk) noRepeat(format string, args ...any) {
	if w.reason == "" {
		w.reason = fmt.Sprintf(format, args...)
	}
}

// unknown rules out the token too.
func (w *walk) unknown(format string, args ...any) {
	w.noRepeat(format, args...)
	w.tokenUnsafe = true
}

// visit follows rows into a table, and returns the identity of all that they reach from there.
func (w *walk) visit(p place, name sqltext.Table, rows flow) string {
	if !w.enter(&p) {
		return ""
	}
	t := p.tables[name]
	switch {
	case t == nil && p.cluster != "":
		w.unknown("%s is missing on a server of cluster %s, or hidden from the cluster's user", dotted(name), p.cluster)
		return ""
	case t == nil:
		w.unknown("%s is missing, or hidden from the user without GRANT SHOW TABLES ON %[1]s", dotted(name))
		return ""
	}
	var identity string
	rows = rows.withDefaults(t)
	switch {
	case t.view != nil: // an INSERT into a view goes to its target
		identity = w.visit(p, t.view.target, rows)
	case t.distributed != nil:
		identity = w.visitShards(p, t, rows)
	case t.mergeTree():
		identity = w.visitMergeTree(p, t, rows)
	case t.engine == "Null":
	case slices.Contains(plainEngines, t.engine):
		w.exclusive = w.exclusive || strings.HasSuffix(t.engine, "Log")
		w.noRepeat("%s is a %s table, which does not deduplicate", dotted(name), t.engine)
	default:
		w.exclusive = true
		w.unknown("%s is a %s table, which may pass its rows on and is not known to deduplicate", dotted(name), t.engine)
	}
	return identity + w.visitViews(p, t, rows)
}

// enter counts a step, and reports whether it may be taken.
func (w *walk) enter(p *place) bool {
	w.visits++
	p.depth++
	if w.visits > maxVisits || p.depth > maxDepth {
		w.unknown("the views of %s have too many paths to follow", dotted(w.root))
		return false
	}
	return true
}

// plainEngines keep their rows, and every repeat of them.
var plainEngines = []string{"Memory", "Log", "TinyLog", "StripeLog", "Set", "Join"}

func (w *walk) visitViews(p place, source *table, rows flow) string {
	if len(source.views) == 0 || !w.enter(&p) {
		return ""
	}
	var identity strings.Builder
	p.viaView = true
	for _, name := range source.views {
		w.views = true
		t := p.tables[name]
		switch {
		case t == nil:
			w.visit(p, name, rows) // which says what is missing
		case t.view == nil:
			w.unknown("%s feeds %s, a %s whose target is not known", dotted(source.name), dotted(name), t.engine)
		default:
			output := rows.through(t.view.query)
			// The server makes the view's token from its UUID, or else its name.
			fmt.Fprintf(&identity, " view(%s %q %s)", cmp.Or(t.uuid, dotted(name)), t.view.query, w.visit(p, t.view.target, output))
			identity.WriteString(w.visitViews(p, t, output))
		}
	}
	return identity.String()
}

func (w *walk) visitMergeTree(p place, t *table, rows flow) string {
	name := dotted(t.name)
	identity := w.identify(p, t)
	sizeSetting, defaults := plainWindow, plainDefaults
	if t.replicated() {
		sizeSetting, defaults = replicatedWindow, replicatedDefaults
	}
	value := func(setting string) string {
		return cmp.Or(t.settings[setting], p.extras.values[[3]string{p.id, defaults, setting}])
	}
	async := isOn(value(asyncInsert)) && !p.viaView
	w.async = w.async || async

	win := window{server: p.id, cluster: p.cluster, table: t.name, size: number(value(sizeSetting)), parts: 1, local: !t.replicated()}
	unseen := value(sizeSetting) == ""
	if t.replicated() {
		win.seconds = number(value(windowSeconds))
		unseen = unseen || value(windowSeconds) == ""
	}
	switch {
	case unseen:
		w.noRepeat("%s does not set its own deduplication window, and %s", name, cmp.Or(p.extras.hidden[defaults], "the server shows no default"))
	case win.size == 0:
		w.noRepeat("%s does not deduplicate: its %s is 0", name, sizeSetting)
		return identity
	case t.replicated() && win.seconds == 0:
		w.noRepeat("%s does not deduplicate: its %s is 0", name, windowSeconds)
	}
	w.deduplicating = true
	*p.stores = append(*p.stores, identity)

	if reason := w.settingsAgainstRepeat(p, t, async); reason != "" {
		w.noRepeat("%s", reason)
	}
	if t.partitionKey != "" {
		win.parts = p.maxPartitions()
		if rows.keyVaries(t, t.partitionKey) {
			w.noRepeat("the partition key of %s, %s, depends on a value that the server may compute differently for a repeat", name, t.partitionKey)
		}
	}
	w.addWindow(win)
	return identity
}

// identify returns the same text for the tables that share their record of inserted blocks.
func (w *walk) identify(p place, t *table) string {
	if path := p.extras.values[[3]string{p.id, keeperPaths, dotted(t.name)}]; path != "" {
		return fmt.Sprintf("replicated(%q)", path)
	}
	if t.shared() && t.uuid != "" {
		return fmt.Sprintf("shared(%s)", t.uuid)
	}
	address := ""
	if p.cluster == "" && strings.HasSuffix(p.id, zeroUUID) {
		// Without a UUID, two servers can look alike from within.
		address = w.host.Address
	}
	return fmt.Sprintf("table(%s %s %s %q)", address, p.id, t.uuid, t.path)
}

func (w *walk) visitShards(p place, t *table, rows flow) string {
	w.distributed = true
	name, d := dotted(t.name), t.distributed
	behind := w.shards[t.name]
	switch {
	case p.cluster != "" || behind == nil:
		w.unknown("%s is a Distributed table behind another, whose shards are not followed", name)
		return ""
	case behind.hidden != "":
		w.visitUnseenShards(p, t, rows, behind.hidden)
		return ""
	case len(behind.servers) != len(behind.replicas):
		w.unknown("cluster %s, behind %s, lists %d replicas, but %d different servers answer", d.cluster, name, len(behind.replicas), len(behind.servers))
		return ""
	}
	insert := fmt.Sprintf("INSERT %d, by %s", w.visits, name)
	identities := map[string]bool{}
	storing := false
	for _, id := range slices.Sorted(maps.Keys(behind.servers)) {
		there := place{server: behind.servers[id], extras: behind.extras, cluster: d.cluster, stores: new([]string)}
		identity := w.visit(there, d.table, rows)
		identities[identity] = true
		storing = storing || len(*there.stores) > 0
		w.arrive(*there.stores, insert+identity)
	}

	weights := map[string]string{}
	fanout := true
	for _, r := range behind.replicas {
		if _, several := weights[r.shard]; several {
			fanout = fanout && r.fanout
		}
		weights[r.shard] = r.weight
	}
	switch {
	case !storing:
	case len(identities) < len(weights):
		w.unknown("two shards behind %s write to the same table", name)
	case len(identities) > len(weights) && !(fanout && len(identities) == len(behind.replicas)):
		w.noRepeat("%s may send a repeat to another replica, and the replicas of %s are not known to be one Replicated table%s",
			name, dotted(d.table), because(behind.extras.hidden[keeperPaths]))
	case len(weights) > 1 && (d.shardingKey == "" || rows.keyVaries(t, d.shardingKey)):
		w.noRepeat("the sharding key of %s, %s, may send a repeat to other shards", name, cmp.Or(d.shardingKey, "which is absent"))
	}
	return fmt.Sprintf("shards(%q %v %s)", d.shardingKey, weights, slices.Sorted(maps.Keys(identities)))
}

// visitUnseenShards rules out a repeat, and mostly the token. But a cluster
// without internal_replication sends the rows to each replica of a Replicated
// table, which doubles them if deduplication is off. So where the host's own
// copy of the shards' table is Replicated, that stands in for theirs.
func (w *walk) visitUnseenShards(p place, t *table, rows flow, why string) {
	w.noRepeat("the shards behind %s are not known: %s", dotted(t.name), why)
	local := p.tables[t.distributed.table]
	if local == nil || !local.replicated() {
		w.tokenUnsafe = true
		return
	}
	insert := fmt.Sprintf("INSERT %d, by %s", w.visits, dotted(t.name))
	p.stores = new([]string)
	w.visit(p, local.name, rows)
	w.arrive(*p.stores, insert)
}

// arrive records the tables that an INSERT reaches. The server tells apart the
// paths of one INSERT since 24.8, but never two INSERTs with the same token.
func (w *walk) arrive(stores []string, insert string) {
	for i, identity := range stores {
		earlier, seen := w.arrivals[identity]
		if seen && earlier != insert || !w.host.atLeast(24, 8) && slices.Contains(stores[:i], identity) {
			// This is the more telling reason, so it replaces any other.
			w.reason = fmt.Sprintf("the rows of %s reach one table along two paths, which would take each other for repeats", dotted(w.root))
			w.tokenUnsafe = true
		}
		w.arrivals[identity] = insert
	}
}

func because(cause string) string {
	if cause == "" {
		return ""
	}
	return ": " + cause
}
