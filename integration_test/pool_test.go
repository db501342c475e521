package integration

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/proto"
)

func TestPoolLimits(t *testing.T) {
	e, r := newEnv(t).relayed(func(c *chnative.Config) {
		c.MaxOpenConns = 2
		c.MaxIdleConns = 1
		c.AcquireTimeout = 20 * time.Millisecond
	})
	first := must(e.client.Acquire(e.ctx))
	second := must(e.client.Acquire(e.ctx))
	err := e.client.Ping(e.ctx)
	is(t, err, chnative.ErrPoolTimeout)
	equal(t, chnative.SafeToRetry(err), true)
	cancelled, cancel := context.WithCancel(e.ctx)
	cancel()
	is(t, e.client.Ping(cancelled), context.Canceled)
	stats := e.client.Stats()
	equal(t, stats, chnative.PoolStats{MaxOpen: 2, InUse: 2, Acquired: 3, Waited: 2, TimedOut: 1, WaitTime: max(stats.WaitTime, 20*time.Millisecond)})

	first.Release()
	second.Release()
	eventually(t, "one socket is left", func() bool { return r.open.Load() == 1 })
	e.client.Close()
	is(t, e.client.Ping(e.ctx), chnative.ErrClosed)
	eventually(t, "no socket is left", func() bool { return r.open.Load() == 0 })
}

func TestPoolClosesIdleAndOldConnections(t *testing.T) {
	e, r := newEnv(t).relayed(func(c *chnative.Config) { c.ConnMaxIdleTime = 20 * time.Millisecond })
	eventually(t, "the idle socket is closed", func() bool { return r.open.Load() == 0 })
	e.works()

	e, r = newEnv(t).relayed(func(c *chnative.Config) { c.ConnMaxLifetime = 50 * time.Millisecond })
	eventually(t, "a busy socket is replaced", func() bool {
		check(t, e.client.Ping(e.ctx))
		return r.accepted.Load() > 2
	})
}

// opaqueConn hides the socket from the liveness check, as a proxy's connection does.
type opaqueConn struct{ net.Conn }

func TestADeadSocketCostsNoError(t *testing.T) {
	for _, opaque := range []bool{false, true} {
		e, r := newEnv(t).relayed(func(c *chnative.Config) {
			c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
				socket, err := new(net.Dialer).DialContext(ctx, network, address)
				if opaque && err == nil {
					socket = opaqueConn{socket}
				}
				return socket, err
			}
		})
		e.works()
		r.cutAll()
		time.Sleep(150 * time.Millisecond)
		e.works()
		equal(t, r.accepted.Load(), 4)
	}
}

// spread returns how many of n connections each relay got.
func spread(e *env, config chnative.Config, n int, relays ...*relay) (counts []int64) {
	for _, r := range relays {
		config.Hosts = append(config.Hosts, r.address())
	}
	dialer := must(transport.NewDialer((*transport.Config)(&config)))
	defer dialer.Close()
	for range n {
		c := dialer.NewConn()
		check(e, c.Ping(e.ctx))
		c.Close()
	}
	for _, r := range relays {
		counts = append(counts, r.accepted.Swap(0))
	}
	return counts
}

func TestSeveralHosts(t *testing.T) {
	e := newEnv(t)
	a := newRelay(t, e.config.Hosts[0])
	b := newRelay(t, e.config.Hosts[0])
	equal(t, spread(e, chnative.Config{}, 6, a, b), []int64{6, 0})
	equal(t, spread(e, chnative.Config{Strategy: conn.RoundRobin}, 6, a, b), []int64{3, 3})
	if counts := spread(e, chnative.Config{Strategy: conn.Random}, 60, a, b); counts[0] == 0 || counts[1] == 0 {
		t.Errorf("random gave %v", counts)
	}

	// A host that refuses, hangs up or stays silent is tried once, and then left alone.
	refusing := chnative.Config{Hosts: []string{freeAddress(t).String()}, Strategy: conn.RoundRobin}
	equal(t, spread(e, refusing, 4, a), []int64{4})
	equal(t, spread(e, chnative.Config{}, 4, newRelay(t, freeAddress(t).String()), b), []int64{1, 4})
	a.set(&fault{direction: toClient, action: stall})
	equal(t, spread(e, chnative.Config{DialTimeout: 500 * time.Millisecond}, 4, a, b), []int64{1, 4})

	// A deadline is shared out, so that a silent host does not use it all.
	a.set(&fault{direction: toClient, action: stall})
	ctx, cancel := context.WithTimeout(e.ctx, 2*time.Second)
	defer cancel()
	must(chnative.OpenConfig(ctx, &chnative.Config{Hosts: []string{a.address(), b.address()}})).Close()
}

func TestRotatingCredentials(t *testing.T) {
	login := chnative.Credentials{User: "app", Password: "p@ss/w:rd"}
	failure := error(nil)
	e, r := newEnv(t).relayed(func(c *chnative.Config) {
		c.Credentials = func(context.Context) (chnative.Credentials, error) { return login, failure }
	})
	userAfterRedial := func() (string, error) {
		r.cutAll()
		eventually(t, "the socket is gone", func() bool { return r.open.Load() == 0 })
		return chnative.QueryOne[string](e.ctx, e.client, "SELECT currentUser()")
	}
	equal(t, must(userAfterRedial()), "app")
	login = chnative.Credentials{User: "reader", Password: "reader"}
	equal(t, must(userAfterRedial()), "reader")
	// This server has no JWT support; its refusal shows that a token was offered as one.
	login = chnative.Credentials{JWT: "a.b.c"}
	_, err := userAfterRedial()
	is(t, err, proto.CodeAuthenticationFailed)
	failure = errors.New("the vault is sealed")
	is(t, errorOf(userAfterRedial()), failure)
}
