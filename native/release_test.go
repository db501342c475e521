package native_test

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

// firstReleaseBlock returns the only block of a file that the first release wrote.
func firstReleaseBlock(t *testing.T, name string, format native.Format) *native.Block {
	t.Helper()
	var file io.Reader = bytes.NewReader(must(os.ReadFile("testdata/first-release/" + name)))
	if strings.HasSuffix(name, ".zstd") {
		file = compress.NewReader(file)
	}
	r := native.NewReader(file)
	r.Format = format
	block, err := r.ReadBlock()
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return block
}

func tabSeparated(block *native.Block) string {
	var out []byte
	p := valuetext.Printer{Style: valuetext.Server}
	for row := range block.Rows() {
		for _, f := range block.Fields {
			text := must(p.AppendText(nil, f.Column, row))
			switch value, _ := valuetext.Unwrap(f.Column, row); {
			case value == nil:
				out = append(out, `\N`...)
			case valuetext.IsComposite(value.Type()):
				out = append(out, text...)
			default:
				out = sqltext.AppendEscaped(out, text, '\'')
			}
			out = append(out, '\t')
		}
		out[len(out)-1] = '\n'
	}
	return string(out)
}

func TestFilesOfTheFirstRelease(t *testing.T) {
	want := string(must(os.ReadFile("testdata/first-release/types.tsv")))
	for name, format := range map[string]native.Format{
		"plain.native":             {},
		"flattened.native":         {},
		"binary-types.native.zstd": {BinaryTypes: true},
		"sparse.native":            {Revision: 54488},
		"replicated.native":        {Revision: 54488},
	} {
		if got := tabSeparated(firstReleaseBlock(t, name, format)); got != want {
			t.Errorf("%s holds\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestFilesOfTheFirstReleaseThatExpand(t *testing.T) {
	for _, c := range []struct {
		name                 string
		revision, rows, size int
	}{
		{"wide-sparse.native.zstd", 54488, 65409, 250 * 65409 * 9},
		{"nulls.native.zstd", 0, 1_000_000, 25_000_000},
		{"shared-nulls.native.zstd", 0, 200, 200 * (16 + 1000*257)},
	} {
		block := firstReleaseBlock(t, c.name, native.Format{Revision: c.revision})
		if block.Rows() != c.rows || block.Size() != c.size {
			t.Errorf("%s has %d rows in %d bytes, want %d in %d", c.name, block.Rows(), block.Size(), c.rows, c.size)
		}
	}
}
