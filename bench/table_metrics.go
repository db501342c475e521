//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/ClickHouse/ch-go/proto"
)

type metricRow struct {
	At     time.Time
	Name   string
	Host   string
	Series uint64
	Value  float64
	Count  uint32
}

type metricColumns struct {
	At     []time.Time
	Name   []string
	Host   []string
	Series []uint64
	Value  []float64
	Count  []uint32
}

var metricNames, hostNames = numbered("http_request_seconds_", 40), numbered("node-", 2000)

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

// metrics are samples of time series. They have no Enum and no NULL, so a
// small insert of them need not wait for the table's header.
var metrics = table[metricRow, metricColumns]{
	name:       "metrics",
	rows:       400_000,
	peerBlock:  65_536,
	sortingKey: "Name, Series, At",
	structure:  "At DateTime64(3), Name LowCardinality(String), Host String, Series UInt64, Value Float64, Count UInt32",
	generate: func(i int, random *rand.Rand) metricRow {
		name := random.IntN(len(metricNames))
		host := random.IntN(len(hostNames))
		return metricRow{
			At:     epoch.Add(time.Duration(i/10) * time.Millisecond),
			Name:   metricNames[name],
			Host:   hostNames[host],
			Series: uint64(name<<16|host) * 2654435761,
			Value:  float64(random.IntN(1e6)) / 100,
			Count:  random.Uint32N(500),
		}
	},
	sum: func(r metricRow) uint64 {
		return uint64(r.At.UnixMilli()) + textSum(r.Name) + textSum(r.Host) + r.Series + hundredths(r.Value) + uint64(r.Count)
	},
	row: func(c *metricColumns, i int) metricRow {
		return metricRow{c.At[i], c.Name[i], c.Host[i], c.Series[i], c.Value[i], c.Count[i]}
	},
	add: func(c *metricColumns, r *metricRow) {
		c.At = append(c.At, r.At)
		c.Name = append(c.Name, r.Name)
		c.Host = append(c.Host, r.Host)
		c.Series = append(c.Series, r.Series)
		c.Value = append(c.Value, r.Value)
		c.Count = append(c.Count, r.Count)
	},
	mapping: metricMapping,
}

func metricMapping() mapping[metricRow, metricColumns] {
	var (
		at     = new(proto.ColDateTime64).WithPrecision(proto.PrecisionMilli)
		name   = newLabelColumn()
		host   proto.ColStr
		series proto.ColUInt64
		value  proto.ColFloat64
		count  proto.ColUInt32
	)
	return mapping[metricRow, metricColumns]{
		columns: columnsOf("At", at, "Name", name, "Host", &host, "Series", &series, "Value", &value, "Count", &count),
		get: func(i int) metricRow {
			return metricRow{at.Row(i), name.Row(i), host.Row(i), series[i], value[i], count[i]}
		},
		put: func(r *metricRow) {
			at.Append(r.At)
			name.Append(r.Name)
			host.Append(r.Host)
			series.Append(r.Series)
			value.Append(r.Value)
			count.Append(r.Count)
		},
		load: func(c *metricColumns) {
			c.Series = series
			c.Value = value
			c.Count = count
			for i := range series {
				c.At = append(c.At, at.Row(i))
				c.Name = append(c.Name, name.Row(i))
				c.Host = append(c.Host, host.Row(i))
			}
		},
		store: func(c *metricColumns) {
			name.Values = c.Name
			series = c.Series
			value = c.Value
			count = c.Count
			host.AppendArr(c.Host)
			for _, t := range c.At {
				at.Append(t)
			}
		},
	}
}
