// Package transport is a connection to ClickHouse: its configuration, choosing
// a host and logging in, and the exchanges for a query and for an insert, in blocks.
package transport

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/packet"
)

// A Conn runs one statement at a time, and is not for concurrent use.
//
// Before each statement it makes sure that its socket is alive, and dials
// again if not. It stays on its host until [Conn.Reassign], or until that host
// is passed over. It never sends a write twice, and never replaces a socket
// whose session has changed: that is [conn.ErrSessionLost].
type Conn struct {
	dialer *Dialer
	link   *link // nil while not connected
	// links has the open link to each host, so that a change of host needs no
	// dial. Close reads it from another goroutine.
	links []atomic.Pointer[link]

	busy, closed atomic.Bool
	reassigned   bool
	pooled       bool
	pins         int
	// private marks a connection for the driver's own questions, which get
	// neither the configured settings nor a trace.
	private bool

	sessionChanged bool
	// sessionSettings are the values that SET has given.
	sessionSettings map[string]string
	hiddenSets      int

	// asked has the watched settings as the server gave them after askedFor.
	asked    map[string]string
	askedFor hiddenChange
	asking   bool
}

// linkNeeds say what a statement asks of its link.
type linkNeeds struct {
	// unconfirmed accepts a link whose server has yet to confirm that it is idle.
	unconfirmed bool
	// tried are hosts that must not be chosen.
	tried []*host
}

// Connect makes sure that c is connected.
func (c *Conn) Connect(ctx context.Context) error {
	err := c.acquire(ctx, linkNeeds{unconfirmed: !c.irreplaceable()})
	if err == nil {
		c.busy.Store(false)
	}
	return err
}

// Reassign lets the next statement go to the host that the strategy picks. A
// pool calls it each time that it lends c.
func (c *Conn) Reassign() { c.reassigned = true }

// SetPooled records whether c serves one of the many calls that a client runs at once.
func (c *Conn) SetPooled(pooled bool) { c.pooled = pooled }

// Pooled returns what [Conn.SetPooled] has recorded.
func (c *Conn) Pooled() bool { return c.pooled }

// Logger returns the configured logger, which may be nil.
func (c *Conn) Logger() *slog.Logger { return c.dialer.config.Logger }

// Pin connects, and keeps c on that very socket until unpin is called. If the
// socket breaks meanwhile, statements fail unsent, with a temporary error.
func (c *Conn) Pin(ctx context.Context) (unpin func(), err error) {
	if err := c.acquire(ctx, linkNeeds{}); err != nil {
		return nil, err
	}
	c.pins++
	c.busy.Store(false)
	return func() { c.pins-- }, nil
}

// irreplaceable reports whether no other socket could stand in for c's.
func (c *Conn) irreplaceable() bool { return c.sessionChanged || c.pins > 0 }

// Ping checks that the server answers.
func (c *Conn) Ping(ctx context.Context) error {
	if err := c.use(ctx, (*link).ping); err != nil {
		return fmt.Errorf("ping: %w", err)
	}
	return nil
}

// use runs a request that is no statement.
func (c *Conn) use(ctx context.Context, request func(*link) error) error {
	if err := c.acquire(ctx, linkNeeds{}); err != nil {
		return err
	}
	defer c.busy.Store(false)
	if err := c.link.within(ctx, request); err != nil {
		c.dialer.suspect(c.link.host, "")
		c.drop()
		return err
	}
	c.markIdle()
	return nil
}

// Close closes the sockets, which fails any statement in progress.
func (c *Conn) Close() {
	c.closed.Store(true)
	for i := range c.links {
		if l := c.links[i].Load(); l != nil {
			l.close()
		}
	}
}

func (c *Conn) isClosed() bool { return c.closed.Load() || c.dialer.closed() }

// Idle reports whether c has a socket that is not in use, nor known to be broken.
func (c *Conn) Idle() bool { return !c.busy.Load() && !c.closed.Load() && c.link != nil }

// SessionChanged reports whether c has run SET or USE, or made a temporary table.
func (c *Conn) SessionChanged() bool { return c.sessionChanged }

// Server describes the server that c is connected to, or returns nil.
func (c *Conn) Server() *packet.ServerHello {
	if c.link == nil {
		return nil
	}
	return c.link.server
}

// Address returns the host:port that c is connected to, or "".
func (c *Conn) Address() string {
	if c.link == nil {
		return ""
	}
	return c.link.host.address
}

// Revision returns the protocol revision that c speaks with its server, or 0.
func (c *Conn) Revision() int {
	if c.link == nil {
		return 0
	}
	return c.link.writer.Revision
}

// Scope says for which connections something learned about a table holds: those
// with the same id, for as long as changes stays the same. That counts their
// statements that could alter a table. If ok is false, it holds for c alone.
func (c *Conn) Scope() (id, changes uint64, ok bool) {
	return c.dialer.id, c.dialer.changes.Load(), !c.sessionChanged
}

