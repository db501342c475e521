package dedup

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chnative/chnative/proto"
)

func inspect(t *testing.T, i *Inspector, host Host, columns ...string) *Report {
	t.Helper()
	report, err := i.Inspect(t.Context(), host, rootTable, append(columns, "n"))
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestReports(t *testing.T) {
	type tables = []fakeTable
	null := fakeTable{name: "t", engine: "Null"}
	twoShards := [][]tables{{{deduplicating("l")}}, {{deduplicating("l")}}}
	replicas := [][]tables{{{replicated("l", "/1")}, {replicated("l", "/1")}}, {{replicated("l", "/2")}, {replicated("l", "/2")}}}
	twins := [][]tables{{{deduplicating("l")}, {deduplicating("l")}}}
	through := tables{spreading("t", "l", "n")}
	chain := tables{deduplicating("t"), viewOf("t", "u"), deduplicating("u")}
	partitionedTarget := func(query string) tables {
		return tables{deduplicating("t").partitionedBy(""), viewOf("t", "u").selecting(query), deduplicating("u").partitionedBy("day")}
	}
	ownAsync := fakeTable{name: "t", engine: "ReplicatedMergeTree ORDER BY n SETTINGS async_insert = 1"}
	denied := func(what string) map[string]proto.Code { return map[string]proto.Code{what: proto.CodeAccessDenied} }

	for name, c := range map[string]struct {
		world
		columns []string
		// reason is part of it, and setting is one that the INSERT must get.
		reason, setting string
		token           bool
	}{
		"plain":            {world: world{tables: tables{plainTable("t")}}, reason: "db.t does not deduplicate", setting: "deduplicate_insert:disable"},
		"window":           {world: world{tables: tables{deduplicating("t")}}, token: true, setting: "async_insert:0"},
		"replicated":       {world: world{tables: tables{replicated("t", "/1")}}, token: true, setting: "insert_keeper_max_retries:0"},
		"null":             {world: world{tables: tables{null}}},
		"buffer":           {world: world{tables: tables{{name: "t", engine: "Buffer(db, u)"}}}, reason: "db.t is a Buffer table"},
		"missing":          {world: world{}, reason: "GRANT SHOW TABLES ON db.t"},
		"no tokens":        {world: world{major: 21, minor: 8, tables: tables{replicated("t", "/1")}}, reason: "21.8 has no", setting: "insert_deduplicate:0"},
		"nothing readable": {world: world{failing: denied("system.tables")}, reason: "system.tables", setting: "deduplicate_insert:disable"},
		"switched off":     {world: world{tables: chain, settings: map[string]string{dedupInsert: "disable*"}}, reason: "deduplicate_insert = disable", token: true},

		"own window, defaults denied": {world: world{tables: chain, failing: denied("merge_tree_settings")}, token: true},
		"default window denied":       {world: world{tables: tables{replicated("t", "/1")}, failing: denied("merge_tree_settings")}, reason: "GRANT SELECT ON system.replicated_merge_tree_settings", token: true},

		"own async":           {world: world{tables: tables{ownAsync}}, token: true, setting: "wait_for_async_insert:1"},
		"own async, old":      {world: world{major: 25, minor: 8, tables: tables{ownAsync}}, reason: "async_insert_deduplicate = 0", token: true},
		"own async, old, on":  {world: world{major: 25, minor: 8, tables: tables{ownAsync}, settings: map[string]string{dedupAsync: "1*"}}, token: true},
		"async, old, a view":  {world: world{major: 25, minor: 8, tables: chain, settings: map[string]string{dedupAsync: "1*", asyncInsert: "1*"}}, reason: "asynchronous", token: true},
		"view":                {world: world{tables: chain}, token: true},
		"view, 25.8":          {world: world{major: 25, minor: 8, tables: chain}, token: true, setting: dedupViews + ":1"},
		"view, 25.8, off":     {world: world{major: 25, minor: 8, tables: chain, settings: map[string]string{dedupViews: "0*"}}, reason: dedupViews, token: true},
		"view, 23.8":          {world: world{major: 23, minor: 8, tables: chain}, reason: "before ClickHouse 24.8", token: true},
		"view into plain":     {world: world{tables: tables{deduplicating("t"), viewOf("t", "u"), plainTable("u")}}, reason: "db.u does not", token: true},
		"view's target hid":   {world: world{tables: chain[:2]}, reason: "GRANT SHOW TABLES ON db.u"},
		"a cycle of views":    {world: world{tables: tables{null, viewOf("t", "t")}}, reason: "too many paths"},
		"diamond":             {world: world{tables: tables{null, viewOf("t", "a"), viewOf("t", "b"), viewOf("a", "b"), deduplicating("a"), deduplicating("b")}}, token: true},
		"diamond, 23.8":       {world: world{major: 23, minor: 8, tables: tables{null, viewOf("t", "a"), viewOf("t", "b"), viewOf("a", "b"), deduplicating("a"), deduplicating("b")}}, reason: "two paths"},
		"partition by now":    {world: world{tables: tables{deduplicating("t").partitionedBy("day")}}, reason: "partition key of db.t", token: true},
		"partition hidden":    {world: world{tables: tables{deduplicating("t").partitionedBy("toDate(unseen)")}}, reason: "partition key of db.t", token: true},
		"partition given":     {world: world{tables: tables{deduplicating("t").partitionedBy("day")}}, columns: []string{"at"}, token: true},
		"many partitions":     {world: world{tables: tables{deduplicating("t").partitionedBy("n")}, settings: map[string]string{"max_partitions_per_insert_block": "1001"}}, reason: "holds 1000 parts", token: true},
		"any partitions":      {world: world{tables: tables{deduplicating("t").partitionedBy("n")}, settings: map[string]string{"max_partitions_per_insert_block": "0"}}, reason: "no limit", token: true},
		"view leaves default": {world: world{tables: partitionedTarget("SELECT n FROM t")}, reason: "partition key of db.u", token: true},
		"view passes now":     {world: world{tables: partitionedTarget("SELECT * FROM t")}, reason: "partition key of db.u", token: true},
		"view passes given":   {world: world{tables: partitionedTarget("SELECT * FROM t")}, columns: []string{"at"}, token: true},
		"view computes now":   {world: world{tables: partitionedTarget("WITH now() AS x SELECT n, toDate(x) AS day FROM t")}, reason: "partition key", token: true},
		"view, now aside":     {world: world{tables: partitionedTarget("SELECT now() AS seen, toDate(n) AS day FROM t ARRAY JOIN [1] AS i")}, token: true},
		"view joins":          {world: world{tables: partitionedTarget("SELECT n, day FROM t INNER JOIN o USING (n)")}, columns: []string{"at"}, reason: "partition key", token: true},

		"shards":           {world: world{tables: through, shards: twoShards}, token: true, setting: "insert_distributed_sync:1"},
		"shards by chance": {world: world{tables: tables{spreading("t", "l", "rand()")}, shards: twoShards}, reason: "sharding key of db.t", token: true},
		"a plain shard":    {world: world{tables: through, shards: [][]tables{{{deduplicating("l")}}, {{plainTable("l")}}}}, reason: "db.l does not", token: true},
		"a shard lacks it": {world: world{tables: through, shards: [][]tables{{{deduplicating("l")}}, {{}}}}, reason: "missing on a server of cluster c"},
		"replicas":         {world: world{tables: through, shards: replicas}, token: true},
		"replicas, fanout": {world: world{tables: through, shards: replicas, fanout: true}, token: true},
		"twins":            {world: world{tables: through, shards: twins}, reason: "another replica", token: true},
		"twins, fanout":    {world: world{tables: through, shards: twins, fanout: true}, token: true},
		"one path twice":   {world: world{tables: through, shards: [][]tables{{{replicated("l", "/1")}}, {{replicated("l", "/1")}}}}, reason: "the same table"},
		"nested":           {world: world{tables: through, shards: [][]tables{{{spreading("l", "m", "n")}}}}, reason: "behind another"},
		"shards denied":    {world: world{tables: through, failing: denied("system.clusters")}, reason: "GRANT SELECT ON system.clusters"},
		"remote denied":    {world: world{tables: through, shards: twoShards, failing: denied("clusterAll")}, reason: "GRANT REMOTE"},
		"replicas denied":  {world: world{tables: append(tables{replicated("l", "/1")}, through...), failing: denied("system.clusters")}, reason: "system.clusters", token: true},
		"two ways to shards": {
			world:  world{tables: tables{null, viewOf("t", "a"), viewOf("t", "b"), spreading("a", "l", "n"), spreading("b", "l", "n")}, shards: twoShards},
			reason: "two paths", setting: "deduplicate_insert:disable",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := inspect(t, new(Inspector), c.host("a"), c.columns...)
			if r.Token != c.token || (r.Reason == "") != (c.reason == "") || !strings.Contains(r.Reason, c.reason) || r.Refusal != nil {
				t.Errorf("token %v, reason %q, refusal %v; want %v, %q", r.Token, r.Reason, r.Refusal, c.token, c.reason)
			}
			if got := fmt.Sprint(r.Settings); !strings.Contains(got, c.setting) || r.Token && strings.Contains(got, "disable") {
				t.Errorf("the settings are %s, want %s", got, c.setting)
			}
		})
	}
}

