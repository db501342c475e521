package insert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// ColumnsOf asks the server for the columns of a table, which is spelled as in SQL.
func ColumnsOf(ctx context.Context, c *transport.Conn, table string, options transport.Options) ([]Column, error) {
	described, err := readColumns(ctx, c, "DESCRIBE TABLE "+table, options)
	if !errors.Is(err, proto.CodeAccessDenied) && !errors.Is(err, errNoDefaults) {
		return described, err
	}
	// DESCRIBE needs a grant on the whole table, where this lists the columns that have one.
	name, notPlain := sqltext.ParseTable(table)
	if notPlain != nil {
		return nil, err
	}
	database := "currentDatabase()"
	if name.Database != "" {
		database = quoteString(name.Database)
	}
	granted, listErr := readColumns(ctx, c, fmt.Sprintf(
		"SELECT name, type, default_kind AS default_type, default_expression, comment FROM system.columns WHERE database = %s AND table = %s",
		database, quoteString(name.Name)), options)
	if listErr != nil || len(granted) == 0 {
		return nil, err
	}
	return granted, nil
}

var errNoDefaults = errors.New("DESCRIBE shows no defaults: turn describe_compact_output off")

func readColumns(ctx context.Context, c *transport.Conn, sql string, options transport.Options) ([]Column, error) {
	result, err := c.Query(ctx, sql, aside(options))
	if err != nil {
		return nil, err
	}
	defer result.Close() //nolint:errcheck // by then there is another error to report
	var columns []Column
	for {
		block, err := result.Next()
		if err != nil {
			return nil, err
		}
		if block == nil {
			return columns, nil
		}
		if columns, err = appendColumns(columns, block); err != nil {
			return nil, err
		}
	}
}

// appendColumns reads a block of DESCRIBE's result.
func appendColumns(columns []Column, block *native.Block) ([]Column, error) {
	var texts [4]*native.StringColumn
	for i, name := range []string{"name", "type", "default_type", "default_expression"} {
		var ok bool
		if texts[i], ok = block.Column(name).(*native.StringColumn); !ok {
			return nil, errNoDefaults
		}
	}
	// Settings add these two, and rows for what cannot be inserted.
	subcolumn, _ := native.Values[uint8](block, "is_subcolumn")
	virtual, _ := native.Values[uint8](block, "is_virtual")
	comments, _ := block.Column("comment").(*native.StringColumn) // old servers have none
	for row := range block.Rows() {
		if subcolumn != nil && subcolumn[row] != 0 || virtual != nil && virtual[row] != 0 {
			continue
		}
		name := string(texts[0].At(row))
		t, err := native.ParseType(string(texts[1].At(row)))
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
		column := Column{Name: name, Type: t, DefaultKind: string(texts[2].At(row)), Default: string(texts[3].At(row))}
		if comments != nil {
			column.Comment = string(comments.At(row))
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// aside returns the options that a statement on the side may share.
func aside(options transport.Options) transport.Options {
	return transport.Options{Settings: options.Settings, Parameters: options.Parameters, QuotaKey: options.QuotaKey, OnQueryID: options.OnQueryID}
}

var defaultKinds = []string{"DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL"}

// parseColumns reads the description that comes before an INSERT's header. After
// two lines of preamble, each has a column's name, its type and, after tabs, the rest.
func parseColumns(description string) ([]Column, error) {
	var columns []Column
	for line := range strings.Lines(description) {
		if !strings.HasPrefix(line, "`") {
			continue
		}
		lexer := sqltext.NewLexer(line)
		name := lexer.Next()
		parts := strings.Split(strings.Trim(line[name.End():], " \n"), "\t")
		t, err := native.ParseType(unescape(parts[0]))
		if err != nil {
			return nil, fmt.Errorf("the server's description of column %s: %w", name.Text, err)
		}
		column := Column{Name: name.Value(), Type: t}
		if len(parts) > 2 && slices.Contains(defaultKinds, parts[1]) {
			column.DefaultKind = parts[1]
			column.Default = unescape(parts[2])
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// unescape undoes the server's escapes, which are those of a string without its quotes.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	lexer := sqltext.NewLexer("'" + text + "'")
	return lexer.Next().Value()
}
