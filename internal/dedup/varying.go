package dedup

import (
	"maps"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/sqltext"
)

// A flow describes the rows on their way into a table. A repeat is dropped only
// in the partition and on the shard that got the first attempt, so it matters
// which values the server may compute differently the second time.
type flow struct {
	// given are the columns that have values. The others get their DEFAULT.
	given map[string]bool
	// varying are the columns whose values may differ, unless all may.
	varying map[string]bool
	allVary bool
}

func newFlow(columns []string) flow {
	f := flow{given: map[string]bool{}, varying: map[string]bool{}}
	for _, name := range columns {
		f.given[name] = true
	}
	return f
}

// varyingPrefixes start the names, in lower case, of the functions whose result
// depends on the time, on chance, on the server, or on other tables.
var varyingPrefixes = []string{
	"now", "today", "yesterday", "utctimestamp", "utc_timestamp", "localtime", "curdate", "current", "uptime", "zookeepersession",
	"rand", "generate", "fuzz", "arrayshuffle", "arraypartialshuffle", "arrayrandom",
	"hostname", "fullhostname", "fqdn", "displayname", "tcpport", "server", "getserver", "getmacro", "getsetting", "getclient",
	"version", "revision", "buildid", "filesystem", "shardnum", "shardcount", "connection",
	"queryid", "query_id", "initialquery", "initial_query", "transaction", "block", "rownumber",
	"dict", "joinget", "file",
}

// bareFunctions are those of them that need no brackets.
var bareFunctions = []string{"current_timestamp", "current_date", "localtime", "localtimestamp"}

// varies reports whether an expression may have another value in a repeat.
func (f flow) varies(expression []sqltext.Token) bool {
	for i, token := range expression {
		if !token.IsName() {
			continue
		}
		name := token.Value()
		lower := strings.ToLower(name)
		if i+1 < len(expression) && expression[i+1].Is("(") {
			if slices.ContainsFunc(varyingPrefixes, func(prefix string) bool { return strings.HasPrefix(lower, prefix) }) {
				return true
			}
		} else if f.allVary || f.varying[name] || slices.Contains(bareFunctions, lower) {
			return true
		}
	}
	return false
}

// keyVaries is varies for a key of t. A column that the user's grants hide may have any DEFAULT.
func (f flow) keyVaries(t *table, key string) bool {
	tokens := tokenize(key)
	for i, token := range tokens {
		called := i+1 < len(tokens) && tokens[i+1].Is("(")
		element := i > 0 && tokens[i-1].Is(".")
		if !token.IsName() || called || element || slices.ContainsFunc(operatorWords, token.Is) {
			continue
		}
		name := token.Value()
		if !slices.ContainsFunc(t.columns, func(c column) bool { return c.name == name || strings.HasPrefix(c.name, name+".") }) {
			return true
		}
	}
	return f.varies(tokens)
}

var operatorWords = []string{"AND", "OR", "NOT", "IN", "IS", "NULL", "LIKE", "ILIKE", "AS", "TRUE", "FALSE"}

// withDefaults returns the rows once t has computed the columns that they lack.
func (f flow) withDefaults(t *table) flow {
	out := flow{given: map[string]bool{}, varying: maps.Clone(f.varying), allVary: f.allVary}
	var computed []definition
	for _, c := range t.columns {
		out.given[c.name] = c.stored()
		if c.expression != "" && (!f.given[c.name] || c.kind == "MATERIALIZED" || c.kind == "ALIAS") {
			computed = append(computed, definition{c.name, tokenize(c.expression)})
		}
	}
	out.spread(computed)
	return out
}

// A definition gives a name to an expression.
type definition struct {
	name       string
	expression []sqltext.Token
}

// spread marks the names that vary, directly or through one another.
func (f flow) spread(definitions []definition) {
	for again := true; again; {
		again = false
		for _, d := range definitions {
			if !f.varying[d.name] && f.varies(d.expression) {
				f.varying[d.name] = true
				again = true
			}
		}
	}
}

var clauseWords = []string{"SELECT", "FROM", "JOIN", "PREWHERE", "WHERE", "GROUP", "HAVING", "ORDER", "SETTINGS"}

// through returns the rows that a view's query makes of f.
func (f flow) through(query string) flow {
	out := flow{given: map[string]bool{}, varying: maps.Clone(f.varying), allVary: f.allVary}
	all := tokenize(query)
	if readsOtherTables(all) {
		out.allVary = true
		return out
	}
	var aliases []definition
	for _, part := range split(all, endsExpression) {
		for i := 1; i < len(part); i++ {
			if part[i-1].Is("AS") && part[i].IsName() {
				aliases = append(aliases, definition{part[i].Value(), part[:i-1]})
			}
		}
	}
	out.spread(aliases)
	scope := flow{varying: maps.Clone(out.varying), allVary: out.allVary}
	for _, item := range selectList(all) {
		last := len(item) - 1
		switch {
		case last == 0 && item[0].Is("*"):
			for name, given := range f.given {
				out.given[name] = out.given[name] || given
			}
		case last == 0 && item[0].IsName():
			out.given[item[0].Value()] = true
			out.varying[item[0].Value()] = scope.varies(item)
		case last > 1 && item[last].IsName() && item[last-1].Is("AS"):
			out.given[item[last].Value()] = true
			out.varying[item[last].Value()] = scope.varies(item[:last-1])
		case scope.varies(item):
			// Its name is not evident.
			out.allVary = true
		}
	}
	return out
}

func endsExpression(token sqltext.Token) bool {
	return token.Is(",") || slices.ContainsFunc(clauseWords, token.Is)
}

// readsOtherTables reports whether a query has a subquery, a union or a join.
func readsOtherTables(query []sqltext.Token) bool {
	selects := 0
	for i, token := range query {
		if token.Is("SELECT") {
			selects++
		}
		if token.Is("JOIN") && (i == 0 || !query[i-1].Is("ARRAY")) {
			return true
		}
	}
	return selects != 1 || query[0].Is("(")
}

// selectList returns the expressions between SELECT and FROM.
func selectList(query []sqltext.Token) [][]sqltext.Token {
	rest := query[slices.IndexFunc(query, func(t sqltext.Token) bool { return t.Is("SELECT") })+1:]
	if len(rest) > 0 && rest[0].Is("DISTINCT") {
		rest = rest[1:]
	}
	list := split(rest, func(t sqltext.Token) bool { return t.Is("FROM") })[0]
	return split(list, func(t sqltext.Token) bool { return t.Is(",") })
}
