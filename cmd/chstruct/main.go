// Chstruct prints the Go struct for the rows of a ClickHouse table or query.
//
// Usage:
//
//	chstruct [flags] -table [database.]table
//	chstruct [flags] -query 'SELECT ...'
//
// It connects to the DSN in CLICKHOUSE_DSN, or to that of -dsn. For go generate:
//
//	//go:generate go run github.com/chnative/chnative/cmd/chstruct -table events -type Event -o event.go
//
// A table's struct has the columns of SELECT *, which are also those of a plain
// INSERT. A query is described, not run. The flags are:
//
//	-type name         the struct's name; by default the table's, or Row
//	-package name      by default $GOPACKAGE, which go generate sets, or main
//	-o file            write there, not to the standard output
//	-computed          add the MATERIALIZED and ALIAS columns, which cannot be inserted
//	-ephemeral         add the EPHEMERAL columns, which cannot be selected
//	-param name=value  a value for {name:Type} in the query; may be repeated
package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"go/token"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/chnative/chnative"
)

func main() {
	stderr := withoutDSNs{os.Stderr}
	err := run(context.Background(), os.Args[1:], os.Stdout, stderr)
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		_, _ = fmt.Fprintln(stderr, "chstruct:", err)
		os.Exit(1)
	}
}

// withoutDSNs hides a DSN that a message quotes because it was given to the wrong flag.
type withoutDSNs struct{ io.Writer }

var dsnPattern = regexp.MustCompile(`\w+://[^\s,](.*@)?\S*`)

func (w withoutDSNs) Write(p []byte) (int, error) {
	_, err := w.Writer.Write(dsnPattern.ReplaceAll(p, []byte("<hidden>")))
	return len(p), err
}

// options are the command line's.
type options struct {
	dsn, table, query         string
	typeName, pkg, outputFile string
	computed, ephemeral       bool
	parameters                []any
}

func parseFlags(args []string, stderr io.Writer) (*options, error) {
	o := new(options)
	flags := flag.NewFlagSet("chstruct", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.dsn, "dsn", "", "the server's `DSN` (default $CLICKHOUSE_DSN)")
	flags.StringVar(&o.table, "table", "", "the `[database.]table` to describe")
	flags.StringVar(&o.query, "query", "", "the `SELECT` to describe; it is not run")
	flags.StringVar(&o.typeName, "type", "", "the struct's `name` (default: the table's, or Row)")
	flags.StringVar(&o.pkg, "package", "", "the package's `name` (default $GOPACKAGE, or main)")
	flags.StringVar(&o.outputFile, "o", "", "the `file` to write (default: the standard output)")
	flags.BoolVar(&o.computed, "computed", false, "add the MATERIALIZED and ALIAS columns, which cannot be inserted")
	flags.BoolVar(&o.ephemeral, "ephemeral", false, "add the EPHEMERAL columns, which cannot be selected")
	flags.Func("param", "`name=value` for {name:Type} in the query; may be repeated", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("want name=value")
		}
		o.parameters = append(o.parameters, sql.Named(name, value))
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	o.dsn = cmp.Or(o.dsn, os.Getenv("CLICKHOUSE_DSN"))
	o.pkg = cmp.Or(o.pkg, os.Getenv("GOPACKAGE"), "main")
	switch {
	case flags.NArg() > 0:
		return nil, errors.New("it takes only flags: put a query in quotes after -query, or a table after -table")
	case (o.table == "") == (o.query == ""):
		return nil, errors.New("give either -table or -query")
	case o.dsn == "":
		return nil, errors.New("set CLICKHOUSE_DSN, or give -dsn")
	case !token.IsIdentifier(o.pkg):
		return nil, fmt.Errorf("%q cannot name a Go package", o.pkg)
	case o.typeName != "" && !token.IsIdentifier(o.typeName):
		return nil, fmt.Errorf("%q cannot name a Go type", o.typeName)
	}
	return o, nil
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseFlags(args, stderr)
	if err != nil {
		return err
	}
	client, err := chnative.Open(ctx, o.dsn)
	if err != nil {
		return err
	}
	defer client.Close()
	describe := describeQuery
	if o.table != "" {
		describe = describeTable
	}
	row, err := describe(ctx, client, o)
	if err != nil {
		return err
	}
	source, err := generate(o.pkg, row)
	if err != nil {
		return err
	}
	if o.outputFile != "" {
		return os.WriteFile(o.outputFile, source, 0o666)
	}
	_, err = stdout.Write(source)
	return err
}
