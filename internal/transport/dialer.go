package transport

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/packet"
)

// A Dialer makes the connections of one [Config], and keeps track of the health
// of its hosts. It is safe for concurrent use.
type Dialer struct {
	config Config
	// settings are config.Settings, encoded.
	settings []packet.Setting
	// lastLogin is how long the last host to be tried gets for its login.
	lastLogin time.Duration
	// id and changes are those of [Conn.Scope].
	id      uint64
	changes atomic.Uint64
	// countersLocked says that a server has refused the setting [ProfileEvents].
	countersLocked atomic.Bool

	lifetime context.Context
	end      context.CancelFunc
	checks   sync.WaitGroup

	hosts []*host
	mu    sync.Mutex
	turn  uint
}

var dialers atomic.Uint64

// wakeUpTime is the default wait for a login when there is no other host to
// try. A service that was suspended while idle can take half of it.
const wakeUpTime = time.Minute

// NewDialer checks config, and copies it.
func NewDialer(config *Config) (*Dialer, error) {
	resolved, err := config.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("invalid configuration: %w", err)
	}
	d := &Dialer{config: resolved, lastLogin: cmp.Or(config.DialTimeout, wakeUpTime), id: dialers.Add(1)}
	if d.settings, err = resolved.Settings.encode(); err != nil {
		return nil, fmt.Errorf("invalid configuration: %w", err)
	}
	d.lifetime, d.end = context.WithCancel(context.Background())
	for i, address := range resolved.Hosts {
		d.hosts = append(d.hosts, &host{index: i, address: address})
	}
	return d, nil
}

// Config returns the configuration, with the defaults filled in.
func (d *Dialer) Config() Config { return d.config }

// NewConn returns a connection that dials when it is first used.
func (d *Dialer) NewConn() *Conn {
	return &Conn{dialer: d, links: make([]atomic.Pointer[link], len(d.hosts))}
}

// Close closes all of d's connections, which fails their statements with
// [ErrClosed], and ends the checks of its hosts.
func (d *Dialer) Close() {
	d.mu.Lock()
	d.end()
	d.mu.Unlock()
	d.checks.Wait()
}

func (d *Dialer) closed() bool { return d.lifetime.Err() != nil }

// dial returns a link to h, and leaves time for the other hosts that remain to be tried.
func (d *Dialer) dial(ctx context.Context, h *host, others int) (*link, error) {
	hello, err := d.hello(ctx)
	if err != nil {
		return nil, err
	}
	connectLimit := d.config.DialTimeout
	if deadline, ok := ctx.Deadline(); ok && others > 0 {
		connectLimit = min(connectLimit, time.Until(deadline)/time.Duration(others+1))
	}
	loginLimit := connectLimit
	if others == 0 {
		loginLimit = d.lastLogin
	}
	span := d.Trace(ctx, conn.Event{Op: conn.OpConnect, Host: h.address})
	l, err := d.login(ctx, h, hello, loginLimits{connectLimit, loginLimit, others == 0})
	if err == nil {
		err = d.learnProfile(ctx, l, hello.User, loginLimit)
	}
	span.End(err)
	return l, err
}

// httpSuspicion is how long a login goes unanswered before the port is tried with HTTP.
const httpSuspicion = 2 * time.Second

var errHTTPPort = errors.New("this is an HTTP port; the native protocol is usually on 9000, or 9440 with TLS")

// speaksHTTP tells an HTTP port, which waits for the end of a line that a Hello
// does not have, from a server that is slow to wake. A native port answers 400.
func (d *Dialer) speaksHTTP(ctx context.Context, h *host) bool {
	raw, err := d.connect(ctx, h.address, d.config.DialTimeout)
	if err != nil {
		return false
	}
	l := d.newLink(raw, h)
	defer l.close()
	status := make([]byte, len("HTTP/1.0 200"))
	err = l.within(ctx, func(l *link) error {
		if _, err := io.WriteString(l, "GET /ping HTTP/1.0\r\n\r\n"); err != nil {
			return err
		}
		_, err := io.ReadFull(l, status)
		return err
	})
	return err == nil && bytes.HasPrefix(status, []byte("HTTP/")) && bytes.HasSuffix(status, []byte(" 200"))
}

var errCredentials = errors.New("getting credentials")

