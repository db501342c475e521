package chnative

import "github.com/chnative/chnative/internal/sqltext"

// SplitScript returns the statements of a script, to be run one at a time. It
// reads strings, quoted names, comments and heredocs as the server does, and
// fails if one is never closed.
//
// The data after an INSERT's FORMAT stays with its statement. It ends at an
// blank line, at a line that is only a semicolon, or with the script. Values and
// the JSON formats also end at any semicolon outside their strings. In the others,
// one at the end of the last row is ambiguous, and an error.
func SplitScript(script string) ([]string, error) { return sqltext.Split(script) }

// QuoteIdentifier returns the name of one database, table or column as SQL. A
// dot is part of the name, so quote a database and its table separately.
func QuoteIdentifier(name string) string { return sqltext.QuoteName(name) }
