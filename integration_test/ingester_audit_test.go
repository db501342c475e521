package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
)

// A layout is a table for an ingester, and all that lies behind it.
type layout struct {
	name string
	// tables are names and engines, with the table t among them. Each has the columns of an entry.
	tables []string
	// views are sources and targets.
	views []string
	// more are statements for what does not fit those.
	more []string
	// stores give the ids in each place that the rows reach.
	stores []string
	// crowded is a table that can be made to have too many parts.
	crowded string
	user    string
	// reason is part of why an insert is not repeated. Without one, only a kill may bring rows back.
	reason string
}

type entry struct {
	ID uint64
	V  string
}

const (
	windowed     = "MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000"
	unwindowed   = "MergeTree ORDER BY id"
	spreadByID   = "Distributed(weighted, {db}, part, id)"
	keeperEngine = "ReplicatedMergeTree('/{db}/{shard}', '{replica}') ORDER BY id"
)

var layouts = []layout{
	{name: "plain", tables: []string{"t", unwindowed}, stores: []string{"t"}, crowded: "t", reason: "t does not deduplicate"},
	{name: "deduplicating", tables: []string{"t", windowed}, stores: []string{"t"}, crowded: "t"},
	{name: "partitioned", tables: []string{"t", "MergeTree PARTITION BY id % 3 ORDER BY id SETTINGS non_replicated_deduplication_window = 10000"}, stores: []string{"t"}, crowded: "t"},
	{
		name: "insert_only", tables: []string{"t", windowed, "u", windowed},
		more:   []string{"CREATE MATERIALIZED VIEW open TO u SQL SECURITY NONE AS SELECT * FROM t"},
		stores: []string{"t", "u"}, crowded: "u", user: "writer",
	},
	{name: "insert_only_plain", tables: []string{"t", unwindowed}, stores: []string{"t"}, crowded: "t", user: "writer", reason: "system.merge_tree_settings"},
	{name: "insert_only_shards", tables: []string{"part", windowed, "t", spreadByID}, stores: []string{"t"}, crowded: "part", user: "writer", reason: "system.clusters"},
	{
		name: "chain", tables: []string{"t", windowed, "nothing", "Null", "u", windowed}, views: []string{"t", "nothing", "nothing", "u"},
		more: []string{
			"CREATE MATERIALIZED VIEW inside ENGINE = " + windowed + " AS SELECT id FROM u",
			"CREATE TABLE sums (id UInt64, n UInt8) ENGINE = Summing" + windowed,
			"CREATE MATERIALIZED VIEW summing TO sums AS SELECT id, count() AS n FROM t GROUP BY id",
		},
		stores: []string{"t", "u", "inside", "sums ARRAY JOIN range(n) AS i"}, crowded: "u",
	},
	{
		name: "chain_to_plain", tables: []string{"t", windowed, "u", windowed, "w", unwindowed}, views: []string{"t", "u", "u", "w"},
		stores: []string{"t", "u", "w"}, crowded: "u", reason: "w does not deduplicate",
	},
	{name: "view_to_log", tables: []string{"t", windowed, "u", "Log"}, views: []string{"t", "u"}, stores: []string{"t", "u"}, crowded: "t", reason: "u is a Log table"},
	{name: "null", tables: []string{"t", "Null", "u", windowed, "w", windowed}, views: []string{"t", "u", "t", "w"}, stores: []string{"u", "w"}, crowded: "w"},
	{
		name: "view_to_shards", tables: []string{"t", "Null", "u", windowed, "part", windowed, "whole", spreadByID}, views: []string{"t", "u", "t", "whole"},
		stores: []string{"u", "whole"}, crowded: "part",
	},
	{
		name: "two_views_to_shards", tables: []string{"t", "Null", "part", windowed, "whole", spreadByID},
		more: []string{
			"CREATE MATERIALIZED VIEW even TO whole AS SELECT * FROM t WHERE id % 2 = 0",
			"CREATE MATERIALIZED VIEW odd TO whole AS SELECT * FROM t WHERE id % 2 = 1",
		},
		stores: []string{"whole"}, crowded: "part", reason: "two paths",
	},
	{
		name: "shards", tables: []string{"part", windowed, "u", windowed, "t", spreadByID}, views: []string{"part", "u"},
		stores: []string{"t", "cluster(weighted, {db}.u)"}, crowded: "u",
	},
	{name: "plain_shards", tables: []string{"part", unwindowed, "t", spreadByID}, stores: []string{"t"}, crowded: "part", reason: "part does not deduplicate"},
	{name: "random_shards", tables: []string{"part", windowed, "t", "Distributed(weighted, {db}, part, rand())"}, stores: []string{"t"}, crowded: "part", reason: "sharding key"},
}

