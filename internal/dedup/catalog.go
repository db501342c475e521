package dedup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chnative/chnative/internal/sqltext"
)

// A server is the settings of a session, and some of the tables that it sees.
type server struct {
	id       string
	database string
	settings map[string]setting
	tables   map[sqltext.Table]*table
}

type setting struct {
	value           string
	changed, locked bool
}

// resolve returns the table that a name in an INSERT stands for.
func (s *server) resolve(name sqltext.Table) sqltext.Table {
	if temporary := s.tables[name] != nil; name.Database == "" && !temporary {
		name.Database = s.database
	}
	return name
}

// A replica is a row of system.clusters.
type replica struct {
	shard, weight string
	// fanout says that the Distributed table writes to each replica of the shard.
	fanout bool
}

// extras are facts by server, system table and name, each read only if needed.
type extras struct {
	values map[[3]string]string
	// hidden says, by system table, why it could not be read.
	hidden map[string]string
}

// A catalog reads the system tables of the host, or of each server of a cluster.
type catalog struct {
	host    Host
	cluster string
}

// query returns rows of at least minWidth strings. Each SELECT gives an array,
// which the id of the server that it ran on is put in front of.
func (c catalog) query(ctx context.Context, minWidth int, selects ...string) ([][]string, error) {
	id := "''"
	if c.host.hasTokens() {
		id = "concat(hostName(), ':', toString(tcpPort()), ' ', toString(serverUUID()))"
	}
	sql := fmt.Sprintf("SELECT arrayConcat([%s], fact) AS facts FROM (%s)", id, strings.Join(selects, " UNION ALL "))
	if c.cluster != "" {
		sql = fmt.Sprintf("SELECT facts FROM clusterAllReplicas(%s, view(%s))", quote(c.cluster), sql)
	}
	rows, err := c.host.Query(ctx, sql)
	if slices.ContainsFunc(rows, func(row []string) bool { return len(row) < minWidth }) {
		return nil, fmt.Errorf("the system tables gave a row of fewer than %d values", minWidth)
	}
	return rows, err
}

// servers reads the tables with these names and all that those feed, which
// takes a query for each step away. It also returns the names that it asked for.
func (c catalog) servers(ctx context.Context, names []sqltext.Table) (map[string]*server, []sqltext.Table, error) {
	names = slices.Clone(names)
	for {
		rows, err := c.query(ctx, 6, c.selects(names)...)
		if err != nil {
			return nil, nil, err
		}
		servers := parseServers(rows, names)
		asked := len(names)
		for _, s := range servers {
			for _, t := range s.tables {
				for _, next := range t.feeds() {
					if !slices.Contains(names, next) {
						names = append(names, next)
					}
				}
			}
		}
		if len(names) == asked {
			return servers, names, nil
		}
	}
}

func (c catalog) selects(names []sqltext.Table) []string {
	uuid, locked := "''", "'0'"
	if c.host.hasTokens() {
		uuid, locked = "toString(uuid)", "toString(readonly)"
	}
	return []string{
		"SELECT ['session', currentDatabase(), '', '', ''] AS fact FROM system.one",
		fmt.Sprintf("SELECT ['setting', name, value, toString(changed), %s] AS fact FROM system.settings WHERE name IN (%s)",
			locked, quoteAll(watchedSettings)),
		fmt.Sprintf("SELECT arrayConcat(['table', database, name, %s, engine, engine_full, partition_key, metadata_path, create_table_query], "+
			"dependencies_database, dependencies_table) AS fact FROM system.tables WHERE %s", uuid, matching("name", names)),
		"SELECT ['column', database, table, name, default_kind, default_expression] AS fact FROM system.columns WHERE " + matching("table", names),
	}
}

// matching returns a condition that the server applies before it opens any
// table. It may also match other pairs of the same databases and names.
func matching(nameColumn string, names []sqltext.Table) string {
	var databases, tables []string
	for _, name := range names {
		databases = append(databases, "database = "+quote(name.Database))
		if name.Database == "" {
			databases = append(databases, "database = currentDatabase()")
		}
		tables = append(tables, name.Name)
	}
	slices.Sort(databases)
	return fmt.Sprintf("(%s) AND %s IN (%s)", strings.Join(slices.Compact(databases), " OR "), nameColumn, quoteAll(tables))
}

