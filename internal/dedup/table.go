package dedup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/sqltext"
)

// A table is a row of system.tables, parsed.
type table struct {
	name         sqltext.Table
	uuid, path   string
	engine       string
	partitionKey string
	// settings has those of tableSettings that the definition gives.
	settings map[string]string
	columns  []column
	// views are the materialized views that read from the table.
	views []sqltext.Table

	// These are nil for other engines, and for a definition that is not understood.
	view        *view
	distributed *distributed
}

type column struct{ name, kind, expression string }

// stored reports whether the column is one that SELECT * gives.
func (c column) stored() bool { return c.kind == "" || c.kind == "DEFAULT" }

type view struct {
	target sqltext.Table
	query  string
}

type distributed struct {
	cluster     string
	table       sqltext.Table
	shardingKey string
}

const (
	plainWindow      = "non_replicated_deduplication_window"
	replicatedWindow = "replicated_deduplication_window"
	windowSeconds    = "replicated_deduplication_window_seconds"
	asyncInsert      = "async_insert"

	zeroUUID = "00000000-0000-0000-0000-000000000000"
)

var tableSettings = []string{plainWindow, replicatedWindow, windowSeconds, asyncInsert}

// parseTable takes uuid, engine, engine_full, partition_key, metadata_path and
// create_table_query, then the views' databases, and then their names.
func parseTable(name sqltext.Table, values []string) *table {
	t := &table{name: name, uuid: values[0], engine: values[1], partitionKey: values[3], path: values[4]}
	if t.uuid == zeroUUID {
		t.uuid = ""
	}
	if t.partitionKey == "tuple()" {
		t.partitionKey = ""
	}
	views := values[6:]
	for i := range len(views) / 2 {
		t.views = append(t.views, sqltext.Table{Database: views[i], Name: views[len(views)/2+i]})
	}
	slices.SortFunc(t.views, func(a, b sqltext.Table) int { return cmp.Compare(a.String(), b.String()) })
	switch {
	case t.engine == "MaterializedView":
		t.view = parseView(t, values[5])
	case t.engine == "Distributed":
		t.distributed = parseDistributed(values[2])
	case t.mergeTree():
		t.settings = parseSettings(values[2])
	}
	return t
}

func (t *table) mergeTree() bool { return strings.HasSuffix(t.engine, "MergeTree") }

// shared reports whether the table is one of ClickHouse Cloud's.
func (t *table) shared() bool { return strings.HasPrefix(t.engine, "Shared") }

func (t *table) replicated() bool {
	return t.mergeTree() && (t.shared() || strings.HasPrefix(t.engine, "Replicated"))
}

// feeds lists the tables of the same server that matter once rows reach t.
func (t *table) feeds() []sqltext.Table {
	switch {
	case t.view != nil:
		return append(slices.Clip(t.views), t.view.target)
	case t.distributed != nil && t.distributed.table.Database != "":
		return append(slices.Clip(t.views), t.distributed.table)
	}
	return t.views
}

// needs lists the other system tables that have facts about t.
func (t *table) needs() []string {
	var sources []string
	switch {
	case t.replicated():
		if t.settings[replicatedWindow] == "" || t.settings[windowSeconds] == "" {
			sources = append(sources, replicatedDefaults)
		}
		if !t.shared() {
			sources = append(sources, keeperPaths)
		}
	case t.mergeTree() && t.settings[plainWindow] == "":
		sources = append(sources, plainDefaults)
	}
	return sources
}

// parseSettings reads the SETTINGS clause of a table's engine.
func parseSettings(engine string) map[string]string {
	settings := map[string]string{}
	for _, name := range tableSettings {
		if value, found := sqltext.Setting(engine, name); found {
			settings[name] = value
		}
	}
	return settings
}

// parseDistributed reads Distributed('cluster', 'database', 'table'[, key[, 'policy']]).
// Older servers leave the quotes out.
func parseDistributed(engine string) *distributed {
	all := tokenize(engine)
	if len(all) < 2 || !all[1].Is("(") {
		return nil
	}
	arguments := split(all[2:], func(t sqltext.Token) bool { return t.Is(",") })
	if len(arguments) < 3 {
		return nil
	}
	var names [3]string
	for i := range names {
		argument := arguments[i]
		if len(argument) != 1 || !argument[0].IsName() && argument[0].Kind != sqltext.String {
			return nil
		}
		names[i] = argument[0].Value()
	}
	if names[0] == "" {
		return nil
	}
	d := &distributed{cluster: names[0], table: sqltext.Table{Database: names[1], Name: names[2]}}
	if len(arguments) > 3 && len(arguments[3]) > 0 {
		key := arguments[3]
		d.shardingKey = engine[key[0].Pos:key[len(key)-1].End()]
	}
	return d
}

// parseView reads CREATE MATERIALIZED VIEW name [TO target] ... AS query.
func parseView(t *table, create string) *view {
	v := &view{target: sqltext.Table{Database: t.name.Database, Name: ".inner." + t.name.Name}}
	if t.uuid != "" {
		v.target.Name = ".inner_id." + t.uuid
	}
	all := tokenize(create)
	// The name starts at the fourth token.
	_, rest := parseName(all[min(3, len(all)):], t.name.Database)
	if len(rest) > 2 && rest[0].Is("TO") && !(rest[1].Is("INNER") && rest[2].Is("UUID")) {
		v.target, rest = parseName(rest[1:], t.name.Database)
	} else if len(rest) > 0 && rest[0].Is("REFRESH") {
		return nil
	}
	depth := 0
	for i, token := range rest {
		depth += nesting(token)
		if depth > 0 || !token.Is("AS") || i+1 == len(rest) {
			continue
		}
		if next := rest[i+1]; next.Is("SELECT") || next.Is("WITH") || next.Is("(") {
			v.query = create[next.Pos:]
			return v
		}
	}
	return nil
}

// parseName reads [database.]table, and returns the tokens after it.
func parseName(tokens []sqltext.Token, database string) (sqltext.Table, []sqltext.Token) {
	switch {
	case len(tokens) == 0 || !tokens[0].IsName():
		return sqltext.Table{}, nil
	case len(tokens) > 2 && tokens[1].Is(".") && tokens[2].IsName():
		return sqltext.Table{Database: tokens[0].Value(), Name: tokens[2].Value()}, tokens[3:]
	}
	return sqltext.Table{Database: database, Name: tokens[0].Value()}, tokens[1:]
}

func tokenize(sql string) []sqltext.Token {
	var tokens []sqltext.Token
	lexer := sqltext.NewLexer(sql)
	for token := lexer.Next(); token.Kind != sqltext.End; token = lexer.Next() {
		tokens = append(tokens, token)
	}
	return tokens
}

// nesting returns 1 for an opening bracket, and -1 for a closing one.
func nesting(token sqltext.Token) int {
	switch {
	case token.Is("(") || token.Is("["):
		return 1
	case token.Is(")") || token.Is("]"):
		return -1
	}
	return 0
}

// split cuts tokens at the separators outside brackets. It stops at a bracket
// that closes what was opened before them.
func split(tokens []sqltext.Token, separator func(sqltext.Token) bool) [][]sqltext.Token {
	var parts [][]sqltext.Token
	start, depth := 0, 0
	for i, token := range tokens {
		depth += nesting(token)
		if depth < 0 {
			return append(parts, tokens[start:i])
		}
		if depth == 0 && separator(token) {
			parts = append(parts, tokens[start:i])
			start = i + 1
		}
	}
	return append(parts, tokens[start:])
}
