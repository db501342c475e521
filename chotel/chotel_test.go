package chotel_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chotel"
	"github.com/chnative/chnative/chtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func observed(t *testing.T) (*chnative.Client, *tracetest.SpanRecorder, *sdkmetric.ManualReader) {
	spans := tracetest.NewSpanRecorder()
	metrics := sdkmetric.NewManualReader()
	providers := chotel.Providers{Tracer: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)), Meter: sdkmetric.NewMeterProvider(sdkmetric.WithReader(metrics))}
	config := must(chnative.ParseDSN(chtest.DSN(t)))
	config.PoolName = "main"
	config.Tracer = must(chotel.NewTracer(providers))
	client := must(chnative.OpenConfig(t.Context(), config))
	stop := must(chotel.ObservePool(client, "main", providers))
	t.Cleanup(func() {
		must(0, stop())
		client.Close()
	})
	return client, spans, metrics
}

func TestSpansAndMetrics(t *testing.T) {
	client, spans, metrics := observed(t)
	must(0, client.Exec(t.Context(), "select ? FROM numbers(3)", "private"))
	if client.Exec(t.Context(), "SELECT toUInt8(?)", "private") == nil {
		t.Fatal("the query did not fail")
	}
	var got []string
	for _, span := range spans.Ended() {
		attributes := attribute.NewSet(span.Attributes()...)
		line := []string{strings.Fields(span.Name())[0], span.Status().Description}
		for _, key := range []attribute.Key{"db.system.name", "db.query.text", "db.response.returned_rows", "db.response.status_code"} {
			if value, ok := attributes.Value(key); ok {
				line = append(line, fmt.Sprint(value.AsInterface()))
			}
		}
		got = append(got, strings.Join(line, "|"))
		if (span.Status().Code == codes.Error) != (span.Status().Description != "") || !attributes.HasValue("server.port") ||
			attributes.HasValue("clickhouse.query_id") != attributes.HasValue("db.query.text") {
			t.Errorf("span %s has %v and %v", span.Name(), span.Status(), span.Attributes())
		}
	}
	if want := []string{"connect||clickhouse", "SELECT||clickhouse|select ? FROM numbers(?)|3", "SELECT|ClickHouse error 6|clickhouse|SELECT toUInt8( ? )|0|6"}; !slices.Equal(got, want) {
		t.Errorf("the spans are %q, want %q", got, want)
	}

	var collected metricdata.ResourceMetrics
	must(0, metrics.Collect(t.Context(), &collected))
	totals := map[string]int64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		name := strings.TrimPrefix(m.Name, "db.client.")
		switch data := m.Data.(type) {
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				totals[name] += int64(point.Count)
				pool, _ := point.Attributes.Value("db.client.connection.pool.name")
				if strings.HasPrefix(name, "connection.") && pool.AsString() != "main" {
					t.Errorf("%s has the attributes %v", name, point.Attributes.ToSlice())
				}
			}
		case metricdata.Histogram[int64]:
			for _, point := range data.DataPoints {
				totals[name] += point.Sum
			}
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				totals[name] += point.Value
			}
		}
	}
	const want = "map[connection.count:1 connection.create_time:1 connection.max:10 connection.pending_requests:0 connection.timeouts:0 " +
		"connection.wait_time:3 operation.duration:2 response.returned_rows:3]"
	if fmt.Sprint(totals) != want {
		t.Errorf("the metrics are %v, want %s", totals, want)
	}
}

func TestTheServerJoinsOurTrace(t *testing.T) {
	client, spans, _ := observed(t)
	must(0, client.Exec(t.Context(), "SELECT 1"))
	ours := spans.Ended()[1].SpanContext()
	id := ours.SpanID()
	ask := func(query string) string {
		response := must(http.Post(chtest.Shared(t).HTTP, "", strings.NewReader(query)))
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body)))
	}
	children := fmt.Sprintf("SELECT count() > 0 FROM system.opentelemetry_span_log WHERE lower(hex(trace_id)) = '%v' AND parent_span_id = %d", ours.TraceID(), binary.BigEndian.Uint64(id[:]))
	// The server logs its span a moment after the reply.
	for deadline := time.Now().Add(time.Minute); ask("SYSTEM FLUSH LOGS")+ask(children) != "1\n"; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the server has no span under ours: %s", ask(children))
		}
	}
}
