//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go/proto"
)

// A table is some rows, as each driver needs to know them. T is a row, and C
// is the same fields as a struct of slices.
type table[T, C any] struct {
	name, structure string
	// sortingKey is for the cells that insert into a MergeTree.
	sortingKey string
	rows       int
	// peerBlock is the number of rows in each block that the peers stream: a few MiB,
	// so that the server works on one while they fill the next.
	peerBlock int
	generate  func(i int, random *rand.Rand) T
	// sum touches every field, cheaply.
	sum func(T) uint64
	// row and add are what a user of chnative's column API writes by hand.
	row func(c *C, i int) T
	add func(c *C, r *T)
	// mapping is what a user of ch-go writes by hand.
	mapping func() mapping[T, C]
	// hasJSON says that the peers need a setting to read the table.
	hasJSON bool
}

// A mapping moves Go values to and from ch-go's columns. It checks none of them.
type mapping[T, C any] struct {
	columns proto.Input
	get     func(i int) T
	put     func(*T)
	// load fills empty slices from a block, and store fills empty columns from
	// slices. Both share memory wherever the types allow.
	load, store func(*C)
}

// columnsOf takes names and columns in turn.
func columnsOf(pairs ...any) (all proto.Input) {
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, proto.InputColumn{Name: pairs[i].(string), Data: pairs[i+1].(proto.ColInput)})
	}
	return all
}

// fieldsOf returns the fields of the struct at pointer, with embedded structs flattened.
func fieldsOf(pointer any) (fields []reflect.Value) {
	for field, value := range reflect.ValueOf(pointer).Elem().Fields() {
		if !field.Anonymous {
			fields = append(fields, value)
			continue
		}
		for _, inner := range value.Fields() {
			fields = append(fields, inner)
		}
	}
	return fields
}

// reslice cuts each of a struct's slices to [lo:hi].
func reslice[C any](c *C, lo, hi int) {
	for _, column := range fieldsOf(c) {
		column.Set(column.Slice(lo, hi))
	}
}

func length[C any](c *C) int {
	return fieldsOf(c)[0].Len()
}

func (t table[T, C]) sumColumns(c *C) (sum uint64) {
	for i := range length(c) {
		sum += t.sum(t.row(c, i))
	}
	return sum
}

// A labelColumn is LowCardinality(String). To read, it goes beyond ch-go's
// README: it takes the dictionary and the keys apart, and so makes each string
// once for a block, not once for a row.
type labelColumn struct {
	*proto.ColLowCardinality[string]
	raw        proto.ColLowCardinalityRaw
	dictionary proto.ColStr
	labels     []string
}

func newLabelColumn() *labelColumn {
	c := &labelColumn{ColLowCardinality: new(proto.ColStr).LowCardinality()}
	c.raw.Index = &c.dictionary
	return c
}

func (c *labelColumn) DecodeColumn(r *proto.Reader, rows int) error {
	c.raw.Reset()
	err := c.raw.DecodeColumn(r, rows)
	c.labels = c.labels[:0]
	for key := range c.dictionary.Rows() {
		c.labels = append(c.labels, c.dictionary.Row(key))
	}
	return err
}

func (c *labelColumn) Row(i int) string {
	if c.raw.Key == proto.KeyUInt8 {
		return c.labels[c.raw.Keys8[i]]
	}
	return c.labels[c.raw.Keys16[i]]
}

// An enumColumn spares ch-go the map lookups of its own Enum8 column.
type enumColumn struct {
	proto.ColEnum8
	name proto.ColumnType
}

func (c *enumColumn) Type() proto.ColumnType { return c.name }

func pointerTo[T any](v proto.Nullable[T]) *T {
	if !v.Set {
		return nil
	}
	return new(v.Value)
}

func nullable[T any](p *T) proto.Nullable[T] {
	if p == nil {
		return proto.Null[T]()
	}
	return proto.NewNullable(*p)
}

var (
	epoch    = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	words    = strings.Fields("request user session cache miss timeout retry upstream served failed GET POST /api/orders /api/cart in after from token")
	services = strings.Fields("gateway checkout search billing inventory auth mailer reports images shipping catalog payments")
)

func pick[T any](random *rand.Rand, from []T) T {
	return from[random.IntN(len(from))]
}

func sentence(random *rand.Rand, size int) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(pick(random, words) + " ")
		if random.IntN(4) == 0 {
			fmt.Fprint(&b, random.IntN(100000), " ")
		}
	}
	return strings.Clone(b.String()[:size])
}

func textSum(s string) uint64 {
	if s == "" {
		return 0
	}
	return uint64(len(s))<<8 + uint64(s[len(s)-1])
}

// hundredths rounds, so that a float which went through text gives the same checksum.
func hundredths(v float64) uint64 {
	return uint64(int64(v*100 + 0.5))
}
