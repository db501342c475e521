package integration

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
)

// These tables have the shape of those that OpenTelemetry's collector writes.

const telemetryLogs = `Timestamp DateTime64(9), TimestampTime DateTime DEFAULT toDateTime(Timestamp), TraceId String, SpanId String, TraceFlags UInt8,
	SeverityText LowCardinality(String), SeverityNumber UInt8, ServiceName LowCardinality(String), Body String,
	ResourceAttributes Map(LowCardinality(String), String), LogAttributes Map(LowCardinality(String), String)`

type telemetryLog struct {
	Timestamp                         time.Time
	TraceID, SpanID                   string
	TraceFlags                        uint8
	SeverityText                      string
	SeverityNumber                    int32
	ServiceName, Body                 string
	ResourceAttributes, LogAttributes map[string]string
}

type telemetryLogColumns struct {
	Timestamp                         []time.Time
	TraceID, SpanID                   []string
	TraceFlags                        []uint8
	SeverityText                      []string
	SeverityNumber                    []int32
	ServiceName, Body                 []string
	ResourceAttributes, LogAttributes []map[string]string
}

const telemetrySpans = `Timestamp DateTime64(9), TraceId String, SpanId String, SpanName LowCardinality(String), SpanKind Enum8('Server' = 2, 'Client' = 3),
	SpanAttributes Map(LowCardinality(String), String), Duration UInt64,
	Events Nested(Timestamp DateTime64(9), Name LowCardinality(String), Attributes Map(LowCardinality(String), String)),
	Links Nested(TraceId String, SpanId String)`

type (
	telemetrySpan struct {
		Timestamp                           time.Time
		TraceID, SpanID, SpanName, SpanKind string
		SpanAttributes                      map[string]string
		Duration                            uint64
		Events                              []telemetryEvent
		Links                               []telemetryLink
	}
	telemetryEvent struct {
		Timestamp  time.Time
		Name       string
		Attributes map[string]string
	}
	telemetryLink struct {
		TraceID string `json:"TraceId"`
		SpanID  string `json:"SpanId"`
	}
	telemetrySpanColumns struct {
		Timestamp                           []time.Time
		TraceID, SpanID, SpanName, SpanKind []string
		SpanAttributes                      []map[string]string
		Duration                            []uint64
		Events                              [][]telemetryEvent
		Links                               [][]telemetryLink
	}
)

func telemetryTime(i int) time.Time { return time.Unix(1709632800, int64(i)*1_000_003).UTC() }

func telemetryAttributes(i int) map[string]string {
	attributes := map[string]string{}
	for n := range i % 4 {
		attributes[fmt.Sprint("key.", (i+n)%9)] = fmt.Sprint("value ", i)
	}
	return attributes
}

// transposed returns rows as a struct with a slice for each of their fields.
func transposed[Columns, Row any](rows []Row) (columns Columns) {
	for field, list := range reflect.ValueOf(&columns).Elem().Fields() {
		for _, row := range rows {
			list.Set(reflect.Append(list, reflect.ValueOf(row).FieldByName(field.Name)))
		}
	}
	return columns
}

