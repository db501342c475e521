package integration

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chnative/chnative/native"
)

func TestFilesOfTheFirstReleaseLoadAsTheyWereAndRewritten(t *testing.T) {
	const dir = "../native/testdata/first-release/"
	e := newEnv(t)
	want := string(must(os.ReadFile(dir + "types.tsv")))
	for name, revision := range map[string]int{"plain.native": 0, "flattened.native": 0, "sparse.native": 54488, "replicated.native": 54488} {
		old := must(os.ReadFile(dir + name))
		r := native.NewReader(bytes.NewReader(old))
		r.Revision = revision
		block := must(r.ReadBlock())
		var rewritten bytes.Buffer
		check(t, native.NewWriter(&rewritten).WriteBlock(block))
		if revision == 0 && !bytes.Equal(rewritten.Bytes(), old) {
			t.Errorf("%s is written in other bytes", name)
		}

		var structure []string
		for _, f := range block.Fields {
			structure = append(structure, fmt.Sprint(f.Name, " ", f.Column.Type()))
		}
		table := e.table(strings.Join(structure, ", "))
		must(e.post("INSERT INTO "+table+" FORMAT Native", rewritten.String()))
		equal(t, e.raw("SELECT * FROM "+table), want)
	}
}

// The server sends these in a few bytes, thousands of times fewer than they take in memory.
func TestResultsThatExpandOpenWhole(t *testing.T) {
	e := newEnv(t)
	var structure []string
	for i := range 300 {
		structure = append(structure, fmt.Sprintf("s%d String", i))
	}
	wide := e.tableWith("id UInt8, "+strings.Join(structure, ", "), "MergeTree ORDER BY ()")
	e.http("INSERT INTO %s (id) SELECT 0 FROM numbers(70000)", wide)
	for query, want := range map[string]struct {
		rows int
		form native.Serialization
	}{
		"SELECT COLUMNS('^s') FROM " + wide:                                              {70_000, native.Sparse},
		"SELECT repeat(toString(number), 2000), arrayJoin(range(70000)) FROM numbers(1)": {70_000, native.Replicated},
	} {
		rows, largest := 0, 0
		for block, err := range e.client.Blocks(e.ctx, query) {
			check(t, err)
			rows += block.Rows()
			if block.Fields[0].Layout.Serialization == want.form {
				largest = max(largest, block.Size())
			}
		}
		if rows != want.rows || largest < 128<<20 {
			t.Errorf("%s: %d rows came, and the largest %v block has %d bytes", query, rows, want.form, largest)
		}
	}
}
