//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
	"unsafe"

	"github.com/ClickHouse/ch-go/proto"
)

// group is the number of columns of each type.
const group = 20

type wideRow struct {
	U0, U1, U2, U3, U4, U5, U6, U7, U8, U9, U10, U11, U12, U13, U14, U15, U16, U17, U18, U19 uint64
	I0, I1, I2, I3, I4, I5, I6, I7, I8, I9, I10, I11, I12, I13, I14, I15, I16, I17, I18, I19 int32
	F0, F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12, F13, F14, F15, F16, F17, F18, F19 float64
	S0, S1, S2, S3, S4, S5, S6, S7, S8, S9, S10, S11, S12, S13, S14, S15, S16, S17, S18, S19 string
	T0, T1, T2, T3, T4, T5, T6, T7, T8, T9, T10, T11, T12, T13, T14, T15, T16, T17, T18, T19 time.Time
}

type wideColumns struct {
	U0, U1, U2, U3, U4, U5, U6, U7, U8, U9, U10, U11, U12, U13, U14, U15, U16, U17, U18, U19 []uint64
	I0, I1, I2, I3, I4, I5, I6, I7, I8, I9, I10, I11, I12, I13, I14, I15, I16, I17, I18, I19 []int32
	F0, F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12, F13, F14, F15, F16, F17, F18, F19 []float64
	S0, S1, S2, S3, S4, S5, S6, S7, S8, S9, S10, S11, S12, S13, S14, S15, S16, S17, S18, S19 []string
	T0, T1, T2, T3, T4, T5, T6, T7, T8, T9, T10, T11, T12, T13, T14, T15, T16, T17, T18, T19 []time.Time
}

// groups is the memory of those structs, so that a loop costs what a hundred lines would.
type groups[U, I, F, S, T any] struct {
	U [group]U
	I [group]I
	F [group]F
	S [group]S
	T [group]T
}

type (
	rowGroups    = groups[uint64, int32, float64, string, time.Time]
	columnGroups = groups[[]uint64, []int32, []float64, []string, []time.Time]
)

func (r *wideRow) groups() *rowGroups { return (*rowGroups)(unsafe.Pointer(r)) }

func (c *wideColumns) groups() *columnGroups { return (*columnGroups)(unsafe.Pointer(c)) }

func wideStructure() string {
	var columns []string
	for j := range group {
		columns = append(columns, fmt.Sprintf("U%d UInt64, I%[1]d Int32, F%[1]d Float64, S%[1]d String, T%[1]d DateTime", j))
	}
	return strings.Join(columns, ", ")
}

var wide = table[wideRow, wideColumns]{
	name:      "100 columns",
	rows:      30_000,
	peerBlock: 4_096,
	structure: wideStructure(),
	generate: func(i int, random *rand.Rand) (row wideRow) {
		r := row.groups()
		for j := range group {
			r.U[j] = random.Uint64N(1 << (2*j + 1))
			r.I[j] = random.Int32N(1000)
			r.F[j] = float64(random.IntN(10000)) / 8
			r.S[j] = pick(random, words)
			r.T[j] = epoch.Add(time.Duration(i+j) * time.Second)
		}
		return row
	},
	sum: func(row wideRow) (sum uint64) {
		r := row.groups()
		for j := range group {
			sum += r.U[j] + uint64(r.I[j]) + uint64(int64(r.F[j])) + uint64(len(r.S[j])) + uint64(r.T[j].Unix())
		}
		return sum
	},
	row: func(columns *wideColumns, i int) (row wideRow) {
		r := row.groups()
		c := columns.groups()
		for j := range group {
			r.U[j] = c.U[j][i]
			r.I[j] = c.I[j][i]
			r.F[j] = c.F[j][i]
			r.S[j] = c.S[j][i]
			r.T[j] = c.T[j][i]
		}
		return row
	},
	add: func(columns *wideColumns, row *wideRow) {
		r := row.groups()
		c := columns.groups()
		for j := range group {
			c.U[j] = append(c.U[j], r.U[j])
			c.I[j] = append(c.I[j], r.I[j])
			c.F[j] = append(c.F[j], r.F[j])
			c.S[j] = append(c.S[j], r.S[j])
			c.T[j] = append(c.T[j], r.T[j])
		}
	},
	mapping: wideMapping,
}

func wideMapping() (m mapping[wideRow, wideColumns]) {
	var c groups[proto.ColUInt64, proto.ColInt32, proto.ColFloat64, proto.ColStr, proto.ColDateTime]
	for j := range group {
		n := fmt.Sprint(j)
		m.columns = append(m.columns, columnsOf("U"+n, &c.U[j], "I"+n, &c.I[j], "F"+n, &c.F[j], "S"+n, &c.S[j], "T"+n, &c.T[j])...)
	}
	m.get = func(i int) (row wideRow) {
		r := row.groups()
		for j := range group {
			r.U[j] = c.U[j][i]
			r.I[j] = c.I[j][i]
			r.F[j] = c.F[j][i]
			r.S[j] = c.S[j].Row(i)
			r.T[j] = c.T[j].Row(i)
		}
		return row
	}
	m.put = func(row *wideRow) {
		r := row.groups()
		for j := range group {
			c.U[j].Append(r.U[j])
			c.I[j].Append(r.I[j])
			c.F[j].Append(r.F[j])
			c.S[j].Append(r.S[j])
			c.T[j].Append(r.T[j])
		}
	}
	m.load = func(columns *wideColumns) {
		s := columns.groups()
		for j := range group {
			s.U[j] = c.U[j]
			s.I[j] = c.I[j]
			s.F[j] = c.F[j]
			for i := range c.U[j] {
				s.S[j] = append(s.S[j], c.S[j].Row(i))
				s.T[j] = append(s.T[j], c.T[j].Row(i))
			}
		}
	}
	m.store = func(columns *wideColumns) {
		s := columns.groups()
		for j := range group {
			c.U[j] = s.U[j]
			c.I[j] = s.I[j]
			c.F[j] = s.F[j]
			c.S[j].AppendArr(s.S[j])
			for _, t := range s.T[j] {
				c.T[j].Append(t)
			}
		}
	}
	return m
}