// sameInEveryForm stores rows in every form, and compares each table with what
// the server makes of their JSON. It then reads them back in every form.
func sameInEveryForm[Columns, Row any](e *env, structure, selected string, rows []Row) {
	e.Helper()
	const engine = "MergeTree ORDER BY Timestamp"
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = string(must(json.Marshal(row)))
	}
	// Unflattened, a Nested takes a list of objects.
	nested := fmt.Sprint("t", tables.Add(1))
	e.http("CREATE TABLE %s (%s) ENGINE = %s SETTINGS flatten_nested = 0", nested, structure, engine)
	must(e.post("INSERT INTO "+nested+" FORMAT JSONEachRow", strings.Join(lines, "\n"), "date_time_input_format", "best_effort", "input_format_skip_unknown_fields", "0"))
	var table string
	holdsTheRows := func(insert func() error) {
		e.Helper()
		table = e.tableWith(structure, engine)
		check(e, insert())
		names := e.http("SELECT arrayStringConcat(groupArray(name), ', ') FROM system.columns WHERE database = currentDatabase() AND table = '%s'", table)
		const digest = "SELECT count(), sum(cityHash64(formatRow('TSV', %s))) FROM %s"
		e.holds(fmt.Sprintf(digest, names, table), e.http(digest, names, nested))
	}
	columns := transposed[Columns](rows)
	holdsTheRows(func() error { return chnative.Insert(e.ctx, e.client, table, rows) })
	holdsTheRows(func() error { return chnative.InsertSeq(e.ctx, e.client, table, seqOf(rows...)) })
	holdsTheRows(func() error { return chnative.Insert(e.ctx, e.client, table, recordsOf(lines)) })
	holdsTheRows(func() error { return chnative.InsertColumns(e.ctx, e.client, table, columns) })
	record := chnative.Record{}
	for field, list := range reflect.ValueOf(columns).Fields() {
		record[field.Name] = list.Interface()
	}
	holdsTheRows(func() error { return chnative.InsertColumns(e.ctx, e.client, table, record) })

	query := "SELECT " + selected + " FROM " + table + " ORDER BY Timestamp SETTINGS session_timezone = 'UTC', max_block_size = 3000"
	sameJSON(e, all[Row](e, query), rows)
	done := 0
	for got, err := range chnative.QueryColumns[Columns](e.ctx, e.client, query) {
		check(e, err)
		n := reflect.ValueOf(got).Field(0).Len()
		sameJSON(e, got, transposed[Columns](rows[done:done+n]))
		done += n
	}
	equal(e, done, len(rows))

	// What is read as Records, of values or of slices, can be written again.
	holdsTheRows(func() error { return chnative.Insert(e.ctx, e.client, table, all[chnative.Record](e, query)) })
	holdsTheRows(func() error {
		for got, err := range chnative.QueryColumns[chnative.Record](e.ctx, e.client, query) {
			check(e, err)
			check(e, chnative.InsertColumns(e.ctx, e.client, table, got))
		}
		return nil
	})
}

func sameJSON[T any](e *env, got, want T) {
	e.Helper()
	if a, b := must(json.Marshal(got)), must(json.Marshal(want)); string(a) != string(b) {
		e.Errorf("\n got: %.500s\nwant: %.500s", a, b)
	}
}

func TestTelemetryLogsAsStructsRecordsAndColumns(t *testing.T) {
	logs := make([]telemetryLog, 7000)
	for i := range logs {
		logs[i] = telemetryLog{
			telemetryTime(i), fmt.Sprintf("%032x", i), fmt.Sprintf("%016x", i), uint8(i % 2), []string{"INFO", "ERROR"}[i%2], int32(i % 24),
			fmt.Sprint("service", i%5), strings.Repeat("text ", i%150), telemetryAttributes(i / 100), telemetryAttributes(i),
		}
	}
	sameInEveryForm[telemetryLogColumns](newEnv(t), telemetryLogs, "* EXCEPT TimestampTime", logs)
}

func TestTelemetrySpansAsStructsRecordsAndColumns(t *testing.T) {
	spans := make([]telemetrySpan, 7000)
	for i := range spans {
		span := telemetrySpan{
			telemetryTime(i), fmt.Sprintf("%032x", i), fmt.Sprintf("%016x", i), fmt.Sprint("GET /", i%7), []string{"Server", "Client"}[i%2],
			telemetryAttributes(i), uint64(i) * 1000, []telemetryEvent{}, []telemetryLink{},
		}
		for n := range i % 5 {
			span.Events = append(span.Events, telemetryEvent{telemetryTime(i + n), fmt.Sprint("event", n), telemetryAttributes(i + n)})
		}
		for n := range i % 3 {
			span.Links = append(span.Links, telemetryLink{fmt.Sprintf("%0100x", n), fmt.Sprintf("%016x", n)})
		}
		spans[i] = span
	}
	sameInEveryForm[telemetrySpanColumns](newEnv(t), telemetrySpans, "*", spans)
}
