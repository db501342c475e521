package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/proto"
)

// A host that fails is tried last for a time that doubles from the first to the second of these.
const (
	minHostBackoff = 5 * time.Second
	maxHostBackoff = 2 * time.Minute
)

// A Dialer makes the connections of one [Config], and remembers which of its
// hosts are down. It is safe for concurrent use.
type Dialer struct {
	config Config

	mu    sync.Mutex
	hosts []*host
	turn  int
}

type host struct {
	address    string
	backoff    time.Duration
	avoidUntil time.Time
}

// NewDialer checks config, and copies it.
func NewDialer(config *Config) (*Dialer, error) {
	resolved, err := config.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("invalid configuration: %w", err)
	}
	d := &Dialer{config: resolved}
	for _, address := range resolved.Hosts {
		d.hosts = append(d.hosts, &host{address: address})
	}
	return d, nil
}

// Config returns the configuration, with the defaults filled in.
func (d *Dialer) Config() Config { return d.config }

// NewConn returns a connection that dials when it is first used.
func (d *Dialer) NewConn() *Conn { return &Conn{dialer: d} }

// candidates returns the hosts in the order to try them.
func (d *Dialer) candidates() []*host {
	d.mu.Lock()
	defer d.mu.Unlock()
	var up, down []*host
	for _, h := range d.hosts {
		if time.Now().Before(h.avoidUntil) {
			down = append(down, h)
		} else {
			up = append(up, h)
		}
	}
	if d.config.Strategy == Random {
		rand.Shuffle(len(up), func(i, j int) { up[i], up[j] = up[j], up[i] })
	} else if d.config.Strategy == RoundRobin && len(up) > 0 {
		up = slices.Concat(up[d.turn%len(up):], up[:d.turn%len(up)])
		d.turn = (d.turn + 1) % (1 << 30)
	}
	slices.SortFunc(down, func(a, b *host) int { return a.avoidUntil.Compare(b.avoidUntil) })
	return append(up, down...)
}

func (d *Dialer) report(h *host, healthy bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if healthy {
		h.backoff = 0
	} else {
		h.backoff = min(max(2*h.backoff, minHostBackoff), maxHostBackoff)
	}
	h.avoidUntil = time.Now().Add(h.backoff)
}

// dial returns a link to the first host that answers.
func (d *Dialer) dial(ctx context.Context) (*link, error) {
	hello, err := d.hello(ctx)
	if err != nil {
		return nil, err
	}
	var failures []error
	hosts := d.candidates()
	for i, h := range hosts {
		timeout := d.config.DialTimeout
		if deadline, ok := ctx.Deadline(); ok && i < len(hosts)-1 {
			timeout = min(timeout, time.Until(deadline)/time.Duration(len(hosts)-i)) // leave time for the others
		}
		span := d.Trace(ctx, Event{Op: OpConnect, Host: h.address})
		l, err := d.dialHost(ctx, h.address, hello, timeout)
		span.End(err)
		if err == nil {
			d.report(h, true)
			return l, nil
		}
		failures = append(failures, fmt.Errorf("connecting to %s: %w", h.address, err))
		if _, refused := errors.AsType[*proto.ServerError](err); ctx.Err() != nil || refused && !Temporary(err) {
			break // another host would say the same
		}
		d.report(h, false)
	}
	return nil, errors.Join(failures...)
}

func (d *Dialer) hello(ctx context.Context) (packet.Hello, error) {
	c := &d.config
	login := Credentials{User: c.User, Password: c.Password}
	if c.Credentials != nil {
		var err error
		if login, err = c.Credentials(ctx); err != nil {
			return packet.Hello{}, fmt.Errorf("getting credentials: %w", err)
		}
	}
	if login.JWT != "" {
		login.User, login.Password = packet.JWTUser, login.JWT
	}
	client := packet.Program{Name: strings.TrimSpace(strings.ReplaceAll(c.Product, ",", " ") + " chnative"), Minor: 1, Revision: c.Revision}
	return packet.Hello{Client: client, Database: c.Database, User: cmp.Or(login.User, c.User, "default"), Password: login.Password}, nil
}

func (d *Dialer) dialHost(parent context.Context, address string, hello packet.Hello, timeout time.Duration) (l *link, err error) {
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	raw, err := d.config.Dial(ctx, "tcp", address)
	if err == nil {
		l = d.newLink(raw, address)
		stop := context.AfterFunc(ctx, l.close)
		if l.server, err = packet.Handshake(l.reader, l.writer, hello); stop() && err == nil {
			l.session = watched{}.with(l.server.Settings, "")
			return l, nil
		}
		l.close()
	}
	// The dialer's own timer can be a moment ahead of the context's.
	if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	switch {
	case parent.Err() != nil:
		return nil, contextError(parent)
	case ctx.Err() != nil && l != nil:
		return nil, fmt.Errorf("connected, but no login in %v (dial_timeout); an HTTP port stays silent like this: %w", timeout, os.ErrDeadlineExceeded)
	case ctx.Err() != nil:
		return nil, fmt.Errorf("no answer in %v (dial_timeout): %w", timeout, os.ErrDeadlineExceeded)
	}
	return nil, notEOF(err)
}

func (d *Dialer) newLink(raw net.Conn, address string) *link {
	c := &d.config
	l := &link{socket: socket{raw: raw, stream: raw, timeout: c.ReadTimeout}, address: address, born: time.Now()}
	if c.TLS != nil {
		config := c.TLS.Clone()
		name, _, _ := net.SplitHostPort(address)
		config.ServerName = cmp.Or(config.ServerName, name)
		l.stream = tls.Client(raw, config)
	}
	l.lastUsed, l.probe = l.born, newProbe(raw)
	l.reader, l.writer = packet.NewReader(l, c.Compression != compress.None), packet.NewWriter(l, c.Compression)
	l.reader.Limits, l.reader.MaxFrameSize, l.writer.Level = c.Limits, c.MaxFrameSize, c.CompressionLevel
	return l
}
