// Package transport is one connection to ClickHouse: its configuration, dialing and
// logging in, and the exchanges for a query and for an insert, in blocks.
package transport

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative/internal/packet"
)

// A link is a socket that has logged in.
type link struct {
	socket
	address string
	server  *packet.ServerHello
	session watched
	probe   func() bool

	born, lastUsed time.Time
	// doubted says that the server sent an exception, after which it may or may not close.
	doubted bool

	reader *packet.Reader
	// writeMu guards writer, which a cancellation uses from another goroutine.
	writeMu sync.Mutex
	writer  *packet.Writer
}

// A Conn runs one statement at a time, and is not for concurrent use.
//
// Before each statement it makes sure that its socket is alive, and dials
// again if not. It never sends a statement twice, and never replaces a socket
// whose session has changed: that is [ErrSessionLost].
type Conn struct {
	dialer *Dialer
	link   *link // nil while not connected

	// current is link, for a Close during a statement.
	current atomic.Pointer[link]

	busy, closed   atomic.Bool
	sessionChanged bool
}

// Connect makes sure that c is connected.
func (c *Conn) Connect(ctx context.Context) error {
	err := c.claim(ctx)
	if err == nil {
		c.busy.Store(false)
	}
	return err
}

// Ping checks that the server answers.
func (c *Conn) Ping(ctx context.Context) error {
	if err := c.claim(ctx); err != nil {
		return err
	}
	defer c.busy.Store(false)
	return c.ping(ctx)
}

// Close closes the socket, which fails any statement in progress.
func (c *Conn) Close() {
	c.closed.Store(true)
	if c.busy.CompareAndSwap(false, true) {
		c.drop()
		c.busy.Store(false)
	} else if l := c.current.Load(); l != nil {
		l.close()
	}
}

// Idle reports whether c has a socket that is not in use, nor known to be broken.
func (c *Conn) Idle() bool { return !c.busy.Load() && c.link != nil }

// SessionChanged reports whether c has run SET or USE, or made a temporary table.
func (c *Conn) SessionChanged() bool { return c.sessionChanged }

// Server describes the server that c is connected to, or returns nil.
func (c *Conn) Server() *packet.ServerHello {
	if c.link == nil {
		return nil
	}
	return c.link.server
}

// Database returns the configured database, and the first configured host.
func (c *Conn) Database() (name, host string) {
	return c.dialer.config.Database, c.dialer.config.Hosts[0]
}

// TimeZone returns the zone in which the server would run a statement.
func (c *Conn) TimeZone(ctx context.Context, sql string, settings Settings) (string, error) {
	encoded, err := c.encodeSettings(settings)
	if err == nil && c.link == nil {
		err = c.Connect(ctx)
	}
	if err != nil {
		return "", err
	}
	return c.link.zone(c.link.session.with(encoded, sql)), nil
}

func (l *link) zone(inForce watched) string {
	return cmp.Or(inForce[settingTimeZone], l.server.TimeZone)
}

// encodeSettings lays a statement's settings over the configured ones.
func (c *Conn) encodeSettings(settings Settings) ([]packet.Setting, error) {
	merged := Options{Settings: c.dialer.config.Settings}
	settings.Apply(&merged)
	return merged.Settings.encode()
}

func (c *Conn) drop() {
	if c.link != nil {
		c.link.close()
		c.link = nil
		c.current.Store(nil)
	}
}

// claim marks c busy, with a link that is ready for a statement.
func (c *Conn) claim(ctx context.Context) error {
	if !c.busy.CompareAndSwap(false, true) {
		return ErrBusy
	}
	err := c.ready(ctx)
	if err != nil {
		c.busy.Store(false)
	}
	return err
}

// trustedIdle is how long a socket that cannot be probed is taken to be alive.
const trustedIdle = 100 * time.Millisecond

func (c *Conn) ready(ctx context.Context) (err error) {
	switch l := c.link; {
	case c.closed.Load():
		return ErrClosed
	case ctx.Err() != nil:
		return contextError(ctx)
	case l == nil:
	case !c.sessionChanged && time.Since(l.born) > c.dialer.config.ConnMaxLifetime, l.probe != nil && !l.probe():
		c.drop()
	case l.doubted, l.probe == nil && time.Since(l.lastUsed) > trustedIdle:
		limited, cancel := context.WithTimeout(ctx, c.dialer.config.DialTimeout)
		defer cancel()
		if c.ping(limited) != nil && ctx.Err() != nil {
			return contextError(ctx)
		}
	}
	switch {
	case c.link != nil:
		return nil
	case c.sessionChanged:
		return ErrSessionLost
	}
	c.link, err = c.dialer.dial(ctx)
	c.current.Store(c.link)
	return err
}

// ping drops the link if it fails.
func (c *Conn) ping(ctx context.Context) error {
	l := c.link
	stop := context.AfterFunc(ctx, l.close)
	err := l.roundTrip()
	if !stop() {
		err = contextError(ctx)
	}
	if err != nil {
		c.drop()
		return fmt.Errorf("ping: %w", err)
	}
	l.doubted = false
	c.rest()
	return nil
}

func (l *link) roundTrip() error {
	l.writeMu.Lock()
	answer := packet.KindPong
	if l.doubted {
		answer = l.writer.AskIdle()
	} else {
		l.writer.Ping()
	}
	err := l.writer.Flush()
	if l.writeMu.Unlock(); err != nil {
		return err
	}
	p, err := l.reader.Read()
	switch {
	case err != nil:
		return err
	case p.Kind == packet.KindException:
		return p.Exception
	case p.Kind != answer:
		return errUnexpected(p)
	}
	return nil
}

func errUnexpected(p *packet.Packet) error {
	return fmt.Errorf("protocol error: unexpected packet of type %d from the server", p.Kind)
}

// rest readies the link for idling, after a reply was read to its end.
func (c *Conn) rest() {
	l := c.link
	if l.reader.Buffered() {
		c.drop()
		return
	}
	l.lastUsed = time.Now()
	l.reader.Release()
	l.writer.Release()
}
