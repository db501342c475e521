package chtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// A ClusterConfig chooses the kind of [Cluster].
type ClusterConfig struct {
	// Replicated asks for ClickHouse 18.16 with ZooKeeper, where Replicated tables and
	// ON CLUSTER work, but which has no deduplication tokens and ignores grants.
	// Otherwise the nodes are the embedded 26.7, which has those and no replication.
	//
	// It needs Debian 12's packages clickhouse-server, libzookeeper-java and
	// default-jre-headless. CHNATIVE_LEGACY_SERVER may give another path to the server.
	Replicated bool
	// TimeZone is every node's, by default UTC.
	TimeZone string
	// Users are added to the usual ones.
	Users []User
}

// A Cluster is four servers on loopback, which end with this process. It needs Linux on amd64.
//
// Nodes 0 and 1 are shard 1, and nodes 2 and 3 are shard 2. Their macros are {cluster} (main),
// {shard} (1 or 2) and {replica} (node0 to node3). A Distributed table can name these clusters:
//
//   - main: the two shards, with internal_replication.
//   - fanout: the same without it, so that the table writes to both replicas.
//   - weighted: each node is a shard, with the weights 2, 3, 0 and 6.
type Cluster struct {
	// DSN names all the nodes, and the database default.
	DSN string
	// Nodes are the four servers.
	Nodes []*Node

	layouts map[string][]Shard
	stop    func() error
}

// A Shard is part of a cluster's definition.
type Shard struct {
	// Nodes are the replicas, as indexes into [Cluster.Nodes].
	Nodes []int
	// Weight is the shard's share of the rows. With 0 it gets none.
	Weight int
	// InternalReplication makes a Distributed table write to one replica, and not to all.
	InternalReplication bool
}

func usualLayouts() map[string][]Shard {
	pairs := func(internal bool) []Shard {
		return []Shard{
			{Nodes: []int{0, 1}, Weight: 1, InternalReplication: internal},
			{Nodes: []int{2, 3}, Weight: 1, InternalReplication: internal},
		}
	}
	var weighted []Shard
	for node, weight := range []int{2, 3, 0, 6} {
		weighted = append(weighted, Shard{Nodes: []int{node}, Weight: weight})
	}
	return map[string][]Shard{"main": pairs(true), "fanout": pairs(false), "weighted": weighted}
}

// StartCluster returns a cluster that is ready for queries. Close it when done.
func StartCluster(ctx context.Context, config ClusterConfig) (*Cluster, error) {
	return startCluster(ctx, config)
}

// NewCluster starts a cluster that is closed when the test ends. If this machine
// lacks what it needs, the test is skipped; but it fails if the variable CI is set.
func NewCluster(t testing.TB, config ClusterConfig) *Cluster {
	t.Helper()
	cluster, err := StartCluster(t.Context(), config)
	if errors.Is(err, ErrUnavailable) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
	})
	return cluster
}

// Close stops the cluster and deletes its data.
func (c *Cluster) Close() error { return c.stop() }

// Exec runs each statement on every node in turn, as the user default.
func (c *Cluster) Exec(ctx context.Context, statements ...string) error {
	for i, node := range c.Nodes {
		if err := node.Exec(ctx, statements...); err != nil {
			return fmt.Errorf("chtest: node %d: %w", i, err)
		}
	}
	return nil
}

// Define adds or replaces an entry of system.clusters, and restarts the running nodes one by one.
func (c *Cluster) Define(ctx context.Context, name string, shards ...Shard) error {
	for _, shard := range shards {
		for _, node := range shard.Nodes {
			if node < 0 || node >= len(c.Nodes) {
				return fmt.Errorf("chtest: there is no node %d", node)
			}
		}
	}
	c.layouts[name] = shards
	for _, node := range c.Nodes {
		if err := node.configure(c.remoteServersXML()); err != nil {
			return fmt.Errorf("chtest: %w", err)
		}
		if node.process.running() {
			if err := node.Restart(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Cluster) remoteServersXML() string {
	var xml strings.Builder
	for _, name := range slices.Sorted(maps.Keys(c.layouts)) {
		fmt.Fprintf(&xml, "<%s>\n", name)
		for _, shard := range c.layouts[name] {
			fmt.Fprintf(&xml, "<shard><weight>%d</weight><internal_replication>%t</internal_replication>", shard.Weight, shard.InternalReplication)
			for _, node := range shard.Nodes {
				host, port, _ := strings.Cut(c.Nodes[node].Address, ":")
				fmt.Fprintf(&xml, "<replica><host>%s</host><port>%s</port></replica>", host, port)
			}
			xml.WriteString("</shard>\n")
		}
		fmt.Fprintf(&xml, "</%s>\n", name)
	}
	return "<remote_servers>" + xml.String() + "</remote_servers>"
}

// A Node is one server of a [Cluster]. Its Restart also starts it after Kill,
// and its Close does nothing. Its methods may be called from any goroutine.
type Node struct {
	*Server
	// Address is the host and port of its native interface.
	Address string

	process   process
	zooKeeper *relay // nil without replication
	configure func(remoteServers string) error
}

// A process is what a Node needs of its child, which only some platforms have.
type process interface {
	running() bool
	kill()
	pause()
	resume()
}

// Kill ends the node with SIGKILL. Its data and ports are kept.
func (n *Node) Kill() { n.process.kill() }

// Pause freezes the node with SIGSTOP: its connections stay open, and nothing answers.
func (n *Node) Pause() { n.process.pause() }

// Resume undoes Pause.
func (n *Node) Resume() { n.process.resume() }

// CutZooKeeper keeps this node alone from ZooKeeper, which makes its Replicated
// tables read-only. It panics on a cluster that is not replicated.
func (n *Node) CutZooKeeper() { n.link().setCut(true) }

// RestoreZooKeeper undoes CutZooKeeper. The tables take up to about 10 s to be writable again.
func (n *Node) RestoreZooKeeper() { n.link().setCut(false) }

func (n *Node) link() *relay {
	if n.zooKeeper == nil {
		panic("chtest: only a replicated cluster has ZooKeeper")
	}
	return n.zooKeeper
}
