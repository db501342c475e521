package native_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/chnative/chnative/native"
)

// A trickle returns at most limit bytes from each read, and often fewer.
type trickle struct {
	io.Reader
	random *rand.Rand
	limit  int
}

func (r trickle) Read(p []byte) (int, error) {
	return r.Reader.Read(p[:min(len(p), 1+r.random.IntN(r.limit))])
}

// The reader guesses how many bytes a column of strings takes, and here it guesses badly.
func TestStringsOfUnevenLengths(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	noise := make([]byte, 1<<20)
	for i := range noise {
		noise[i] = byte(random.Uint32())
	}
	for range 40 {
		var file, again bytes.Buffer
		for range 3 {
			block, err := native.NewBlock("a String, b String, c UInt8")
			if err != nil {
				t.Fatal(err)
			}
			rows := 1 + random.IntN(1<<random.IntN(14))
			for _, f := range block.Fields[:2] {
				long, usual := random.IntN(rows), 1<<random.IntN(10)
				for row := range rows {
					size := random.IntN(usual)
					if row == long {
						size = random.IntN(1 << random.IntN(21))
					}
					f.Column.(*native.StringColumn).Append(noise[len(noise)-size:])
				}
			}
			block.Fields[2].Column.AppendZeros(rows)
			if err := native.NewWriter(&file).WriteBlock(block); err != nil {
				t.Fatal(err)
			}
		}
		for block, err := range native.NewReader(trickle{bytes.NewReader(file.Bytes()), random, 8 << random.IntN(18)}).Blocks() {
			if err != nil {
				t.Fatal(err)
			}
			rebuilt := block.Header()
			for row := range block.Rows() {
				for i, f := range block.Fields[:2] {
					rebuilt.Fields[i].Column.(*native.StringColumn).Append(f.Column.(*native.StringColumn).At(row))
				}
			}
			rebuilt.Fields[2] = block.Fields[2]
			if err := native.NewWriter(&again).WriteBlock(rebuilt); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(file.Bytes(), again.Bytes()) {
			t.Fatal("the strings came back changed")
		}
	}
}
