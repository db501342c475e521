package rowcodec

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chnative/chnative/native"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// table returns a target with the given kinds of default, as column, kind, ...
func table(structure string, kinds ...string) Target {
	return Target{Header: must(native.NewBlock(structure)), DefaultKind: func(column string) string {
		if i := slices.Index(kinds, column); i >= 0 {
			return kinds[i+1]
		}
		return ""
	}}
}

// show renders blocks as their rows, with ? for a missing value.
func show(blocks ...*native.Block) string {
	var lines []string
	for _, b := range blocks {
		must(0, b.Check())
		for n, row := range must(NewDecoder[Row](Options{}).Append(nil, b, b.Rows())) {
			var cells []string
			for i, f := range b.Fields {
				value := row.Values[i]
				if f.Missing != nil && f.Missing[n] == 1 {
					value = "?"
				}
				cells = append(cells, fmt.Sprintf("%s=%v", f.Name, value))
			}
			lines = append(lines, strings.Join(cells, " "))
		}
	}
	return strings.Join(lines, "; ")
}

func blocksOf(e *Encoded) (blocks []*native.Block) {
	for block, err := range e.Blocks() {
		blocks = append(blocks, must(block, err).Clone())
	}
	return blocks
}

func outcome(e *Encoded, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	defer e.Release()
	return show(blocksOf(e)...)
}

func bytesOf(blocks ...*native.Block) []byte {
	var out bytes.Buffer
	w := native.NewWriter(&out)
	for _, b := range blocks {
		must(0, w.WriteBlock(b))
	}
	return out.Bytes()
}

// expect checks an outcome in full or, for an error, that it has the words.
func expect(t *testing.T, got, want string) {
	t.Helper()
	words, isError := strings.CutPrefix(want, "error: ")
	if got != want && (!isError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, words)) {
		t.Errorf("\n got: %s\nwant: %s", got, want)
	}
}

type withID[V any] struct {
	ID uint64
	V  V
}

func sequence[T any](rows []T) func(yield func(T, error) bool) {
	return func(yield func(T, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}
