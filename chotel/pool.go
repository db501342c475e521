package chotel

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/chnative/chnative"
)

func inPool(name string) metric.MeasurementOption {
	return metric.WithAttributes(semconv.DBClientConnectionPoolName(name))
}

// ObservePool reports a client's pool under a name, until stop is called. Give
// it Config.PoolName, which the tracer's metrics have. Its own are
// db.client.connection.count, .max, .pending_requests and .timeouts.
func ObservePool(client *chnative.Client, name string, p Providers) (stop func() error, err error) {
	meter := p.meter()
	connections := metric.WithUnit("{connection}")
	count, countErr := meter.Int64ObservableUpDownCounter("db.client.connection.count", connections)
	limit, limitErr := meter.Int64ObservableUpDownCounter("db.client.connection.max", connections)
	pending, pendingErr := meter.Int64ObservableUpDownCounter("db.client.connection.pending_requests", metric.WithUnit("{request}"))
	timeouts, timeoutsErr := meter.Int64ObservableCounter("db.client.connection.timeouts", metric.WithUnit("{timeout}"))
	if err := errors.Join(countErr, limitErr, pendingErr, timeoutsErr); err != nil {
		return nil, err
	}
	pool := semconv.DBClientConnectionPoolName(name)
	registration, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		stats := client.Stats()
		o.ObserveInt64(count, int64(stats.InUse), metric.WithAttributes(pool, semconv.DBClientConnectionStateUsed))
		o.ObserveInt64(count, int64(stats.Idle), metric.WithAttributes(pool, semconv.DBClientConnectionStateIdle))
		o.ObserveInt64(limit, int64(stats.MaxOpen), metric.WithAttributes(pool))
		o.ObserveInt64(pending, int64(stats.Waiting), metric.WithAttributes(pool))
		o.ObserveInt64(timeouts, stats.TimedOut, metric.WithAttributes(pool))
		return nil
	}, count, limit, pending, timeouts)
	if err != nil {
		return nil, err
	}
	return registration.Unregister, nil
}
