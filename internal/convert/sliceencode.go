package convert

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/chnative/chnative/native"
)

// Slice encodes all of rows, and passes each block to send, which must not keep it.
// The encoder is then used up.
//
// No block is sent unless every row is good. The columns that can fail are
// encoded first and kept; the others are encoded a block at a time.
func (e *Encoder[T]) Slice(rows []T, send func(*native.Block) error) error {
	if e.recent != nil {
		return e.rowByRow(rows, send)
	}
	perBlock, err := e.rowsPerBlock(rows)
	if err != nil {
		return err
	}
	first := e.block
	blocks, err := e.encodeParts(e.risky, rows, perBlock)
	if err != nil {
		return err
	}
	e.block = first
	defer e.Spares.Put(blocks...)
	for n, block := range blocks {
		// One set of columns serves every block, and so stays in cache.
		for _, i := range e.certain {
			block.Fields[i], e.block.Fields[i] = e.block.Fields[i], block.Fields[i]
			block.Fields[i].Column.Truncate(0)
		}
		e.block, e.rows = block, 0
		if err := e.encodeWindows(e.certain, part(rows, n, perBlock)); err != nil {
			return err
		}
		if err := send(block); err != nil {
			return err
		}
	}
	return nil
}

func part[T any](rows []T, n, size int) []T { return rows[n*size : min((n+1)*size, len(rows))] }

// encodeParts makes a block with some columns of each part of rows. The server
// is idle meanwhile, so several processors share the parts, unless that would run the user's code.
func (e *Encoder[T]) encodeParts(indexes []int, rows []T, perBlock int) ([]*native.Block, error) {
	const maxWorkers, partsPerWorker = 4, 2
	blocks := make([]*native.Block, (len(rows)+perBlock-1)/perBlock)
	workers := min(len(blocks)/partsPerWorker, maxWorkers, runtime.GOMAXPROCS(0))
	if workers < 2 || len(indexes) == 0 || slices.ContainsFunc(indexes, func(i int) bool { return callsUser(e.columns[i].goType) }) {
		return blocks, e.encodeRun(blocks, 0, indexes, rows, perBlock)
	}
	var helpers sync.WaitGroup
	failures := make([]error, workers)
	for w := range workers {
		worker, lo, hi := e, w*len(blocks)/workers, (w+1)*len(blocks)/workers
		if w > 0 {
			worker = &Encoder[T]{builder: newBuilder(e.Target), rowEncoder: e.rowEncoder}
		}
		helpers.Go(func() { failures[w] = worker.encodeRun(blocks[lo:hi], lo, indexes, rows, perBlock) })
	}
	helpers.Wait()
	return blocks, cmp.Or(failures...)
}

// encodeRun fills blocks with the parts from the first on.
func (e *Encoder[T]) encodeRun(blocks []*native.Block, first int, indexes []int, rows []T, perBlock int) error {
	e.taken = first * perBlock
	for n := range blocks {
		if n > 0 {
			e.take()
		}
		if err := e.encodeWindows(indexes, part(rows, first+n, perBlock)); err != nil {
			return err
		}
		blocks[n] = e.block
	}
	return nil
}

// rowsPerBlock judges by a sample, spread over the rows.
func (e *Encoder[T]) rowsPerBlock(rows []T) (int, error) {
	for i := 0; e.pointers && i < len(rows); i++ {
		if over(rows).isNil(i) {
			return 0, fmt.Errorf("row %d is nil", i)
		}
	}
	const samples = 16
	if len(rows) <= samples {
		return samples, nil
	}
	for i := range samples {
		// A bad row is reported later, when it is known to be the first.
		if row := i * (len(rows) / samples); e.encode(e.rowEncoder, e.all, over(rows[row:]), 1) == nil {
			e.rows++
		}
	}
	size := max(e.block.Size()/samples, 1)
	e.reset()
	e.taken = 0
	return min(max(e.fullSize/size, 1), blockRows), nil
}

func (e *Encoder[T]) encodeWindows(indexes []int, rows []T) error {
	const wideRow = 256 // below this, the prefetcher follows a field from row to row
	for window := range slices.Chunk(rows, windowRows(e.rowSize)) {
		if len(indexes) > 1 && sizeOf[T]() > wideRow {
			e.warmed += over(window).warm(len(window))
		}
		if err := e.encode(e.rowEncoder, indexes, over(window), len(window)); err != nil {
			return err
		}
		e.rows += len(window)
	}
	return nil
}

func (e *Encoder[T]) rowByRow(rows []T, send func(*native.Block) error) error {
	var blocks []*native.Block
	for i := range rows {
		if err := e.Add(&rows[i]); err != nil {
			return err
		}
		if i == len(rows)-1 {
			blocks = append(blocks, e.Block())
		} else if e.Full() {
			blocks = append(blocks, e.Take())
		}
	}
	defer e.Spares.Put(blocks...)
	for _, block := range blocks {
		if err := send(block); err != nil {
			return err
		}
	}
	return nil
}