// parseServers reads the rows of selects, which come in any order.
func parseServers(rows [][]string, names []sqltext.Table) map[string]*server {
	servers := map[string]*server{}
	for _, row := range rows {
		if row[1] == "session" {
			servers[row[0]] = &server{id: row[0], database: row[2], settings: map[string]setting{}, tables: map[sqltext.Table]*table{}}
		}
	}
	for _, row := range rows {
		s := servers[row[0]]
		name := sqltext.Table{Database: row[2], Name: row[3]}
		switch {
		case s == nil:
		case row[1] == "setting":
			s.settings[row[2]] = setting{value: row[3], changed: row[4] == "1", locked: row[5] == "1"}
		case row[1] == "table" && len(row) >= 10:
			unqualified := name.Database == s.database && slices.Contains(names, sqltext.Table{Name: name.Name})
			if unqualified || slices.Contains(names, name) {
				s.tables[name] = parseTable(name, row[4:])
			}
		}
	}
	for _, row := range rows {
		if s := servers[row[0]]; s != nil && row[1] == "column" && len(row) >= 7 {
			if t := s.tables[sqltext.Table{Database: row[2], Name: row[3]}]; t != nil {
				t.columns = append(t.columns, column{name: row[4], kind: row[5], expression: row[6]})
			}
		}
	}
	return servers
}

const (
	plainDefaults      = "merge_tree_settings"
	replicatedDefaults = "replicated_merge_tree_settings"
	keeperPaths        = "replicas"
)

// extras reads the defaults that the tables do not override, and their paths in Keeper.
func (c catalog) extras(ctx context.Context, servers map[string]*server) (extras, error) {
	needed := map[string][]sqltext.Table{}
	for _, s := range servers {
		for name, t := range s.tables {
			for _, source := range t.needs() {
				needed[source] = append(needed[source], name)
			}
		}
	}
	e := extras{values: map[[3]string]string{}, hidden: map[string]string{}}
	for _, source := range slices.Sorted(maps.Keys(needed)) {
		sql := fmt.Sprintf("SELECT [name, value] AS fact FROM system.%s WHERE name IN (%s)", source, quoteAll(tableSettings))
		if source == keeperPaths {
			sql = "SELECT [concat(database, '.', table), zookeeper_path] AS fact FROM system.replicas WHERE " + matching("table", needed[source])
		}
		rows, err := c.query(ctx, 3, sql)
		if err != nil && !refused(err) {
			return e, err
		}
		if err != nil {
			e.hidden[source] = unreadable("system."+source, "SELECT ON system."+source, err)
		}
		for _, row := range rows {
			e.values[[3]string{row[0], source, row[1]}] = row[2]
		}
	}
	return e, nil
}

// replicas reads the cluster's layout, as the host has it.
func (c catalog) replicas(ctx context.Context) ([]replica, error) {
	// COLUMNS matches nothing on a server that lacks the column.
	rows, err := catalog{host: c.host}.query(ctx, 4,
		"SELECT [toString(shard_num), toString(shard_weight), toString(tuple(0, COLUMNS('^internal_replication$')))] AS fact "+
			"FROM system.clusters WHERE cluster = "+expandMacros(c.cluster))
	replicas := make([]replica, len(rows))
	for i, row := range rows {
		replicas[i] = replica{shard: row[1], weight: row[2], fanout: row[3] == "(0,0)"}
	}
	slices.SortStableFunc(replicas, func(a, b replica) int { return cmp.Compare(a.shard, b.shard) })
	return replicas, err
}

// newParts counts, by server and table, the parts that INSERTs have added in
// the last seconds, and in up to one second before those.
func (c catalog) newParts(ctx context.Context, names []sqltext.Table, seconds float64) (map[[2]string]int, error) {
	rows, err := c.query(ctx, 3, fmt.Sprintf(
		"SELECT [concat(database, '.', table), toString(uniqExact(partition_id, min_block_number))] AS fact FROM system.parts WHERE %s AND level = 0 "+
			"AND toUInt32(modification_time) >= floor(toFloat64(now64(3)) - %.3f) GROUP BY database, table", matching("table", names), seconds))
	counts := map[[2]string]int{}
	for _, row := range rows {
		counts[[2]string{row[0], row[1]}] = number(row[2])
	}
	return counts, err
}

// uptimes returns for how many seconds each server has been running.
func (c catalog) uptimes(ctx context.Context) (map[string]int, error) {
	rows, err := c.query(ctx, 2, "SELECT [toString(uptime())] AS fact FROM system.one")
	seconds := map[string]int{}
	for _, row := range rows {
		seconds[row[0]] = number(row[1])
	}
	return seconds, err
}

// expandMacros returns an expression for text with each {macro} filled in.
func expandMacros(text string) string {
	before, rest, _ := strings.Cut(text, "{")
	macro, after, found := strings.Cut(rest, "}")
	if !found {
		return quote(text)
	}
	return fmt.Sprintf("concat(%s, getMacro(%s), %s)", quote(before), quote(macro), expandMacros(after))
}

func quote(text string) string { return string(sqltext.AppendString(nil, text)) }

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return strings.Join(quoted, ", ")
}

// number reads a count. What is no number is 0, and what is too large is the largest.
func number(text string) int {
	n, _ := strconv.ParseUint(text, 10, 31)
	return int(n)
}

// dotted names a table as messages do.
func dotted(name sqltext.Table) string {
	if name.Database == "" {
		return name.Name
	}
	return name.Database + "." + name.Name
}
