package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

// oneTable is a Querier that only describes.
type oneTable struct {
	chnative.Querier
	table chnative.Table
}

func (q oneTable) Describe(context.Context, string, ...chnative.Option) (*chnative.Table, error) {
	return &q.table, nil
}

func TestTheFileForATable(t *testing.T) {
	var q oneTable
	for _, c := range [][4]string{
		{"user_id", "UInt64", "", "Who it was.\nNever 0."},
		{"userId", "Nullable(UUID)"},
		{"UserID", "Int128", "DEFAULT"},
		{"day", "Date", "MATERIALIZED"},
		{"raw", "String", "EPHEMERAL"},
		{"events.at", "Array(DateTime)"},
		{"by", "Map(Float64, Tuple(String, Point))"},
		{"events.attrs", "Array(Map(String, Tuple(n Int8)))"},
		{"1,`\n", "JSON", "", "+build ignore\r\n//go:generate false\n*/ }\u202e\x00\xff"},
		{"-", "Enum8('\\n} func init() { panic(1) }' = 1)"},
	} {
		typ, err := native.ParseType(c[1])
		if err != nil {
			t.Fatal(err)
		}
		q.table.Columns = append(q.table.Columns, chnative.Column{Name: c[0], Type: typ, DefaultKind: c[2], Comment: c[3]})
	}
	row, err := describeTable(t.Context(), q, &options{table: "shop.page_views"})
	if err != nil {
		t.Fatal(err)
	}
	got, err := generate("model", row)
	want, _ := os.ReadFile("testdata/page_views.golden")
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}

func TestGoNames(t *testing.T) {
	for text, want := range map[string]string{
		"user_id": "UserID", "TraceId": "TraceId", "http.url": "HTTPURL", "count()": "Count", "größe": "Größe",
		"2nd": "X2nd", "名前": "X名前", "_": "X", "\xff": "X", "type": "Type",
	} {
		if got := goName(text); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestBadCommandLinesAreNamedWithoutTheDSN(t *testing.T) {
	const dsn = "clickhouse://me:open sesame@"
	t.Setenv("CLICKHOUSE_DSN", dsn+"?secure=maybe")
	for want, args := range map[string][]string{
		"either -table or -query":  {},
		"only flags":               {"-table", "t", dsn},
		"cannot name a Go type":    {"-table", "t", "-type", "-dsn=" + dsn},
		"cannot name a Go package": {"-table", "t", "-package", "a;b"},
		"want name=value":          {"-param", dsn},
		"DSN":                      {"-table", "t", "-dsn", "me:open sesame@localhost:9000"},
		"invalid DSN":              {"-table", "t"},
		"CLICKHOUSE_DSN":           {"-h"},
	} {
		var out strings.Builder
		stderr := withoutDSNs{&out}
		_, _ = fmt.Fprint(stderr, run(t.Context(), args, io.Discard, stderr))
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), "sesame") {
			t.Errorf("%q gives %s, want %q", args, &out, want)
		}
	}
}