func (d *Dialer) hello(ctx context.Context) (packet.Hello, error) {
	c := &d.config
	login := conn.Credentials{User: c.User, Password: c.Password}
	if c.Credentials != nil {
		var err error
		if login, err = c.Credentials(ctx); err != nil {
			return packet.Hello{}, fmt.Errorf("%w: %w", errCredentials, err)
		}
	}
	if login.JWT != "" {
		login = conn.Credentials{User: packet.JWTUser, Password: login.JWT}
	}
	name := strings.TrimSpace(strings.ReplaceAll(c.Product, ",", " ") + " chnative")
	return packet.Hello{
		Client:   packet.Program{Name: name, Minor: 1, Revision: c.Revision},
		Database: c.Database,
		User:     cmp.Or(login.User, c.User, "default"),
		Password: login.Password,
	}, nil
}

// loginLimits both count from the start of the dial.
type loginLimits struct {
	connect, login time.Duration
	// tryHTTP has a silent port tried with HTTP, which is worth it if no other host remains.
	tryHTTP bool
}

// login connects and logs in.
func (d *Dialer) login(parent context.Context, h *host, hello packet.Hello, limits loginLimits) (*link, error) {
	start := time.Now()
	limited, cancel := context.WithTimeout(parent, limits.login)
	defer cancel()
	ctx, giveUp := context.WithCancelCause(limited)
	defer giveUp(nil)
	raw, err := d.connect(parent, h.address, limits.connect)
	if err != nil {
		return nil, err
	}
	l := d.newLink(raw, h)
	if limits.tryHTTP {
		defer time.AfterFunc(min(httpSuspicion, limits.login/2), func() {
			if d.speaksHTTP(ctx, h) {
				giveUp(errHTTPPort)
			}
		}).Stop()
	}
	l.suspendReadTimeout(true)
	err = l.within(ctx, func(l *link) (err error) {
		l.server, err = packet.Handshake(l.reader, l.writer, hello)
		return err
	})
	if err == nil {
		l.suspendReadTimeout(false)
		l.profile = pushedProfile(l.server.Settings)
		l.loginTime = time.Since(start)
		return l, nil
	}
	l.close()
	switch {
	case parent.Err() != nil:
		return nil, contextError(parent)
	case errors.Is(context.Cause(ctx), errHTTPPort):
		return nil, errHTTPPort
	case ctx.Err() != nil:
		return nil, fmt.Errorf("connected, but no login in %v (dial_timeout): the server is slow to wake or overloaded: %w", limits.login, os.ErrDeadlineExceeded)
	case d.config.TLS == nil && l.received.Load() == 0:
		return nil, fmt.Errorf("the server hung up without a word; if this port wants TLS, add secure=true: %w", err)
	}
	return nil, notEOF(err)
}

func (d *Dialer) connect(parent context.Context, address string, limit time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(parent, limit)
	defer cancel()
	defer context.AfterFunc(d.lifetime, cancel)()
	raw, err := d.config.Dial(ctx, "tcp", address)
	if err == nil {
		return raw, nil
	}
	// The dialer's own timer can be a moment ahead of the context's.
	if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	switch {
	case parent.Err() != nil:
		return nil, contextError(parent)
	case ctx.Err() != nil:
		return nil, fmt.Errorf("no answer in %v (dial_timeout): %w", limit, os.ErrDeadlineExceeded)
	}
	return nil, notEOF(err)
}

func (d *Dialer) newLink(raw net.Conn, h *host) *link {
	c := &d.config
	var stream io.ReadWriter = raw
	if c.TLS != nil {
		config := c.TLS.Clone()
		name, _, _ := net.SplitHostPort(h.address)
		config.ServerName = cmp.Or(config.ServerName, name)
		stream = tls.Client(raw, config)
	}
	now := time.Now()
	l := &link{
		socket:   socket{raw: raw, stream: stream, timeout: c.ReadTimeout, writeTimeout: c.WriteTimeout},
		host:     h,
		probe:    newProbe(raw),
		born:     now,
		lastUsed: now,
	}
	l.closeWhenDone(d.lifetime)
	l.reader = packet.NewReader(l, c.Compression != compress.None)
	l.reader.Limits = c.Limits
	l.reader.MaxFrameSize = c.MaxFrameSize
	l.writer = packet.NewWriter(l, c.Compression)
	l.writer.Level = c.CompressionLevel
	return l
}
