package chcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/proto"
)

const (
	// avoidTime is how long a node that failed a statement is tried after the others.
	avoidTime = 5 * time.Second
	// checkInterval is the pause between two health checks of a node.
	checkInterval = time.Second
	// checkTimeout ends a health check whose connection may be lost for good.
	checkTimeout = 40 * time.Second
)

// A node is one server, and what is known of its health.
type node struct {
	address string
	config  *Config
	pool    lazyClient
	// monitor has a connection of its own, so that a busy pool does not look like a silent server.
	monitor lazyClient
	// checked is closed once the first health check has ended or is overdue.
	checked chan struct{}

	// life ends when the node is retired, or the cluster is closed.
	life       context.Context
	retire     context.CancelFunc
	lastUsed   time.Time // under Cluster.mu
	statements atomic.Int64

	// These two belong to watch.
	replicated []string
	listed     time.Time

	mu         sync.Mutex
	health     health
	avoidUntil time.Time
	// answering ends when a health check is overdue. The next answer replaces it.
	answering  context.Context
	markSilent context.CancelFunc
}

// health is the result of a health check. The zero value is a node that did not answer.
type health struct {
	up bool
	// readOnly and delay are those of its worst Replicated table.
	readOnly bool
	delay    time.Duration
}

func newNode(ctx context.Context, address string, config *Config) *node {
	n := &node{address: address, config: config, checked: make(chan struct{})}
	n.life, n.retire = context.WithCancel(ctx)
	n.pool.life = n.life
	n.monitor.life = n.life
	n.answering, n.markSilent = context.WithCancel(context.Background())
	n.pool.config = config.Config
	n.pool.config.Hosts = []string{address}
	n.monitor.config = n.pool.config
	n.monitor.config.Tracer = nil
	n.monitor.config.Logger = nil
	n.monitor.config.Debug = false
	return n
}