func TestLockedSettingsRefuseOnlyWhereTheyMatter(t *testing.T) {
	for _, c := range []struct {
		table    fakeTable
		settings map[string]string
		refusal  string
	}{
		{plainTable("t"), map[string]string{asyncInsert: "1*", waitForAsync: "0!"}, waitForAsync},
		{plainTable("t"), map[string]string{waitForAsync: "0!", foregroundOldName: "0!", dedupInsert: "enable!"}, ""},
		{spreading("t", "l", "n"), map[string]string{foregroundOldName: "0!"}, foregroundOldName},
		{fakeTable{name: "t", engine: "Alias('u')"}, map[string]string{dedupInsert: "enable!"}, dedupInsert},
	} {
		w := world{tables: []fakeTable{c.table}, settings: c.settings}
		r := inspect(t, new(Inspector), w.host("a"))
		if (r.Refusal == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(r.Refusal), c.refusal) {
			t.Errorf("%v: the refusal is %v", c.settings, r.Refusal)
		}
	}
}

func TestOnlyReplicasShareAnIdentity(t *testing.T) {
	identity := func(address string, table fakeTable, failing map[string]proto.Code) string {
		w := world{tables: []fakeTable{table}, failing: failing}
		return inspect(t, new(Inspector), w.host(address)).Identity
	}
	denied := map[string]proto.Code{"system.replicas": proto.CodeAccessDenied}
	cloud := fakeTable{name: "t", engine: "SharedMergeTree ORDER BY n"}
	for name, c := range map[string]struct {
		a, b    fakeTable
		failing map[string]proto.Code
		same    bool
	}{
		"plain":        {deduplicating("t"), deduplicating("t"), nil, false},
		"replicas":     {replicated("t", "/1"), replicated("t", "/1"), nil, true},
		"shards":       {replicated("t", "/1"), replicated("t", "/2"), nil, false},
		"paths hidden": {replicated("t", "/1"), replicated("t", "/1"), denied, false},
		"cloud":        {cloud, cloud, denied, true},
	} {
		if got := identity("a", c.a, c.failing) == identity("b", c.b, c.failing); got != c.same {
			t.Errorf("%s: same = %v", name, got)
		}
	}
}

func TestASnapshotIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := world{tables: []fakeTable{replicated("t", "/1")}}
		var i Inspector
		step := func(after time.Duration, queries int) *Report {
			t.Helper()
			time.Sleep(after)
			w.queries = 0
			r := inspect(t, &i, w.host("a"))
			if w.queries != queries {
				t.Errorf("after %v: %d queries, want %d", after, w.queries, queries)
			}
			return r
		}
		step(0, 3)
		step(time.Second, 0)
		step(trustFor, 1)
		step(reloadAfter, 3)
		w.tables = append(w.tables, viewOf("t", "u"), fakeTable{name: "u", engine: "Buffer(db, v)"})
		if step(trustFor, 8).Token {
			t.Error("the new view is not seen")
		}
		step(2*trustFor, 0)
	})
}

func TestAShardThatIsDownKeepsItsToken(t *testing.T) {
	w := world{tables: []fakeTable{spreading("t", "l", "n")}, shards: [][][]fakeTable{{{deduplicating("l")}}}}
	var i Inspector
	before := inspect(t, &i, w.host("a"))
	w.failing = map[string]proto.Code{"clusterAll": 279}
	i.Forget()
	if after := inspect(t, &i, w.host("a")); !after.Token || after.Identity != before.Identity {
		t.Errorf("got %+v", after)
	}
	if _, err := i.InspectRepeat(t.Context(), w.host("a"), rootTable, nil, Earlier{Began: time.Now()}); err == nil {
		t.Error("a repeat goes by what is remembered")
	}
}

