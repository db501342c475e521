package transport

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/proto"
)

// A health is how fit a host is for statements. Hosts are tried in this order.
type health int32

const (
	healthy     health = iota
	readOnly           // or without Keeper
	unreachable        // or shutting down
)

const (
	// A host that is passed over is checked again after a time that doubles
	// from the first of these to the second.
	minRecheck = time.Second
	maxRecheck = 8 * time.Second

	// A host under suspicion gets suspectLimit for a login, which then clears it for suspectPause.
	suspectLimit = 3 * time.Second
	suspectPause = 2 * time.Second
)

// A host is one of the configured addresses, and what is known of it.
type host struct {
	index   int
	address string
	state   atomic.Int32 // a health
	profile atomic.Pointer[askedProfile]

	// Dialer.mu guards the rest.
	checking  time.Time // when the running check began, or zero
	nextCheck time.Time
	backoff   time.Duration
	// suspectTable is the table that the host last refused or was slow to write, until
	// it is found healthy. It has no name if the statement did not show one.
	suspectTable *sqltext.Table
}

func (h *host) health() health { return health(h.state.Load()) }

// candidates returns the hosts in the order to try them, less those in tried.
func (d *Dialer) candidates(tried []*host) []*host {
	if len(d.hosts) == 1 {
		return d.hosts
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	up := make([]*host, 0, len(d.hosts))
	var down []*host
	for _, h := range d.hosts {
		switch {
		case slices.Contains(tried, h):
		case h.health() == healthy:
			up = append(up, h)
		default:
			down = append(down, h)
			d.startCheck(h, d.config.DialTimeout)
		}
	}
	switch {
	case d.config.Strategy == conn.Random:
		rand.Shuffle(len(up), func(i, j int) { up[i], up[j] = up[j], up[i] })
	case d.config.Strategy == conn.RoundRobin && len(up) > 0:
		first := int(d.turn % uint(len(up)))
		up = slices.Concat(up[first:], up[:first])
		d.turn++
	}
	slices.SortStableFunc(down, func(a, b *host) int {
		return cmp.Or(cmp.Compare(a.health(), b.health()), a.nextCheck.Compare(b.nextCheck))
	})
	return append(up, down...)
}

// hasHealthy reports whether there is a healthy host that is not in tried.
func (d *Dialer) hasHealthy(tried []*host) bool {
	return slices.ContainsFunc(d.hosts, func(h *host) bool {
		return h.health() == healthy && !slices.Contains(tried, h)
	})
}

// passOver sends statements to other hosts, until a check finds that h has recovered.
func (d *Dialer) passOver(h *host, state health, cause error) {
	if len(d.hosts) == 1 {
		return
	}
	d.mu.Lock()
	changed := h.setHealth(state)
	d.mu.Unlock()
	if changed {
		d.logHealth(h, cause)
	}
}

// noteException passes h over if its exception says that it is unfit, and reports whether it does.
func (d *Dialer) noteException(h *host, e *proto.ServerError, sql string) bool {
	state := healthAfter(e)
	if state == readOnly {
		table := insertTarget(sql)
		d.mu.Lock()
		h.suspectTable = &table
		d.mu.Unlock()
	}
	if state != healthy {
		d.passOver(h, state, e.Code)
	}
	return state != healthy
}

// healthAfter returns what an exception says of the host that sent it.
func healthAfter(e *proto.ServerError) health {
	if strings.Contains(e.Message, fromShard) || strings.Contains(e.Message, fromClusterHost) {
		return healthy
	}
	switch e.Code {
	case proto.CodeTableIsReadOnly, proto.CodeKeeperException, proto.CodeNoZooKeeper:
		return readOnly
	case proto.CodeAborted:
		if strings.Contains(strings.ToLower(e.Message), "shut") { // "shutdown" or "shutting down"
			return unreachable
		}
	}
	return healthy
}

// insertTarget returns the table of an INSERT, or else one without a name.
func insertTarget(sql string) sqltext.Table {
	insert, ok := sqltext.ParseInsert(sql)
	if !ok || insert.Function {
		return sqltext.Table{}
	}
	table, err := sqltext.ParseTable(sql[insert.Table.Pos:insert.Table.End])
	if err != nil {
		return sqltext.Table{}
	}
	return table
}

// blamesHost reports whether another host might not fail a dial as this one did.
func blamesHost(err error) bool {
	if _, refused := errors.AsType[*proto.ServerError](err); refused {
		return conn.Temporary(err)
	}
	return !errors.Is(err, ErrClosed) && !errors.Is(err, errCredentials)
}

// setHealth needs Dialer.mu. It reports whether the health has changed.
func (h *host) setHealth(state health) bool {
	if state == healthy {
		h.backoff = 0
		h.suspectTable = nil
		h.nextCheck = time.Now().Add(suspectPause)
	} else {
		h.backoff = min(max(2*h.backoff, minRecheck), maxRecheck)
		h.nextCheck = time.Now().Add(h.backoff)
	}
	return health(h.state.Swap(int32(state))) != state
}

func (d *Dialer) logHealth(h *host, cause error) {
	switch logger := d.config.Logger; {
	case logger == nil:
	case cause == nil:
		logger.Info("clickhouse host recovered", slog.String("host", h.address))
	default:
		logger.Warn("clickhouse host passed over", slog.String("host", h.address), slog.String("error", cause.Error()))
	}
}

// suspect has h checked, because a statement there broke off or went unanswered.
// It returns how long that check has gone unanswered too.
//
// If sql is an INSERT, the check covers its table: a replica without Keeper
// keeps trying for minutes before it refuses.
func (d *Dialer) suspect(h *host, sql string) time.Duration {
	if len(d.hosts) == 1 {
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if table := insertTarget(sql); table.Name != "" && h.health() == healthy {
		h.suspectTable = &table
	}
	d.startCheck(h, min(suspectLimit, d.config.DialTimeout))
	if h.checking.IsZero() {
		return 0
	}
	return time.Since(h.checking)
}

// startCheck needs Dialer.mu. Checks run in the background, so that no
// statement waits for a dead host or is refused by a read-only one just to find out.
func (d *Dialer) startCheck(h *host, limit time.Duration) {
	if !h.checking.IsZero() || time.Now().Before(h.nextCheck) || d.closed() {
		return
	}
	h.checking = time.Now()
	due := h.nextCheck
	suspectTable := h.suspectTable
	d.checks.Go(func() {
		state, cause := d.check(h, suspectTable, limit)
		d.mu.Lock()
		h.checking = time.Time{}
		// What a statement has found meanwhile is the later news.
		changed := h.nextCheck.Equal(due) && !d.closed() && h.setHealth(state)
		d.mu.Unlock()
		if changed {
			d.logHealth(h, cause)
		}
	})
}

// check logs in to h, and asks about the table in doubt, if any.
func (d *Dialer) check(h *host, suspectTable *sqltext.Table, limit time.Duration) (health, error) {
	ctx, cancel := context.WithTimeout(d.lifetime, limit)
	defer cancel()
	isReadOnly := false
	err := d.onSideConn(ctx, h, func(c *Conn) (err error) {
		if suspectTable != nil {
			isReadOnly, err = c.refuses(ctx, *suspectTable, h.health() == readOnly)
		}
		return err
	})
	switch {
	case isReadOnly:
		return readOnly, proto.CodeTableIsReadOnly
	case err != nil && blamesHost(err):
		return unreachable, err
	}
	// If the user may not ask, only the next statement can tell.
	return healthy, nil
}
