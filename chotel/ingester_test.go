package chotel_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chotel"
	"github.com/chnative/chnative/chtest"
)

func TestIngesterMetrics(t *testing.T) {
	ctx := t.Context()
	client := must(chnative.Open(ctx, chtest.DSN(t)))
	defer client.Close()
	// A second part is too many, so the second batch is retried and then handed back.
	must(0, client.Exec(ctx, "CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n SETTINGS parts_to_throw_insert = 1"))
	ingester := must(chnative.NewIngester[int](ctx, client, "t", chnative.IngesterConfig{MaxDelay: time.Hour, RetryFor: 500 * time.Millisecond}))
	defer ingester.Close(ctx) //nolint:errcheck // the last row cannot be stored
	reader := sdkmetric.NewManualReader()
	stop := must(chotel.ObserveIngester(ingester, "events", chotel.Providers{Meter: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))}))
	collect := func() map[string]int64 {
		var collected metricdata.ResourceMetrics
		must(0, reader.Collect(ctx, &collected))
		values := map[string]int64{}
		for _, scope := range collected.ScopeMetrics {
			for _, m := range scope.Metrics {
				for _, point := range m.Data.(metricdata.Sum[int64]).DataPoints {
					name, _ := point.Attributes.Value("clickhouse.ingester.name")
					outcome, _ := point.Attributes.Value("clickhouse.ingester.outcome")
					values[name.AsString()+strings.TrimPrefix(m.Name, "clickhouse.ingester")+"/"+outcome.AsString()] = point.Value
				}
			}
		}
		return values
	}

	must(ingester.Submit(ctx, 1, 2, 3))
	must(0, ingester.Flush(ctx))
	must(ingester.Submit(ctx, 4, 5))
	if ingester.Add(ctx, 256) == nil || ingester.Flush(ctx) == nil {
		t.Fatal("a row that cannot be stored gave no error")
	}
	must(0, ingester.Add(ctx, 6))

	retries := ingester.Stats().Retries
	want := fmt.Sprint(map[string]int64{
		"events.queued/": 1, "events.batches/": 1, "events.retries/": max(retries, 1),
		"events.rows/stored": 3, "events.rows/undelivered": 2, "events.rows/refused": 1,
	})
	if got := fmt.Sprint(collect()); got != want {
		t.Errorf("the metrics are %s, want %s", got, want)
	}
	must(0, stop())
	if got := collect(); len(got) > 0 {
		t.Errorf("after stop, the metrics are %v", got)
	}
}