var replicatedLayouts = []layout{
	{name: "replicated", tables: []string{"t", "ReplicatedMergeTree('/{db}', '{replica}') ORDER BY id"}, stores: []string{"t"}, reason: "no deduplication tokens"},
	{
		name: "replicated_shards", tables: []string{"part", keeperEngine, "t", "Distributed(main, {db}, part, id)"},
		stores: []string{"t"}, reason: "no deduplication tokens",
	},
}

// TestIngesterAudit finds each row, in every table that it reaches, exactly once,
// or at most once if it was handed back. CHNATIVE_LONG makes it cut at every
// offset and not at a sample, and repeats the other faults.
func TestIngesterAudit(t *testing.T) {
	t.Parallel()
	t.Run("26.7", func(t *testing.T) {
		t.Parallel()
		runAudits(t, chtest.ClusterConfig{}, layouts)
	})
	t.Run("replicated", func(t *testing.T) {
		t.Parallel()
		runAudits(t, chtest.ClusterConfig{Replicated: true}, replicatedLayouts)
	})
}

func runAudits(t *testing.T, config chtest.ClusterConfig, layouts []layout) {
	cluster := chtest.NewCluster(t, config)
	var audits []*audit
	for _, l := range layouts {
		audits = append(audits, newAudit(t, cluster, config.Replicated, l))
	}
	each := func(fault string, run func(*audit)) {
		var group sync.WaitGroup
		for _, a := range audits {
			group.Go(func() {
				t.Run(fault+"/"+a.name, func(t *testing.T) {
					defer func(parent *testing.T) { a.T = parent }(a.T)
					a.T = t
					run(a)
					a.verify()
				})
			})
		}
		group.Wait()
	}
	each("lost replies", (*audit).loseReplies)
	each("cuts", (*audit).cutEverywhere)
	if config.Replicated {
		during(audits, func() { cutFromKeeper(cluster.Nodes[0], audits) })
		each("no Keeper", func(*audit) {})
	} else {
		each("server errors", (*audit).passingErrors)
	}
	during(audits, func() { killNodes(t, cluster, audits) })
	each("kills", (*audit).close)
}

// An audit is an ingester, and an account of the rows that it was given.
type audit struct {
	*env
	layout
	cluster    *chtest.Cluster
	replicated bool
	saboteur   *saboteur
	in         *chnative.Ingester[entry]
	faults     int
	// killed says that even a table which deduplicates may have had rows handed back.
	killed bool

	mu sync.Mutex
	// errs has, for each id, the error that it came back with.
	errs []error
}

func newAudit(t *testing.T, cluster *chtest.Cluster, replicated bool, l layout) *audit {
	a := &audit{layout: l, cluster: cluster, replicated: replicated}
	check(t, cluster.Exec(t.Context(), "CREATE DATABASE "+l.name))
	// Only replicas can stand in for one another.
	hosts := []string{cluster.Nodes[0].Address}
	if replicated {
		hosts = append(hosts, cluster.Nodes[1].Address)
	}
	base := &env{T: t, httpURL: cluster.Nodes[0].HTTP, config: chnative.Config{Hosts: hosts, Database: l.name, User: l.user, Password: l.user}}
	a.env, a.saboteur = base.sabotaged(func(*chnative.Config) {})
	for i := 0; i < len(l.tables); i += 2 {
		a.everywhere(fmt.Sprintf("CREATE TABLE %s (id UInt64, v String) ENGINE = %s", l.tables[i], l.tables[i+1]))
	}
	for i := 0; i < len(l.views); i += 2 {
		a.everywhere(fmt.Sprintf("CREATE MATERIALIZED VIEW view%d TO %s AS SELECT * FROM %s", i, l.views[i+1], l.views[i]))
	}
	for _, statement := range l.more {
		a.everywhere(statement)
	}
	if l.views != nil {
		for _, statement := range shortOfMemory(l.views[0]) {
			a.everywhere(statement)
		}
	}
	a.in = must(chnative.NewIngester[entry](a.ctx, a.client, "t", chnative.IngesterConfig{MaxRows: 60, MaxDelay: 250 * time.Millisecond}))
	a.in.OnUndelivered(a.takeBack)
	return a
}

