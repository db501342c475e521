// Package chcluster is a [chnative.Querier] for a cluster of shards and replicas.
//
//	cluster, err := chcluster.Open(ctx, "clickhouse://app:secret@ch1,ch2/db")
//	...
//	err = chnative.Insert(ctx, cluster, "events_all", events)
//
// An insert into a Distributed table is split by the table's own sharding key, and
// goes to the shards' local tables in parallel. Where that could store anything
// else than the server would, it goes through the Distributed table, in the
// foreground. [Cluster.Route] says which, and why.
//
// Other statements run on a healthy node among those of the DSN and their replicas.
package chcluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative"
)

// A Config says how to reach a cluster. Zero means the default.
type Config struct {
	// Config's Hosts are any of the nodes. Its other fields apply to every node,
	// and each has a pool of its own.
	chnative.Config

	// Address returns the host:port at which this program reaches the server that
	// system.clusters calls host and port. By default, or if it returns "", that is
	// the same. It may be called from several goroutines at once.
	Address func(host string, port int) string
	// MaxDelay is the replication lag above which reads prefer another node: 10 s.
	MaxDelay time.Duration
	// SilenceTimeout is how long a node may leave a health check unanswered: 3 s.
	// Then its statements are abandoned, if another replica is healthy. A read
	// that has yielded rows is left to wait.
	SilenceTimeout time.Duration
	// RefreshInterval is how often to look for new replicas and Replicated tables: 10 s.
	// An insert does not wait for it to see a change of shards, weights or key.
	RefreshInterval time.Duration
}

// unusedLifetime is how long a node or a table is remembered after its last use.
const unusedLifetime = 5 * time.Minute

// A Cluster holds a pool of connections for each node. It is safe for concurrent use.
type Cluster struct {
	config Config

	// life ends at Close, and stops the goroutines in background.
	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	// drained is closed when the last call has ended after Close.
	drained chan struct{}
	// splitInserts has an element for each insert that needs several nodes at once. With
	// more of them than a pool has connections, each could hold what another waits for.
	splitInserts chan struct{}
	// offset chooses this program's favourite replicas, and turn the next node for a read.
	offset uint32
	turn   atomic.Uint32

	mu     sync.Mutex
	closed bool
	calls  int              // in progress
	nodes  map[string]*node // by address
	tables map[tableName]*tableState
	// replicas has, for each of config.Hosts, the addresses of its shard.
	replicas [][]string
}

var _ chnative.Querier = (*Cluster)(nil)

// Open takes a DSN, as [chnative.ParseDSN] does, that names any of the cluster's nodes.
// At least one of them must answer.
func Open(ctx context.Context, dsn string) (*Cluster, error) {
	config, err := chnative.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	return OpenConfig(ctx, &Config{Config: *config})
}

// OpenConfig is [Open] for a Config, which it copies.
func OpenConfig(ctx context.Context, config *Config) (*Cluster, error) {
	if min(config.MaxDelay, config.SilenceTimeout, config.RefreshInterval) < 0 {
		return nil, errors.New("invalid configuration: a duration is negative")
	}
	// This checks the configuration and the login, and words the errors.
	first, err := chnative.OpenConfig(ctx, &config.Config)
	if err != nil {
		return nil, err
	}
	poolSize := first.Stats().MaxOpen
	first.Close()

	c := &Cluster{
		config:       config.withDefaults(),
		splitInserts: make(chan struct{}, poolSize),
		drained:      make(chan struct{}),
		offset:       rand.Uint32(),
		nodes:        map[string]*node{},
		tables:       map[tableName]*tableState{},
		replicas:     make([][]string, len(config.Hosts)),
	}
	c.life, c.stop = context.WithCancel(context.Background())
	awaitChecks(ctx, c.entries())
	c.discover(withoutOptions{ctx})
	awaitChecks(ctx, c.entries())
	if err := ctx.Err(); err != nil {
		c.Close()
		return nil, err
	}
	c.background.Go(c.maintain)
	return c, nil
}

func (c Config) withDefaults() Config {
	c.Hosts = slices.Clone(c.Hosts)
	c.Settings = maps.Clone(c.Settings)
	c.MaxDelay = cmp.Or(c.MaxDelay, 10*time.Second)
	c.SilenceTimeout = cmp.Or(c.SilenceTimeout, 3*time.Second)
	c.RefreshInterval = cmp.Or(c.RefreshInterval, 10*time.Second)
	return c
}

// addressOf calls the hook, and fills in what that leaves out.
func (c *Config) addressOf(host string, port int) string {
	if c.Address != nil {
		host = cmp.Or(c.Address(host, port), host)
	}
	if _, _, err := net.SplitHostPort(host); err == nil {
		return host
	}
	return net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port))
}

// Close waits for the statements in progress, and then closes everything.
// Later calls fail with [chnative.ErrClosed].
func (c *Cluster) Close() {
	_ = c.Shutdown(context.Background()) // which fails only with its context
}

// Shutdown is [Cluster.Close] with a deadline, as [chnative.Client.Shutdown] is.
func (c *Cluster) Shutdown(ctx context.Context) (err error) {
	c.mu.Lock()
	c.closed = true
	busy := c.calls > 0
	c.mu.Unlock()
	if busy {
		select {
		case <-c.drained:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	c.mu.Lock()
	c.stop() // under the lock, so that no node is watched from now on
	c.mu.Unlock()
	c.background.Wait()
	return err
}

// begin counts a call. If it returns nil, the caller must call end.
func (c *Cluster) begin() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return chnative.ErrClosed
	}
	c.calls++
	return nil
}

func (c *Cluster) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls--
	if c.closed && c.calls == 0 {
		close(c.drained)
	}
}

// nodesAt returns the nodes at addresses, once each, and starts to watch the new ones.
func (c *Cluster) nodesAt(addresses []string) []*node {
	c.mu.Lock()
	defer c.mu.Unlock()
	var nodes []*node
	for _, address := range addresses {
		n := c.nodes[address]
		if n == nil {
			n = newNode(c.life, address, &c.config)
			c.nodes[address] = n
			if c.life.Err() == nil {
				c.background.Go(n.watch)
			}
		}
		n.lastUsed = time.Now()
		if !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// entries returns the nodes that statements go to: those of the DSN, and then their replicas.
// A node of another shard would not do, because its local tables have other rows.
func (c *Cluster) entries() []*node {
	c.mu.Lock()
	addresses := slices.Concat(c.config.Hosts, slices.Concat(c.replicas...))
	c.mu.Unlock()
	return c.nodesAt(addresses)
}

func (c *Cluster) maintain() {
	ticker := time.NewTicker(c.config.RefreshInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.life.Done():
			return
		case <-ticker.C:
			c.discover(c.life)
			c.forgetUnused()
		}
	}
}

func (c *Cluster) forgetUnused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for address, n := range c.nodes {
		if time.Since(n.lastUsed) > unusedLifetime && n.statements.Load() == 0 {
			n.retire()
			delete(c.nodes, address)
		}
	}
	for name, table := range c.tables {
		if time.Since(table.lastUsed) > unusedLifetime {
			delete(c.tables, name)
		}
	}
}
