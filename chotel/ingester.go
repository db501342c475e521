package chotel

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/chnative/chnative"
)

// ObserveIngester reports an ingester's [chnative.IngesterStats] until stop is
// called, with name as the attribute clickhouse.ingester.name:
//
//   - clickhouse.ingester.queued: the rows that wait or are on their way.
//   - clickhouse.ingester.rows: the rows that it is done with, by
//     clickhouse.ingester.outcome, which is stored, undelivered or refused.
//   - clickhouse.ingester.batches: the batches that were stored.
//   - clickhouse.ingester.retries: the extra attempts.
func ObserveIngester[T any](ingester *chnative.Ingester[T], name string, p Providers) (stop func() error, err error) {
	meter := p.meter()
	inRows := metric.WithUnit("{row}")
	queued, queuedErr := meter.Int64ObservableUpDownCounter("clickhouse.ingester.queued", inRows)
	rows, rowsErr := meter.Int64ObservableCounter("clickhouse.ingester.rows", inRows)
	batches, batchesErr := meter.Int64ObservableCounter("clickhouse.ingester.batches", metric.WithUnit("{batch}"))
	retries, retriesErr := meter.Int64ObservableCounter("clickhouse.ingester.retries", metric.WithUnit("{attempt}"))
	if err := errors.Join(queuedErr, rowsErr, batchesErr, retriesErr); err != nil {
		return nil, err
	}
	named := metric.WithAttributes(attribute.String("clickhouse.ingester.name", name))
	outcome := func(value string) metric.ObserveOption {
		return metric.WithAttributes(attribute.String("clickhouse.ingester.outcome", value))
	}
	registration, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		stats := ingester.Stats()
		o.ObserveInt64(queued, stats.Queued, named)
		o.ObserveInt64(rows, stats.Stored, named, outcome("stored"))
		o.ObserveInt64(rows, stats.Undelivered, named, outcome("undelivered"))
		o.ObserveInt64(rows, stats.Refused, named, outcome("refused"))
		o.ObserveInt64(batches, stats.Batches, named)
		o.ObserveInt64(retries, stats.Retries, named)
		return nil
	}, queued, rows, batches, retries)
	if err != nil {
		return nil, err
	}
	return registration.Unregister, nil
}
