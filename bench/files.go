//go:build unix

package main

import (
	"bytes"
	"io"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/native"
)

// export writes the rows as a Native file, in frames unless method is None.
func export(client *chnative.Client, file io.Writer, method compress.Method) (rows uint64) {
	if method != compress.None {
		file = compress.NewWriter(file, method)
	}
	w := native.NewWriter(file)
	for block, err := range client.Blocks(ctx, selectAll) {
		check(w.WriteBlock(must(block, err)))
		rows += uint64(block.Rows())
	}
	return rows
}

func (d *dataset[T]) load(file []byte, method compress.Method) uint64 {
	var r io.Reader = bytes.NewReader(file)
	if method != compress.None {
		r = compress.NewReader(r)
	}
	return d.tally(native.NewReader(r).Blocks())
}

func (d *dataset[T]) exporter(method compress.Method) side {
	return withOurs(func(client *chnative.Client) func() uint64 {
		return func() uint64 {
			if !d.auditing {
				return export(client, io.Discard, method)
			}
			var file bytes.Buffer
			export(client, &file, method)
			return d.load(file.Bytes(), method)
		}
	})
}

func (d *dataset[T]) importer(method compress.Method) side {
	return withOurs(func(client *chnative.Client) func() uint64 {
		var file bytes.Buffer
		export(client, &file, method)
		return func() uint64 { return d.load(file.Bytes(), method) }
	})
}