// drop closes the current link.
func (c *Conn) drop() {
	if c.link != nil {
		c.discard(c.link)
		c.link = nil
	}
}

func (c *Conn) discard(l *link) {
	l.close()
	c.links[l.host.index].Store(nil)
}

// markIdle readies the link for idling, after a reply was read to its end.
func (c *Conn) markIdle() {
	if !c.link.markIdle() {
		c.drop()
	}
}

// acquire marks c busy, with a link that is ready for a statement.
func (c *Conn) acquire(ctx context.Context, want linkNeeds) error {
	if !c.busy.CompareAndSwap(false, true) {
		return conn.ErrBusy
	}
	err := c.ready(ctx, want)
	if err != nil {
		c.busy.Store(false)
	}
	return err
}

var errPinLost = fmt.Errorf("the connection was lost before the statement was sent: %w", net.ErrClosed)

func (c *Conn) ready(ctx context.Context, want linkNeeds) error {
	switch {
	case c.isClosed():
		return ErrClosed
	case ctx.Err() != nil:
		return contextError(ctx)
	}
	if c.link != nil && c.staysOnHost(want) {
		if c.usable(ctx, c.link, want) {
			return nil
		}
		c.drop()
	}
	switch {
	case ctx.Err() != nil:
		return contextError(ctx)
	case c.sessionChanged:
		return conn.ErrSessionLost
	case c.pins > 0:
		return errPinLost
	}
	c.reassigned = false
	return c.chooseHost(ctx, want)
}

func (c *Conn) staysOnHost(want linkNeeds) bool {
	if c.irreplaceable() || len(c.links) == 1 {
		return true
	}
	return !c.reassigned && len(want.tried) == 0 && c.link.host.health() == healthy
}

// trustedIdle is how long a socket that cannot be probed is taken to be alive.
const trustedIdle = 100 * time.Millisecond

// usable reports whether a statement may be sent on an idle link.
func (c *Conn) usable(ctx context.Context, l *link, want linkNeeds) bool {
	config := &c.dialer.config
	if !c.irreplaceable() && time.Since(l.born) > config.ConnMaxLifetime {
		return false
	}
	if l.unconfirmed {
		if want.unconfirmed && l.answerUnderWay() {
			return true
		}
		if c.confirm(ctx, l) != nil {
			return false
		}
	}
	if l.probe != nil {
		return l.probe()
	}
	if time.Since(l.lastUsed) <= trustedIdle {
		return true
	}
	limited, cancel := context.WithTimeout(ctx, config.DialTimeout)
	defer cancel()
	return l.within(limited, (*link).ping) == nil && l.markIdle()
}

// confirmWait, added to the time that the login took, is how long a server gets
// to confirm that it is idle. One that has lost its place in the stream never
// does, and a new connection is the quicker way on.
const confirmWait = 500 * time.Millisecond

func (c *Conn) confirm(ctx context.Context, l *link) error {
	limit := confirmWait + l.loginTime
	if c.irreplaceable() {
		limit = max(limit, c.dialer.config.DialTimeout)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return l.within(limited, (*link).awaitIdle)
}

// chooseHost moves c to the first host that answers.
func (c *Conn) chooseHost(ctx context.Context, want linkNeeds) error {
	c.link = nil
	var failures []error
	hosts := c.dialer.candidates(want.tried)
	for i, h := range hosts {
		l, err := c.linkTo(ctx, h, want, len(hosts)-1-i)
		if err == nil {
			c.link = l
			c.discardUnused()
			return nil
		}
		failures = append(failures, fmt.Errorf("connecting to %s: %w", h.address, err))
		if ctx.Err() != nil || !blamesHost(err) {
			break // another host would say the same
		}
		c.dialer.passOver(h, unreachable, err)
	}
	return errors.Join(failures...)
}

// linkTo returns the open link to h, or dials one. others counts the hosts that remain to be tried.
func (c *Conn) linkTo(ctx context.Context, h *host, want linkNeeds, others int) (*link, error) {
	if l := c.links[h.index].Load(); l != nil {
		if c.usable(ctx, l, want) {
			return l, nil
		}
		c.discard(l)
	}
	l, err := c.dialer.dial(ctx, h, others)
	if err == nil {
		c.links[h.index].Store(l)
	}
	if c.isClosed() {
		c.Close() // the caller of Close may have missed l
		return nil, ErrClosed
	}
	return l, err
}

// discardUnused closes the links that the strategy will not come back to soon.
func (c *Conn) discardUnused() {
	for i := range c.links {
		l := c.links[i].Load()
		if l != nil && l != c.link && (c.dialer.config.Strategy == conn.InOrder || l.host.health() != healthy) {
			c.discard(l)
		}
	}
}
