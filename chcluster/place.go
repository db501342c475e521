package chcluster

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/native"
)

// maxRecordedRows bounds the memory of an endless insert. Past it, a failure no longer lists rows.
const maxRecordedRows = 1 << 24

// A placer divides the blocks of one insert among the shards.
type placer struct {
	key   *key // nil if any shard will do
	slots []uint16
	// batch is the same for an insert and its repeats, or empty.
	batch string

	// rows has, for each shard, its rows in the latest block.
	rows [][]uint32
	// total counts the insert's rows, and record has the shard of each, unless they are too many.
	total  int
	record []uint16
}

// place sets p.rows.
func (p *placer) place(block *native.Block) error {
	if p.total+block.Rows() > maxRecordedRows {
		p.record = p.record[:0]
	}
	start := len(p.record)
	p.record = slices.Grow(p.record, block.Rows())[:start+block.Rows()]
	shards := p.record[start:]
	if err := p.choose(block, shards); err != nil {
		return err
	}
	p.total += block.Rows()
	for shard := range p.rows {
		p.rows[shard] = p.rows[shard][:0]
	}
	for row, shard := range shards {
		p.rows[shard] = append(p.rows[shard], uint32(row))
	}
	return nil
}

// choose sets each row's shard.
func (p *placer) choose(block *native.Block, shards []uint16) error {
	totalWeight := uint64(len(p.slots))
	if p.key != nil {
		if err := p.key.check(block); err != nil {
			return fmt.Errorf("a block differs from the insert's first: %w", err)
		}
		for row, value := range p.key.values(block) {
			shards[row] = p.slots[value%totalWeight]
		}
		return nil
	}
	shard := p.slots[p.anyKey()%totalWeight]
	for row := range shards {
		shards[row] = shard
	}
	return nil
}

// anyKey stands in for rand(), for a whole block. A repeat must reach the shard that can drop it.
func (p *placer) anyKey() uint64 {
	if p.batch != "" {
		return xxhash.Sum64String(p.batch)
	}
	return rand.Uint64()
}

// batchOf returns the text by which the repeats of an insert are known, if there is one.
func batchOf(options chnative.ResolvedOptions) string {
	if token := options.Settings[conn.DeduplicationToken]; token != nil {
		return fmt.Sprint(token)
	}
	return options.BatchID
}

// positions returns where each shard's rows were in the insert, or nil if that is no longer known.
func (p *placer) positions() [][]int {
	if p.total > maxRecordedRows {
		return nil
	}
	positions := make([][]int, len(p.rows))
	for row, shard := range p.record {
		positions[shard] = append(positions[shard], row)
	}
	return positions
}
