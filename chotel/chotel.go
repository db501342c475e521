// Package chotel reports a chnative client to OpenTelemetry, by its conventions
// for database clients.
//
//	config.PoolName = "main"
//	config.Tracer, err = chotel.NewTracer(chotel.Providers{})
//	client, err := chnative.OpenConfig(ctx, config)
//	stop, err := chotel.ObservePool(client, config.PoolName, chotel.Providers{})
//
// [ObserveIngester] reports an ingester.
//
// Each connect, query and insert is a client span, and the server's own spans
// become its children. The SQL in a span has ? in place of each literal, unless
// Config.LogValues is set. The tracer works with package sqldriver too.
package chotel

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/proto"
)

const scope = "github.com/chnative/chnative/chotel"

// Providers are where spans and metrics go. Nil means the global provider.
type Providers struct {
	Tracer trace.TracerProvider
	Meter  metric.MeterProvider
}

func (p Providers) meter() metric.Meter {
	return cmp.Or(p.Meter, otel.GetMeterProvider()).Meter(scope)
}

type tracer struct {
	spans                     trace.Tracer
	duration, create, waiting metric.Float64Histogram
	returned                  metric.Int64Histogram
}

// NewTracer returns a tracer for Config.Tracer. Its metrics are
// db.client.operation.duration, db.client.response.returned_rows,
// db.client.connection.create_time and db.client.connection.wait_time. The last
// two carry Config.PoolName.
func NewTracer(p Providers) (chnative.Tracer, error) {
	meter := p.meter()
	seconds := []metric.Float64HistogramOption{
		metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 10),
	}
	t := &tracer{spans: cmp.Or(p.Tracer, otel.GetTracerProvider()).Tracer(scope)}
	var failures [4]error
	t.duration, failures[0] = meter.Float64Histogram("db.client.operation.duration", seconds...)
	t.create, failures[1] = meter.Float64Histogram("db.client.connection.create_time", seconds...)
	t.waiting, failures[2] = meter.Float64Histogram("db.client.connection.wait_time", seconds...)
	t.returned, failures[3] = meter.Int64Histogram("db.client.response.returned_rows", metric.WithUnit("{row}"))
	return t, errors.Join(failures[:]...)
}

// operation returns a statement's first word, or else the kind of event.
func operation(e *chnative.Event) string {
	word, _, _ := strings.Cut(strings.TrimLeft(e.SQL, "( "), " ")
	word = strings.ToUpper(word)
	if word == "" || strings.Trim(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		return string(e.Op)
	}
	return word
}

// dimensions are the attributes that have few values, and so suit metrics too.
func dimensions(e *chnative.Event) []attribute.KeyValue {
	all := []attribute.KeyValue{semconv.DBSystemNameClickHouse}
	if e.SQL != "" {
		all = append(all, semconv.DBOperationName(operation(e)))
	}
	if e.Database != "" {
		all = append(all, semconv.DBNamespace(e.Database))
	}
	if host, port, err := net.SplitHostPort(e.Host); err == nil {
		number, _ := strconv.Atoi(port) // the Config has checked it
		all = append(all, semconv.ServerAddress(host), semconv.ServerPort(number))
	}
	if server, ok := errors.AsType[*chnative.ServerError](e.Err); ok {
		code := strconv.Itoa(int(server.Code))
		all = append(all, semconv.DBResponseStatusCode(code), semconv.ErrorTypeKey.String(code))
	} else if e.Err != nil {
		all = append(all, semconv.ErrorTypeKey.String(errorType(e.Err)))
	}
	return all
}

func errorType(err error) string {
	switch {
	case errors.Is(err, context.Canceled):
		return "canceled"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return "timeout"
	case conn.Temporary(err):
		return "network"
	}
	return semconv.ErrorTypeOther.Value.AsString()
}

func (t *tracer) Start(ctx context.Context, e *chnative.Event) context.Context {
	if e.Op == conn.OpAcquire {
		return ctx
	}
	attributes := dimensions(e)
	if e.SQL != "" {
		attributes = append(attributes, semconv.DBQueryText(e.SQL))
	}
	if e.QueryID != "" {
		attributes = append(attributes, attribute.String("clickhouse.query_id", e.QueryID))
	}
	name := strings.TrimSpace(operation(e) + " " + e.Database)
	ctx, span := t.spans.Start(ctx, name, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attributes...))
	if c := span.SpanContext(); c.IsValid() {
		e.Parent = &proto.TraceContext{TraceID: c.TraceID(), SpanID: c.SpanID(), State: c.TraceState().String(), Flags: byte(c.TraceFlags())}
	}
	return ctx
}

func (t *tracer) End(ctx context.Context, e *chnative.Event) {
	attributes := dimensions(e)
	seconds := time.Since(e.Start).Seconds()
	measured := metric.WithAttributes(attributes...)
	switch e.Op {
	case conn.OpAcquire:
		t.waiting.Record(ctx, seconds, measured, inPool(e.Pool))
		return
	case conn.OpConnect:
		t.create.Record(ctx, seconds, measured, inPool(e.Pool))
	case conn.OpQuery:
		t.duration.Record(ctx, seconds, measured)
		t.returned.Record(ctx, e.Rows, measured)
		attributes = append(attributes, semconv.DBResponseReturnedRows(int(e.Rows)))
	case conn.OpInsert:
		t.duration.Record(ctx, seconds, measured)
		attributes = append(attributes, attribute.Int64("clickhouse.written_rows", e.Rows))
	}
	span := trace.SpanFromContext(ctx)
	span.SetAttributes(attributes...)
	span.SetAttributes(attribute.Int64("clickhouse.bytes_sent", e.BytesSent), attribute.Int64("clickhouse.bytes_received", e.BytesReceived))
	if e.Err != nil {
		span.SetStatus(codes.Error, e.Err.Error())
	}
	span.End()
}