// watch checks the node's health until its life ends, and then closes its connections.
func (n *node) watch() {
	defer n.pool.close()
	defer n.monitor.close()
	markChecked := sync.OnceFunc(func() { close(n.checked) })
	// An address that has never answered may be one that only the servers can reach.
	pause := max(checkInterval, n.config.RefreshInterval)
	for {
		n.check(n.life, markChecked)
		markChecked()
		if n.isUp() {
			pause = checkInterval
		}
		select {
		case <-n.life.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (n *node) check(ctx context.Context, whenOverdue func()) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	answered := make(chan health, 1)
	go func() { answered <- n.ask(ctx) }()
	var result health
	select {
	case result = <-answered:
	case <-time.After(n.config.SilenceTimeout):
		n.mu.Lock()
		n.health = health{}
		n.markSilent()
		n.mu.Unlock()
		whenOverdue()
		result = <-answered
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.health = result
	if result.up && n.answering.Err() != nil {
		n.answering, n.markSilent = context.WithCancel(context.Background())
	}
}

func (n *node) ask(ctx context.Context) health {
	client, err := n.monitor.open(ctx)
	if err != nil {
		return health{}
	}
	if time.Since(n.listed) >= n.config.RefreshInterval {
		n.listReplicated(ctx, client)
	}
	if len(n.replicated) == 0 {
		return health{up: client.Ping(ctx) == nil}
	}
	worst, err := client.ReplicaStatus(ctx, n.replicated...)
	// A refusal is an answer too: the tables may have been dropped.
	answered := err == nil || errors.As(err, new(*chnative.ServerError)) && !conn.Temporary(err)
	return health{up: answered, readOnly: worst.ReadOnly, delay: worst.Delay}
}

// listReplicated keeps the old list if the server is too slow, which is not the same as silent.
func (n *node) listReplicated(ctx context.Context, client *chnative.Client) {
	ctx, cancel := context.WithTimeout(ctx, n.config.SilenceTimeout/2)
	defer cancel()
	n.listed = time.Now()
	tables, err := chnative.QueryAll[struct{ Database, Name string }](ctx, client,
		"SELECT database, name FROM system.tables WHERE engine LIKE 'Replicated%'")
	if err != nil {
		return
	}
	n.replicated = nil
	for _, table := range tables {
		n.replicated = append(n.replicated, tableName{table.Database, table.Name}.String())
	}
}

// awaitChecks waits until each of nodes has had a health check, or ctx ends.
func awaitChecks(ctx context.Context, nodes []*node) {
	for _, n := range nodes {
		select {
		case <-n.checked:
		case <-n.life.Done():
		case <-ctx.Done():
		}
	}
}

// state returns the node's health, and whether it has failed a statement lately.
func (n *node) state() (h health, avoided bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.health, time.Now().Before(n.avoidUntil)
}

func (n *node) isUp() bool {
	h, _ := n.state()
	return h.up
}

// An attempt is one statement on one node. It is abandoned if that node falls silent.
type attempt struct {
	address string
	ctx     context.Context
	cancel  context.CancelCauseFunc
	// commit keeps the attempt on its node from then on, even if that falls silent.
	commit func() bool
}

var errSilent = fmt.Errorf("the node stopped answering: %w", os.ErrDeadlineExceeded)

// run calls statement with the node's client. others are the nodes that could take its place.
func (n *node) run(ctx context.Context, others []*node, statement func(*attempt, *chnative.Client) error) error {
	n.statements.Add(1)
	defer n.statements.Add(-1)
	a := &attempt{address: n.address}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	defer a.cancel(nil)
	n.mu.Lock()
	answering := n.answering
	n.mu.Unlock()
	a.commit = context.AfterFunc(answering, func() {
		if slices.ContainsFunc(others, (*node).isUp) {
			a.cancel(errSilent)
		}
	})
	defer a.commit()

	client, err := n.pool.open(a.ctx)
	if err == nil {
		err = statement(a, client)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	if errors.Is(err, context.Canceled) && a.ctx.Err() != nil {
		// The caller did not cancel, so the error must not say so.
		silent := fmt.Errorf("%s: %w", n.address, errSilent)
		if errors.Is(err, chnative.ErrOutcomeUnknown) {
			return fmt.Errorf("%w; %w", silent, chnative.ErrOutcomeUnknown)
		}
		return silent
	}
	if isNodeFault(err) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.avoidUntil = time.Now().Add(avoidTime)
	}
	return err
}

// Server errors that package proto has no name for.
const (
	codeUnexpectedEndOfFile proto.Code = 3
	codeReadAfterEOF        proto.Code = 32
	codePocoException       proto.Code = 1000
)

// keeperCodes come from a replica that has lost Keeper.
var keeperCodes = []proto.Code{proto.CodeTableIsReadOnly, proto.CodeNoZooKeeper, proto.CodeUnknownInsertStatus, proto.CodeKeeperException}

// isNodeFault reports whether the next statement had better go to another replica.
func isNodeFault(err error) bool {
	if server, ok := errors.AsType[*chnative.ServerError](err); ok {
		return slices.Contains(keeperCodes, server.Code)
	}
	return conn.Temporary(err) && !errors.Is(err, chnative.ErrPoolTimeout)
}

// A lazyClient connects at its first use, since a node may be down when it is found.
type lazyClient struct {
	life   context.Context
	config chnative.Config
	client atomic.Pointer[chnative.Client]
}

func (l *lazyClient) open(ctx context.Context) (*chnative.Client, error) {
	if client := l.client.Load(); client != nil {
		return client, nil
	}
	client, err := chnative.OpenConfig(ctx, &l.config)
	if err != nil {
		return nil, err
	}
	if !l.client.CompareAndSwap(nil, client) {
		client.Close()
	}
	if l.life.Err() != nil {
		l.close()
	}
	return l.client.Load(), nil
}

// close is for when life has ended, and so it waits for no statement.
func (l *lazyClient) close() {
	if client := l.client.Load(); client != nil {
		_ = client.Shutdown(l.life) // each statement that it ends reports that
	}
}
