//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/google/uuid"
)

type logRow struct {
	At      time.Time
	ID      uint64
	Service string
	Level   string
	Message string
	Trace   uuid.UUID
	Took    float64
	Status  *int32
}

type logColumns struct {
	At      []time.Time
	ID      []uint64
	Service []string
	Level   []string
	Message []string
	Trace   []uuid.UUID
	Took    []float64
	Status  []*int32
}

const levelType = "Enum8('debug' = 1, 'info' = 2, 'warn' = 3, 'error' = 4)"

var levels = []string{1: "debug", 2: "info", 3: "warn", 4: "error"}

func levelNumber(name string) proto.Enum8 {
	switch name {
	case "debug":
		return 1
	case "info":
		return 2
	case "warn":
		return 3
	}
	return 4
}

var logs = table[logRow, logColumns]{
	name:       "logs",
	rows:       500_000,
	peerBlock:  32_768,
	sortingKey: "Service, At",
	structure: "At DateTime64(9), ID UInt64, Service LowCardinality(String), Level " + levelType +
		", Message String, Trace UUID, Took Float64, Status Nullable(Int32)",
	generate: func(i int, random *rand.Rand) logRow {
		r := logRow{
			At:      epoch.Add(time.Duration(i*1e6 + random.IntN(1e6))),
			ID:      uint64(i),
			Service: pick(random, services),
			Level:   pick(random, levels[1:]),
			Message: sentence(random, 50),
			Took:    float64(random.IntN(100000)) / 100,
		}
		for j := range r.Trace {
			r.Trace[j] = byte(random.Uint32())
		}
		if random.IntN(10) > 0 {
			r.Status = new(pick(random, []int32{200, 200, 200, 404, 500}))
		}
		return r
	},
	sum: func(r logRow) uint64 {
		sum := uint64(r.At.UnixNano()) + r.ID + uint64(r.Trace[3]) + hundredths(r.Took)
		sum += textSum(r.Service) + textSum(r.Level) + textSum(r.Message)
		if r.Status != nil {
			sum += uint64(*r.Status)
		}
		return sum
	},
	row: func(c *logColumns, i int) logRow {
		return logRow{c.At[i], c.ID[i], c.Service[i], c.Level[i], c.Message[i], c.Trace[i], c.Took[i], c.Status[i]}
	},
	add: func(c *logColumns, r *logRow) {
		c.At = append(c.At, r.At)
		c.ID = append(c.ID, r.ID)
		c.Service = append(c.Service, r.Service)
		c.Level = append(c.Level, r.Level)
		c.Message = append(c.Message, r.Message)
		c.Trace = append(c.Trace, r.Trace)
		c.Took = append(c.Took, r.Took)
		c.Status = append(c.Status, r.Status)
	},
	mapping: logMapping,
}

func logMapping() mapping[logRow, logColumns] {
	var (
		at      = new(proto.ColDateTime64).WithPrecision(proto.PrecisionNano)
		id      proto.ColUInt64
		service = newLabelColumn()
		level   = &enumColumn{name: levelType}
		message proto.ColStr
		trace   proto.ColUUID
		took    proto.ColFloat64
		status  = new(proto.ColInt32).Nullable()
	)
	return mapping[logRow, logColumns]{
		columns: columnsOf("At", at, "ID", &id, "Service", service, "Level", level,
			"Message", &message, "Trace", &trace, "Took", &took, "Status", status),
		get: func(i int) logRow {
			return logRow{
				at.Row(i), id[i], service.Row(i), levels[level.ColEnum8[i]],
				message.Row(i), trace[i], took[i], pointerTo(status.Row(i)),
			}
		},
		put: func(r *logRow) {
			at.Append(r.At)
			id.Append(r.ID)
			service.Append(r.Service)
			level.Append(levelNumber(r.Level))
			message.Append(r.Message)
			trace.Append(r.Trace)
			took.Append(r.Took)
			status.Append(nullable(r.Status))
		},
		load: func(c *logColumns) {
			c.ID = id
			c.Trace = trace
			c.Took = took
			for i := range id {
				c.At = append(c.At, at.Row(i))
				c.Service = append(c.Service, service.Row(i))
				c.Level = append(c.Level, levels[level.ColEnum8[i]])
				c.Message = append(c.Message, message.Row(i))
				c.Status = append(c.Status, pointerTo(status.Row(i)))
			}
		},
		store: func(c *logColumns) {
			id = c.ID
			service.Values = c.Service
			trace.AppendArr(c.Trace) // ch-go may reorder a UUID's bytes where it lies
			took = c.Took
			message.AppendArr(c.Message)
			for i := range c.ID {
				at.Append(c.At[i])
				level.Append(levelNumber(c.Level[i]))
				status.Append(nullable(c.Status[i]))
			}
		},
	}
}

type taggedRow struct {
	logRow
	Tags   []string
	Labels map[string]string
}

type taggedColumns struct {
	logColumns
	Tags   [][]string
	Labels []map[string]string
}

var taggedLogs = table[taggedRow, taggedColumns]{
	name:      "logs+array+map",
	rows:      80_000,
	peerBlock: 16_384,
	structure: logs.structure + ", Tags Array(String), Labels Map(String, String)",
	generate: func(i int, random *rand.Rand) taggedRow {
		first := random.IntN(len(words) - 4)
		return taggedRow{
			logRow: logs.generate(i, random),
			Tags:   words[first : first+1+random.IntN(4)],
			Labels: map[string]string{
				"host":    fmt.Sprint("node-", random.IntN(50)),
				"region":  pick(random, services[:3]),
				"version": fmt.Sprint("1.", random.IntN(9)),
			},
		}
	},
	sum: func(r taggedRow) uint64 {
		return logs.sum(r.logRow) + textSum(r.Tags[len(r.Tags)-1]) + uint64(len(r.Labels)) + textSum(r.Labels["host"])
	},
	row: func(c *taggedColumns, i int) taggedRow {
		return taggedRow{logs.row(&c.logColumns, i), c.Tags[i], c.Labels[i]}
	},
	add: func(c *taggedColumns, r *taggedRow) {
		logs.add(&c.logColumns, &r.logRow)
		c.Tags = append(c.Tags, r.Tags)
		c.Labels = append(c.Labels, r.Labels)
	},
	mapping: taggedMapping,
}

func taggedMapping() mapping[taggedRow, taggedColumns] {
	var (
		log    = logMapping()
		tags   = new(proto.ColStr).Array()
		labels = proto.NewMap[string, string](new(proto.ColStr), new(proto.ColStr))
	)
	return mapping[taggedRow, taggedColumns]{
		columns: append(log.columns, columnsOf("Tags", tags, "Labels", labels)...),
		get: func(i int) taggedRow {
			return taggedRow{log.get(i), tags.Row(i), labels.Row(i)}
		},
		put: func(r *taggedRow) {
			log.put(&r.logRow)
			tags.Append(r.Tags)
			labels.Append(r.Labels)
		},
		load: func(c *taggedColumns) {
			log.load(&c.logColumns)
			for i := range c.ID {
				c.Tags = append(c.Tags, tags.Row(i))
				c.Labels = append(c.Labels, labels.Row(i))
			}
		},
		store: func(c *taggedColumns) {
			log.store(&c.logColumns)
			tags.AppendArr(c.Tags)
			labels.AppendArr(c.Labels)
		},
	}
}
