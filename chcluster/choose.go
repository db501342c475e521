package chcluster

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/conn"
)

// A rank says how good a node is for a statement. Lower is better.
type rank int

const (
	rankHealthy rank = iota
	rankLagging
	rankFailedLately
	rankReadOnly // it cannot tell how far it lags, either
	rankDown
)

// rankOf counts a node as lagging if its delay is above maxDelay.
func rankOf(h health, avoided bool, maxDelay time.Duration) rank {
	switch {
	case !h.up:
		return rankDown
	case h.readOnly:
		return rankReadOnly
	case avoided:
		return rankFailedLately
	case h.delay > maxDelay:
		return rankLagging
	}
	return rankHealthy
}

// bestFirst returns nodes in the order to try them. It starts at the healthy
// one that turn chooses, and takes those that lag by their delay.
func bestFirst(nodes []*node, maxDelay time.Duration, turn uint32) []*node {
	type candidate struct {
		node  *node
		rank  rank
		delay time.Duration
	}
	var candidates []candidate
	var healthy []*node
	for _, n := range nodes {
		h, avoided := n.state()
		if r := rankOf(h, avoided, maxDelay); r == rankHealthy {
			healthy = append(healthy, n)
		} else {
			candidates = append(candidates, candidate{n, r, h.delay})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.delay, b.delay))
	})
	first := turn % uint32(max(len(healthy), 1))
	ordered := slices.Concat(healthy[first:], healthy[:first])
	for _, c := range candidates {
		ordered = append(ordered, c.node)
	}
	return ordered
}

// forReading spreads statements as the DSN's connection_open_strategy says.
func (c *Cluster) forReading(nodes []*node) []*node {
	var turn uint32
	switch c.config.Strategy {
	case conn.RoundRobin:
		turn = c.turn.Add(1)
	case conn.Random:
		turn = rand.Uint32()
	}
	return bestFirst(nodes, c.config.MaxDelay, turn)
}

// forWriting keeps to one node while that is healthy, because only that node is sure
// to know a repeated insert. A lag is no reason to leave it.
func (c *Cluster) forWriting(nodes []*node) []*node {
	const anyDelay = 1<<63 - 1
	if c.config.Strategy == conn.InOrder {
		return bestFirst(nodes, anyDelay, 0)
	}
	return bestFirst(nodes, anyDelay, c.offset)
}

// tryEach runs statement on nodes in turn, for as long as it fails with an error that retry accepts.
func tryEach(ctx context.Context, nodes []*node, retry func(error) bool, statement func(*attempt, *chnative.Client) error) error {
	var earlier error
	for i, n := range nodes {
		err := n.run(ctx, nodes[i+1:], statement)
		if err == nil || ctx.Err() != nil || !retry(err) {
			return err
		}
		earlier = errors.Join(earlier, err)
	}
	return earlier
}