func (a *audit) on(node *chtest.Node) *env {
	e := *a.env
	e.httpURL = node.HTTP
	return &e
}

func (a *audit) everywhere(statement string) {
	a.Helper()
	for _, node := range a.cluster.Nodes {
		a.on(node).raw(strings.ReplaceAll(statement, "{db}", a.name))
	}
}

// entries returns new rows.
func (a *audit) entries(n int) []entry {
	a.mu.Lock()
	defer a.mu.Unlock()
	rows := make([]entry, n)
	for i := range rows {
		rows[i] = entry{uint64(len(a.errs)), fmt.Sprintf("%08d", len(a.errs))}
		a.errs = append(a.errs, nil)
	}
	return rows
}

func (a *audit) takeBack(rows []entry, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, row := range rows {
		if a.errs[row.ID] != nil || row.V != fmt.Sprintf("%08d", row.ID) {
			a.Errorf("%v came back twice, or changed", row)
		}
		a.errs[row.ID] = err
	}
}

// sendBatch returns once a batch, with rows for every shard, has been stored or handed back.
func (a *audit) sendBatch() {
	receipt, err := a.in.Submit(a.ctx, a.entries(11)...)
	if err != nil {
		a.Error(err)
		return
	}
	flushed := a.in.Flush(a.ctx)
	err = receipt.Wait(a.ctx)
	if (flushed == nil) != (err == nil) {
		a.Errorf("Flush says %v, and the receipt %v", flushed, err)
	}
	a.takeBack(handedBack[entry](err), err)
}

func (a *audit) suffer(m *mishap) {
	a.saboteur.next.Store(m)
	a.sendBatch()
	if m.struck.Load() {
		a.faults++
	}
}

func (a *audit) loseReplies() {
	replies := scaled(1, 25)
	for range replies {
		a.sendBatch()
		a.suffer(lostReply())
	}
	equal(a, a.faults, replies)
	if reason := a.in.Stats().NoRepeatReason; !strings.Contains(reason, a.reason) || a.reason == "" && reason != "" {
		a.Errorf("the reason against repeats is %q, want %q", reason, a.reason)
	}
}

func (a *audit) cutEverywhere() {
	a.sendBatch()
	size, before := a.saboteur.size.Load(), a.faults
	stride := int64(scaled(499, 1))
	// The block's end, the empty block after it and the last request are where the server may act.
	offsets := []int64{size - 1, size - 38}
	for offset := rand.New(rand.NewPCG(uint64(len(a.name)), 1)).Int64N(stride); offset < size; offset += stride {
		offsets = append(offsets, offset)
	}
	for _, offset := range offsets {
		a.suffer(&mishap{cutAt: offset})
	}
	a.saboteur.next.Store(nil)
	// Compression makes batches differ by a few bytes.
	if cuts := a.faults - before; cuts < len(offsets)/2 {
		a.Errorf("only %d of %d cuts struck", cuts, len(offsets))
	}
}

func (a *audit) passingErrors() {
	for range scaled(1, 10) {
		a.failUntilNoticed(
			"ALTER TABLE "+a.crowded+" MODIFY SETTING parts_to_throw_insert = 1",
			"ALTER TABLE "+a.crowded+" RESET SETTING parts_to_throw_insert")
		if a.views != nil {
			a.failUntilNoticed("INSERT INTO shortage VALUES (1)", "TRUNCATE TABLE shortage")
		}
	}
}

// shortOfMemory are the statements for a view of source that fails with error
// 241, which passes, while the table shortage has a row.
func shortOfMemory(source string) []string {
	return []string{
		"CREATE TABLE shortage (n UInt8) ENGINE = Memory",
		"CREATE MATERIALIZED VIEW hungry ENGINE = Null AS SELECT throwIf(id + 1 > 0 AND (SELECT count() FROM shortage) > 0, 'no memory', toInt32(241)) AS x FROM " +
			source + " SETTINGS allow_custom_error_code_in_throwif = 1",
	}
}