func TestARepeatMustFallWithinTheWindow(t *testing.T) {
	denied := map[string]proto.Code{"system.parts": proto.CodeAccessDenied}
	for _, c := range []struct {
		world
		ago    time.Duration
		others int
		reason string
	}{
		{world{newParts: 10_000}, time.Minute, 1 << 20, ""},
		{world{newParts: 10_001}, 0, 0, "pushed the batch out"},
		{world{failing: denied}, 0, 9_999, ""},
		{world{failing: denied}, 0, 10_000, "pushed the batch out"},
		{world{}, time.Hour, 0, "3600 seconds"},
	} {
		c.tables = []fakeTable{replicated("t", "/1")}
		r, err := new(Inspector).InspectRepeat(context.Background(), c.host("a"), rootTable, nil, Earlier{Began: time.Now().Add(-c.ago), Others: c.others})
		if err != nil || (r.Reason == "") != (c.reason == "") || !strings.Contains(r.Reason, c.reason) {
			t.Errorf("%+v: got %+v, %v", c, r, err)
		}
	}
}

func TestOnlyKeeperIsTrustedAcrossARestart(t *testing.T) {
	for _, c := range []struct {
		table fakeTable
		// headStart is how long before the INSERT the server started.
		headStart         time.Duration
		answered, trusted bool
	}{
		{deduplicating("t"), time.Hour, false, true},
		{deduplicating("t"), 100 * time.Millisecond, false, true},
		{deduplicating("t"), -10 * time.Millisecond, false, false},
		{deduplicating("t"), -2 * time.Second, false, false},
		{deduplicating("t"), -2 * time.Second, true, true},
		{replicated("t", "/1"), -2 * time.Second, false, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			earlier := Earlier{Began: time.Now(), Interrupted: !c.answered}
			w := world{tables: []fakeTable{c.table}, started: time.Now().Add(-c.headStart)}
			time.Sleep(3300 * time.Millisecond)
			r, err := new(Inspector).InspectRepeat(t.Context(), w.host("a"), rootTable, nil, earlier)
			if err != nil || (r.Reason == "") != c.trusted {
				t.Errorf("%+v: got %+v, %v", c, r, err)
			}
		})
	}
}

func TestStoredNothing(t *testing.T) {
	for _, c := range []struct {
		table   fakeTable
		code    proto.Code
		message string
		want    bool
	}{
		{plainTable("t").partitionedBy("n"), 469, "Constraint `c` for table db.t is violated", true},
		{plainTable("t"), 469, "Constraint `c` for table db.u is violated: while pushing to view db.v", false},
		{spreading("t", "l", "n"), 469, "Constraint `c` for table db.l is violated", false},
		{plainTable("t"), 252, "Too many parts", true},
		{plainTable("t"), 395, "throwIf", true},
		{plainTable("t").partitionedBy("n"), 395, "throwIf", false},
		{plainTable("t"), 241, "Memory limit", false},
		{replicated("t", "/1"), 242, "Table is in readonly mode", true},
		{replicated("t", "/1"), 319, "Unknown status", false},
	} {
		w := world{tables: []fakeTable{c.table}}
		if got := inspect(t, new(Inspector), w.host("a")).StoredNothing(&proto.ServerError{Code: c.code, Message: c.message}); got != c.want {
			t.Errorf("%s, %d %s: got %v", c.table.engine, c.code, c.message, got)
		}
	}
}
