//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
	"unsafe"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

// A table is some rows, as each driver needs to know them.
type table[T any] struct {
	name, structure string
	rows            int
	generate        func(i int, random *rand.Rand) T
	// sum touches every field, cheaply.
	sum func(T) uint64
	// mapping is what a user of ch-go writes by hand.
	mapping func() mapping[T]
	// reading, if set, is a quicker mapping that only reads.
	reading func() mapping[T]
	// chGoSetting is a setting that ch-go needs to read the table.
	chGoSetting string
	// fields returns pointers to a row's fields, and values the fields, for database/sql.
	fields, values func(*T) []any
}

type mapping[T any] struct {
	columns proto.Input
	get     func(i int) T
	put     func(*T)
}

func columnsOf(pairs ...any) (all proto.Input) {
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, proto.InputColumn{Name: pairs[i].(string), Data: pairs[i+1].(proto.ColInput)})
	}
	return all
}

var (
	epoch    = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	levels   = []string{1: "debug", 2: "info", 3: "warn", 4: "error"}
	words    = strings.Fields("request user session cache miss timeout retry upstream served failed GET POST /api/orders /api/cart in after from token")
	services = strings.Fields("gateway checkout search billing inventory auth mailer reports images shipping catalog payments")
)

func sentence(random *rand.Rand, size int) string {
	var b strings.Builder
	for b.Len() < size {
		if b.WriteString(words[random.IntN(len(words))] + " "); random.IntN(4) == 0 {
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

const levelMembers = "'debug' = 1, 'info' = 2, 'warn' = 3, 'error' = 4"

// levelColumn spares ch-go the map lookups of its own enum column.
type levelColumn struct{ proto.ColEnum8 }

func (levelColumn) Type() proto.ColumnType { return "Enum8(" + levelMembers + ")" }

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

var logs = table[logRow]{
	name: "logs", rows: 2_000_000,
	structure: "At DateTime64(9), ID UInt64, Service LowCardinality(String), Level Enum8(" + levelMembers + "), Message String, Trace UUID, Took Float64, Status Nullable(Int32)",
	generate: func(i int, random *rand.Rand) logRow {
		r := logRow{
			At: epoch.Add(time.Duration(i*1e6 + random.IntN(1e6))), ID: uint64(i), Service: services[random.IntN(len(services))], Level: levels[1+random.IntN(4)],
			Message: sentence(random, 50), Took: float64(random.IntN(100000)) / 100,
		}
		for j := range r.Trace {
			r.Trace[j] = byte(random.Uint32())
		}
		if random.IntN(10) > 0 {
			r.Status = new([]int32{200, 200, 200, 404, 500}[random.IntN(5)])
		}
		return r
	},
	sum: func(r logRow) uint64 {
		sum := uint64(r.At.UnixNano()) + r.ID + textSum(r.Service) + textSum(r.Level) + textSum(r.Message) + uint64(r.Trace[3]) + uint64(int64(r.Took))
		if r.Status != nil {
			sum += uint64(*r.Status)
		}
		return sum
	},
	mapping: logMapping, reading: rawLogMapping,
	fields: func(r *logRow) []any {
		return []any{&r.At, &r.ID, &r.Service, &r.Level, &r.Message, &r.Trace, &r.Took, &r.Status}
	},
	values: func(r *logRow) []any {
		return []any{r.At, r.ID, r.Service, r.Level, r.Message, r.Trace, r.Took, r.Status}
	},
}

// logColumns are the columns of the log rows, but for Service.
type logColumns struct {
	at      *proto.ColDateTime64
	id      proto.ColUInt64
	level   levelColumn
	message proto.ColStr
	trace   proto.ColUUID
	took    proto.ColFloat64
	status  *proto.ColNullable[int32]
}

func newLogColumns(service proto.ColInput) (*logColumns, proto.Input) {
	c := &logColumns{at: new(proto.ColDateTime64).WithPrecision(proto.PrecisionNano), status: new(proto.ColInt32).Nullable()}
	return c, columnsOf("At", c.at, "ID", &c.id, "Service", service, "Level", &c.level, "Message", &c.message, "Trace", &c.trace, "Took", &c.took, "Status", c.status)
}

func (c *logColumns) get(r *logRow, i int) {
	r.At, r.ID, r.Level, r.Message, r.Trace, r.Took = c.at.Row(i), c.id[i], levels[c.level.ColEnum8[i]], c.message.Row(i), c.trace[i], c.took[i]
	if v := c.status.Row(i); v.Set {
		r.Status = new(v.Value)
	}
}

func logMapping() mapping[logRow] {
	service := new(proto.ColStr).LowCardinality()
	c, columns := newLogColumns(service)
	return mapping[logRow]{
		columns,
		func(i int) (r logRow) {
			r.Service = service.Row(i)
			c.get(&r, i)
			return r
		},
		func(r *logRow) {
			c.at.Append(r.At)
			c.id.Append(r.ID)
			service.Append(r.Service)
			c.level.Append(levelNumber(r.Level))
			c.message.Append(r.Message)
			c.trace.Append(r.Trace)
			c.took.Append(r.Took)
			if r.Status != nil {
				c.status.Append(proto.NewNullable(*r.Status))
			} else {
				c.status.Append(proto.Null[int32]())
			}
		},
	}
}

// rawLogMapping goes beyond ch-go's README: it reads the dictionary and its
// keys by hand, and so makes each name once for a block, not once for a row.
func rawLogMapping() mapping[logRow] {
	var dictionary proto.ColStr
	var names []string
	service := &proto.ColLowCardinalityRaw{Index: &dictionary}
	c, columns := newLogColumns(service)
	return mapping[logRow]{columns: columns, get: func(i int) (r logRow) {
		if i == 0 {
			names = names[:0]
			for key := range dictionary.Rows() {
				names = append(names, dictionary.Row(key))
			}
		}
		r.Service = names[service.Keys8[i]]
		c.get(&r, i)
		return r
	}}
}

type numberRow struct{ N uint64 }

var numbers = table[numberRow]{
	name: "uint64", rows: 10_000_000, structure: "N UInt64",
	generate: func(i int, random *rand.Rand) numberRow { return numberRow{uint64(i*16 + random.IntN(16))} },
	sum:      func(r numberRow) uint64 { return r.N },
	mapping: func() mapping[numberRow] {
		var n proto.ColUInt64
		return mapping[numberRow]{columnsOf("N", &n), func(i int) numberRow { return numberRow{n[i]} }, func(r *numberRow) { n.Append(r.N) }}
	},
}

type taggedRow struct {
	logRow
	Tags   []string
	Labels map[string]string
}

var taggedLogs = table[taggedRow]{
	name: "logs+array+map", rows: 300_000, structure: logs.structure + ", Tags Array(String), Labels Map(String, String)",
	generate: func(i int, random *rand.Rand) taggedRow {
		first := random.IntN(len(words) - 4)
		return taggedRow{logs.generate(i, random), words[first : first+1+random.IntN(4)], map[string]string{
			"host": fmt.Sprint("node-", random.IntN(50)), "region": services[random.IntN(3)], "version": fmt.Sprint("1.", random.IntN(9)),
		}}
	},
	sum: func(r taggedRow) uint64 {
		return logs.sum(r.logRow) + textSum(r.Tags[len(r.Tags)-1]) + uint64(len(r.Labels)) + textSum(r.Labels["host"])
	},
	mapping: func() mapping[taggedRow] { return taggedMapping(logMapping()) },
	reading: func() mapping[taggedRow] { return taggedMapping(rawLogMapping()) },
}

func taggedMapping(log mapping[logRow]) mapping[taggedRow] {
	tags, labels := new(proto.ColStr).Array(), proto.NewMap[string, string](new(proto.ColStr), new(proto.ColStr))
	return mapping[taggedRow]{
		append(log.columns, columnsOf("Tags", tags, "Labels", labels)...),
		func(i int) taggedRow { return taggedRow{log.get(i), tags.Row(i), labels.Row(i)} },
		func(r *taggedRow) {
			log.put(&r.logRow)
			tags.Append(r.Tags)
			labels.Append(r.Labels)
		},
	}
}

const group = 20

type wideRow struct {
	U0, U1, U2, U3, U4, U5, U6, U7, U8, U9, U10, U11, U12, U13, U14, U15, U16, U17, U18, U19 uint64
	I0, I1, I2, I3, I4, I5, I6, I7, I8, I9, I10, I11, I12, I13, I14, I15, I16, I17, I18, I19 int32
	F0, F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12, F13, F14, F15, F16, F17, F18, F19 float64
	S0, S1, S2, S3, S4, S5, S6, S7, S8, S9, S10, S11, S12, S13, S14, S15, S16, S17, S18, S19 string
	T0, T1, T2, T3, T4, T5, T6, T7, T8, T9, T10, T11, T12, T13, T14, T15, T16, T17, T18, T19 time.Time
}

// wideArrays is wideRow's memory, so that a loop costs what a hundred lines would.
type wideArrays struct {
	U [group]uint64
	I [group]int32
	F [group]float64
	S [group]string
	T [group]time.Time
}

func (r *wideRow) arrays() *wideArrays { return (*wideArrays)(unsafe.Pointer(r)) }

var wide = table[wideRow]{
	name: "100 columns", rows: 150_000,
	structure: func() string {
		var columns []string
		for i := range group {
			columns = append(columns, fmt.Sprintf("U%d UInt64, I%[1]d Int32, F%[1]d Float64, S%[1]d String, T%[1]d DateTime", i))
		}
		return strings.Join(columns, ", ")
	}(),
	generate: func(i int, random *rand.Rand) (r wideRow) {
		for j, a := 0, r.arrays(); j < group; j++ {
			a.U[j], a.I[j], a.F[j] = random.Uint64N(1<<(2*j+1)), random.Int32N(1000), float64(random.IntN(10000))/8
			a.S[j], a.T[j] = words[random.IntN(len(words))], epoch.Add(time.Duration(i+j)*time.Second)
		}
		return r
	},
	sum: func(r wideRow) (sum uint64) {
		for j, a := 0, r.arrays(); j < group; j++ {
			sum += a.U[j] + uint64(a.I[j]) + uint64(int64(a.F[j])) + uint64(len(a.S[j])) + uint64(a.T[j].Unix())
		}
		return sum
	},
	mapping: func() (m mapping[wideRow]) {
		var (
			u [group]proto.ColUInt64
			n [group]proto.ColInt32
			f [group]proto.ColFloat64
			s [group]proto.ColStr
			t [group]proto.ColDateTime
		)
		for j := range group {
			m.columns = append(m.columns, columnsOf(fmt.Sprint("U", j), &u[j], fmt.Sprint("I", j), &n[j], fmt.Sprint("F", j), &f[j], fmt.Sprint("S", j), &s[j], fmt.Sprint("T", j), &t[j])...)
		}
		m.get = func(i int) (r wideRow) {
			for j, a := 0, r.arrays(); j < group; j++ {
				a.U[j], a.I[j], a.F[j], a.S[j], a.T[j] = u[j][i], n[j][i], f[j][i], s[j].Row(i), t[j].Row(i)
			}
			return r
		}
		m.put = func(r *wideRow) {
			for j, a := 0, r.arrays(); j < group; j++ {
				u[j].Append(a.U[j])
				n[j].Append(a.I[j])
				f[j].Append(a.F[j])
				s[j].Append(a.S[j])
				t[j].Append(a.T[j])
			}
		}
		return m
	},
}

type textRow struct {
	ID   uint64
	Body string
}

var longStrings = table[textRow]{
	name: "long strings", rows: 50_000, structure: "ID UInt64, Body String",
	generate: func(i int, random *rand.Rand) textRow {
		return textRow{uint64(i), sentence(random, 500+random.IntN(3000))}
	},
	sum: func(r textRow) uint64 { return r.ID + textSum(r.Body) },
	mapping: func() mapping[textRow] {
		var id proto.ColUInt64
		var body proto.ColStr
		return mapping[textRow]{columnsOf("ID", &id, "Body", &body), func(i int) textRow { return textRow{id[i], body.Row(i)} }, func(r *textRow) {
			id.Append(r.ID)
			body.Append(r.Body)
		}}
	},
}

type priceRow struct{ Price, Tax, Total decimal.Decimal }

type priceColumn struct{ proto.ColDecimal64 }

func (priceColumn) Type() proto.ColumnType { return "Decimal(18, 4)" }

func (c *priceColumn) get(i int) decimal.Decimal { return decimal.New(int64(c.ColDecimal64[i]), -4) }

// put trusts the value to have the column's scale, as no driver may.
func (c *priceColumn) put(d decimal.Decimal) { c.Append(proto.Decimal64(d.CoefficientInt64())) }

var decimals = table[priceRow]{
	name: "decimals", rows: 1_000_000, structure: "Price Decimal(18, 4), Tax Decimal(18, 4), Total Decimal(18, 4)",
	generate: func(_ int, random *rand.Rand) priceRow {
		price := random.Int64N(1e9)
		return priceRow{decimal.New(price, -4), decimal.New(price/5, -4), decimal.New(-price-price/5, -4)}
	},
	sum: func(r priceRow) uint64 {
		return uint64(r.Price.CoefficientInt64() + 3*r.Tax.CoefficientInt64() + 5*r.Total.CoefficientInt64())
	},
	mapping: func() mapping[priceRow] {
		var price, tax, total priceColumn
		return mapping[priceRow]{columnsOf("Price", &price, "Tax", &tax, "Total", &total), func(i int) priceRow { return priceRow{price.get(i), tax.get(i), total.get(i)} }, func(r *priceRow) {
			price.put(r.Price)
			tax.put(r.Tax)
			total.put(r.Total)
		}}
	},
}

type sparseRow struct {
	ID, Clicks uint64
	Revenue    float64
	Referrer   string
}

var sparse = table[sparseRow]{
	name: "sparse", rows: 3_000_000, structure: "ID UInt64, Clicks UInt64, Revenue Float64, Referrer String",
	generate: func(i int, random *rand.Rand) sparseRow {
		if random.IntN(50) > 0 {
			return sparseRow{ID: uint64(i)}
		}
		return sparseRow{uint64(i), random.Uint64N(100), float64(random.IntN(1000)), words[random.IntN(len(words))]}
	},
	sum: func(r sparseRow) uint64 { return r.ID + r.Clicks + uint64(int64(r.Revenue)) + textSum(r.Referrer) },
	mapping: func() mapping[sparseRow] {
		var id, clicks proto.ColUInt64
		var revenue proto.ColFloat64
		var referrer proto.ColStr
		return mapping[sparseRow]{
			columnsOf("ID", &id, "Clicks", &clicks, "Revenue", &revenue, "Referrer", &referrer),
			func(i int) sparseRow { return sparseRow{id[i], clicks[i], revenue[i], referrer.Row(i)} },
			func(r *sparseRow) {
				id.Append(r.ID)
				clicks.Append(r.Clicks)
				revenue.Append(r.Revenue)
				referrer.Append(r.Referrer)
			},
		}
	},
}

type documentRow struct {
	ID  uint64
	Doc map[string]any
}

var documents = table[documentRow]{
	name: "JSON", rows: 100_000, structure: "ID UInt64, Doc JSON", chGoSetting: "output_format_native_write_json_as_string",
	generate: func(i int, random *rand.Rand) documentRow {
		return documentRow{uint64(i), map[string]any{
			"event": words[random.IntN(len(words))], "count": random.Int64N(1000), "score": float64(random.IntN(1000)) + 0.5, "ok": random.IntN(2) == 0,
			"user": map[string]any{"id": random.Int64N(1e6), "plan": services[random.IntN(3)]},
		}}
	},
	sum: func(r documentRow) uint64 {
		event := r.Doc["event"]
		if wrapped, ok := event.(interface{ Any() any }); ok {
			event = wrapped.Any()
		}
		return r.ID + uint64(len(r.Doc)+len(r.Doc["user"].(map[string]any))) + textSum(event.(string))
	},
	mapping: func() mapping[documentRow] {
		var id proto.ColUInt64
		var doc proto.ColJSONStr
		return mapping[documentRow]{columnsOf("ID", &id, "Doc", &doc), func(i int) documentRow {
			r := documentRow{ID: id[i]}
			check(json.Unmarshal(doc.Str.RowBytes(i), &r.Doc))
			return r
		}, func(r *documentRow) {
			id.Append(r.ID)
			doc.AppendBytes(must(json.Marshal(r.Doc)))
		}}
	},
}

type documentText struct {
	ID  uint64
	Doc string
}

// documentTexts are the documents as text, which the peers leave for the server to parse.
var documentTexts = table[documentText]{
	name: "JSON text", rows: documents.rows, structure: documents.structure,
	generate: func(i int, random *rand.Rand) documentText {
		return documentText{uint64(i), string(must(json.Marshal(documents.generate(i, random).Doc)))}
	},
	sum: func(r documentText) uint64 { return r.ID + textSum(r.Doc) },
	mapping: func() mapping[documentText] {
		var id proto.ColUInt64
		var doc proto.ColJSONStr
		return mapping[documentText]{columns: columnsOf("ID", &id, "Doc", &doc), put: func(r *documentText) {
			id.Append(r.ID)
			doc.Append(r.Doc)
		}}
	},
}