// failUntilNoticed sends a batch between two statements, of which the second runs once the batch has failed.
func (a *audit) failUntilNoticed(breaking, mending string) {
	a.everywhere(breaking)
	before := a.in.Stats()
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(a.sendBatch)
	eventually(a, "the batch has failed", func() bool {
		now := a.in.Stats()
		return now.Retries > before.Retries || now.Undelivered > before.Undelivered
	})
	a.everywhere(mending)
	a.faults++
}

// during keeps each ingester supplied with rows while f runs.
func during(audits []*audit, f func()) {
	ctx, stop := context.WithCancel(context.Background())
	var producers sync.WaitGroup
	defer producers.Wait()
	defer stop()
	for _, a := range audits {
		producers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				for _, row := range a.entries(20) {
					if err := a.in.Add(context.Background(), row); err != nil {
						a.takeBack([]entry{row}, err)
					}
				}
			}
			_ = a.in.Flush(context.Background()) // takeBack has had the failures
		})
	}
	f()
}

// awaitProgress returns once each ingester has stored more rows.
func awaitProgress(t testing.TB, audits []*audit) {
	before := make([]int64, len(audits))
	for i, a := range audits {
		before[i] = a.in.Stats().Stored
	}
	for i, a := range audits {
		eventually(t, a.name+" stores rows again", func() bool { return a.in.Stats().Stored > before[i] })
	}
}

func cutFromKeeper(node *chtest.Node, audits []*audit) {
	for range scaled(1, 5) {
		awaitProgress(audits[0], audits)
		node.CutZooKeeper()
		time.Sleep(300 * time.Millisecond)
		node.RestoreZooKeeper()
		for _, a := range audits {
			a.faults++
		}
	}
	awaitProgress(audits[0], audits)
}

// killNodes takes turns between the host and a shard behind it.
func killNodes(t *testing.T, cluster *chtest.Cluster, audits []*audit) {
	for i := range scaled(2, 20) {
		awaitProgress(t, audits)
		check(t, cluster.Nodes[3*(i%2)].Restart(t.Context()))
		for _, a := range audits {
			a.faults++
			a.killed = true
		}
	}
	awaitProgress(t, audits)
}

func (a *audit) close() {
	err := a.in.Close(a.ctx)
	stats := a.in.Stats()
	equal(a, err == nil, stats.Undelivered == 0)
	a.Logf("%s: %d faults, %d rows, %d handed back, %d retries", a.name, a.faults, stats.Accepted, stats.Undelivered, stats.Retries)
}

// countRows returns how often each id is in a table.
func (a *audit) countRows(table string) []int {
	counts := make([]int, len(a.errs))
	for id := range strings.FieldsSeq(a.http("SELECT id FROM " + table)) {
		counts[must(strconv.Atoi(id))]++
	}
	return counts
}

func (a *audit) lacksStoredRow(counts []int) bool {
	for id, err := range a.errs {
		if err == nil && counts[id] == 0 {
			return true
		}
	}
	return false
}

func (a *audit) verify() {
	if a.replicated {
		for _, node := range a.cluster.Nodes {
			eventually(a, "the replica has caught up", func() bool {
				return errorOf(a.on(node).post("SYSTEM SYNC REPLICA "+a.name+"."+a.tables[0], "")) == nil
			})
		}
	}
	for _, store := range a.stores {
		store = strings.ReplaceAll(store, "{db}", a.name)
		counts := a.countRows(store)
		if a.replicated && a.lacksStoredRow(counts) {
			// A replica that has just restarted may report an empty queue before it has all parts.
			a.Logf("waiting for the replica's %s to have every stored row", store)
			eventually(a, "the replica has every stored row", func() bool {
				counts = a.countRows(store)
				return !a.lacksStoredRow(counts)
			})
		}
		for id, err := range a.errs {
			least, most := 1, 1
			if err != nil {
				least = 0
			}
			if err != nil && !errors.Is(err, chnative.ErrOutcomeUnknown) {
				most = 0
			}
			if counts[id] < least || counts[id] > most {
				a.Fatalf("%s has row %d %d times, and its error is %v", store, id, counts[id], err)
			}
			if err != nil && a.reason == "" && !a.killed {
				a.Fatalf("row %d was handed back, though a repeat was safe: %v", id, err)
			}
		}
	}
}
