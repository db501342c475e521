package chnative

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/statement"
)

const (
	minRetryDelay = 20 * time.Millisecond
	maxRetryDelay = 5 * time.Second
)

// A courier delivers an ingester's batches. It is the only code that repeats a write.
type courier struct {
	courierTable
	name        sqltext.Table
	retryFor    time.Duration
	atLeastOnce bool
	// tokens says that the server knows insert_deduplication_token.
	tokens bool
	// deduplicates is what the table was last seen to do.
	deduplicates bool
	retries      *atomic.Int64
}

func newCourier(ctx context.Context, q Querier, table string, config IngesterConfig, options []Option) (k courier, err error) {
	k = courier{retryFor: config.RetryFor, atLeastOnce: config.AtLeastOnce, retries: new(atomic.Int64)}
	if k.courierTable, err = newCourierTable(ctx, q, table, options); err != nil {
		return k, err
	}
	if err := k.options.CheckReusable(); err != nil {
		return k, err
	}
	if k.name, err = sqltext.ParseTable(table); err != nil {
		return k, err
	}
	return k, k.with(ctx, func(c *conn.Conn) error {
		if err := c.Connect(ctx); err != nil {
			return err
		}
		server := c.Server()
		k.tokens = server.Major > 22 || server.Major == 22 && server.Minor >= 2
		return k.inspect(ctx, c)
	})
}

// deliver returns nil once the server has acknowledged batch.
func (k *courier) deliver(ctx context.Context, batch statement.Encoded) error {
	options := k.options
	if k.tokens {
		// Without a token, a batch that equals an earlier one would be dropped as its repeat.
		Settings{conn.DeduplicationToken: rand.Text()}.Apply(&options)
	}
	var uncertain error // from the attempt that may have stored the batch
	deadline := time.Now().Add(k.retryFor)
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		err := k.with(ctx, func(c *conn.Conn) error {
			if uncertain != nil && !k.atLeastOnce {
				// The table may have changed, or this may be another host's.
				if err := k.inspect(ctx, c); err != nil || !k.deduplicates {
					return cmp.Or(err, errNoDeduplication)
				}
			}
			_, err := batch.Send(ctx, c, options)
			return err
		})
		if err == nil {
			return nil
		}
		if errors.Is(err, ErrOutcomeUnknown) {
			uncertain = err
		}
		if conn.Temporary(err) && (uncertain == nil || k.deduplicates || k.atLeastOnce) && time.Now().Before(deadline) {
			select {
			case <-time.After(delay/2 + mathrand.N(delay/2)):
				k.retries.Add(1)
				continue
			case <-ctx.Done():
			}
		}
		if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
			err = fmt.Errorf("%w: %w", cause, err)
		}
		if uncertain != nil {
			err = conn.OutcomeUnknown(err)
		}
		return err
	}
}

var errNoDeduplication = errors.New("an insert was cut off, and the table no longer deduplicates")

// deduplicationFacts lists the table's engine, the server's defaults for it, and the session's settings.
const deduplicationFacts = `
SELECT 'engine' AS key, engine_full AS value FROM system.tables WHERE database = if($1 = '', currentDatabase(), $1) AND name = $2
UNION ALL SELECT name, value FROM system.merge_tree_settings WHERE name LIKE '%deduplication_window'
UNION ALL SELECT name, value FROM system.settings WHERE name LIKE '%deduplicate%' OR name = 'async_insert'`

// inspect finds out whether the server would drop a repeated insert. What it may not see counts as no.
func (k *courier) inspect(ctx context.Context, c *conn.Conn) error {
	if !k.tokens {
		return nil
	}
	rows, err := QueryAll[struct{ Key, Value string }](ctx, NewConn(c), deduplicationFacts, k.name.Database, k.name.Name, k.options.Settings)
	if _, refused := errors.AsType[*ServerError](err); err != nil && (!refused || conn.Temporary(err)) {
		return err
	}
	facts := map[string]string{}
	for _, row := range rows {
		facts[row.Key] = row.Value
	}
	k.deduplicates = deduplicates(facts)
	return nil
}

func deduplicates(facts map[string]string) bool {
	lexer := sqltext.NewLexer(facts["engine"])
	engine, setting := lexer.Next().Text, "non_replicated_deduplication_window"
	if strings.HasPrefix(engine, "Replicated") || strings.HasPrefix(engine, "Shared") {
		setting = "replicated_deduplication_window"
	}
	window, own := sqltext.Setting(facts["engine"], setting)
	if !own {
		window = facts[setting]
	}
	if !strings.HasSuffix(engine, "MergeTree") || window == "" || window == "0" {
		return false
	}
	if choice := facts["deduplicate_insert"]; choice == "enable" || choice == "disable" {
		return choice == "enable"
	}
	return facts["insert_deduplicate"] == "1" && (facts["async_insert"] != "1" || facts["async_insert_deduplicate"] == "1")
}

// A courierTable is where, and how, rows are inserted.
type courierTable struct {
	querier leaser
	table   statement.Table
	options conn.Options
}

func newCourierTable(ctx context.Context, q Querier, table string, options []Option) (d courierTable, err error) {
	d.querier = q.(leaser)
	if d.table, err = statement.ParseTable(table); err == nil {
		d.options, err = statement.Options(ctx, options)
	}
	return d, err
}

// with runs f on a connection.
func (d *courierTable) with(ctx context.Context, f func(*conn.Conn) error) error {
	l, err := d.querier.lease(ctx)
	if err != nil {
		return err
	}
	defer l.release()
	return f(l.Conn)
}

func newRows[T any](ctx context.Context, d *courierTable) (rows *statement.Batch[T], err error) {
	err = d.with(ctx, func(c *conn.Conn) error {
		rows, err = statement.NewBatch[T](ctx, c, d.table, d.options)
		return err
	})
	return rows, err
}
