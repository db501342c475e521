package dedup

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/proto"
)

// A world scripts the system tables of a host, and of the cluster behind it.
type world struct {
	major, minor int
	settings     map[string]string // a value may end in "!" if it is locked, or "*" if it is changed
	tables       []fakeTable
	// shards has the replicas of each, and each replica's tables.
	shards [][][]fakeTable
	fanout bool
	// failing has the error of each query that mentions its key.
	failing  map[string]proto.Code
	newParts int
	queries  int
	started  time.Time
}

type fakeTable struct {
	name, engine, partition string
	// A view has these.
	source, target, query string
	keeperPath            string
	defaults              map[string]string
}

const window1000 = " ORDER BY n SETTINGS non_replicated_deduplication_window = 1000"

func deduplicating(name string) fakeTable {
	return fakeTable{name: name, engine: "MergeTree" + window1000}
}

func plainTable(name string) fakeTable { return fakeTable{name: name, engine: "MergeTree ORDER BY n"} }

func replicated(name, path string) fakeTable {
	return fakeTable{name: name, engine: "ReplicatedMergeTree('/{shard}', '{replica}') ORDER BY n", keeperPath: path}
}

func viewOf(source, target string) fakeTable {
	return fakeTable{name: source + "_to_" + target, engine: "MaterializedView", source: source, target: target, query: "SELECT n FROM " + source}
}

func spreading(name, local, key string) fakeTable {
	return fakeTable{name: name, engine: fmt.Sprintf("Distributed('c', 'db', '%s', %s)", local, key)}
}

func (t fakeTable) partitionedBy(key string) fakeTable {
	t.partition = key
	t.defaults = map[string]string{"at": "now()", "day": "toDate(at)"}
	return t
}

func (t fakeTable) selecting(query string) fakeTable {
	t.query = query
	return t
}

var rootTable = sqltext.Table{Name: "t"}

func (w *world) host(address string) Host {
	if w.major == 0 {
		w.major, w.minor = 26, 7
	}
	return Host{Address: address, Major: w.major, Minor: w.minor, Query: func(_ context.Context, sql string) ([][]string, error) {
		w.queries++
		for key, code := range w.failing {
			if strings.Contains(sql, key) {
				return nil, &proto.ServerError{Code: code}
			}
		}
		if !strings.Contains(sql, "clusterAllReplicas") {
			return w.answer(address, w.tables, sql), nil
		}
		var rows [][]string
		for i, shard := range w.shards {
			for j, tables := range shard {
				rows = append(rows, w.answer(fmt.Sprint("node", i, j), tables, sql)...)
			}
		}
		return rows, nil
	}}
}

func (w *world) answer(id string, tables []fakeTable, sql string) (rows [][]string) {
	add := func(values ...string) { rows = append(rows, append([]string{id}, values...)) }
	switch {
	case strings.Contains(sql, "system.clusters"):
		for i, shard := range w.shards {
			for range shard {
				add(fmt.Sprint(i), "1", map[bool]string{true: "(0,0)", false: "(0,1)"}[w.fanout])
			}
		}
	case strings.Contains(sql, "merge_tree_settings"):
		add(plainWindow, "0")
		add(replicatedWindow, "10000")
		add(windowSeconds, "3600")
	case strings.Contains(sql, "system.replicas"):
		for _, t := range tables {
			add("db."+t.name, t.keeperPath)
		}
	case strings.Contains(sql, "uptime()"):
		add(fmt.Sprint(int(time.Since(w.started).Seconds())))
	case strings.Contains(sql, "system.parts"):
		add("db.t", fmt.Sprint(w.newParts))
	default:
		add("session", "db", "", "", "")
		flag := map[bool]string{true: "1", false: "0"}
		for name, value := range w.allSettings() {
			add("setting", name, strings.TrimRight(value, "!*"), flag[strings.HasSuffix(value, "*")], flag[strings.HasSuffix(value, "!")])
		}
		for _, t := range tables {
			add(t.row(tables)...)
			for _, name := range []string{"n", "at", "day"} {
				add("column", "db", t.name, name, map[bool]string{true: "DEFAULT"}[t.defaults[name] != ""], t.defaults[name])
			}
		}
	}
	return rows
}

func (w *world) allSettings() map[string]string {
	all := map[string]string{
		asyncInsert: "0", waitForAsync: "1", foregroundOldName: "0", keeperRetries: "20",
		dedupSync: "1", dedupAsync: "0", dedupViews: "0", "max_partitions_per_insert_block": "100",
	}
	if w.major >= 26 {
		all[dedupInsert], all[dedupViews], all[asyncInsert] = "enable", "1", "1"
	}
	maps.Copy(all, w.settings)
	return all
}

func (t fakeTable) row(all []fakeTable) []string {
	create := fmt.Sprintf("CREATE MATERIALIZED VIEW db.%s TO db.%s (`n` UInt8) AS %s", t.name, t.target, t.query)
	row := []string{"table", "db", t.name, "uuid-" + t.name, tokenize(t.engine)[0].Text, t.engine, t.partition, "path", create}
	var views []string
	for _, other := range all {
		if other.source == t.name {
			row = append(row, "db")
			views = append(views, other.name)
		}
	}
	return append(row, views...)
}
