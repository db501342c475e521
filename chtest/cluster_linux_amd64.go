package chtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

const nodeCount = 4

// The engine's default is 0, with which a Distributed table takes rows and never forwards them.
const forwardingXML = "<background_distributed_schedule_pool_size>4</background_distributed_schedule_pool_size>"

// The timeouts are short, so that a test sees a lost session, and a new one, within seconds.
const replicationXML = `
	<logger><level>warning</level><console>1</console></logger>
	<interserver_http_host>127.0.0.1</interserver_http_host>
	<interserver_http_port>%d</interserver_http_port>
	<zookeeper>
		<node><host>127.0.0.1</host><port>%d</port></node>
		<session_timeout_ms>6000</session_timeout_ms>
		<operation_timeout_ms>3000</operation_timeout_ms>
	</zookeeper>
	<merge_tree>
		<zookeeper_session_expiration_check_period>1</zookeeper_session_expiration_check_period>
		<!-- A node that was killed while it fetched its only part would refuse to start. -->
		<replicated_max_ratio_of_wrong_parts>1</replicated_max_ratio_of_wrong_parts>
	</merge_tree>
	<distributed_ddl><path>/clickhouse/task_queue/ddl</path></distributed_ddl>`

// A nodeKind makes a server one of a kind of cluster, and returns what that adds to its configuration.
type nodeKind func(*Node, *localServer) (xml string, err error)

func startCluster(ctx context.Context, config ClusterConfig) (*Cluster, error) {
	box, err := newSandbox()
	if err != nil {
		return nil, fmt.Errorf("chtest: %w", err)
	}
	cluster := &Cluster{layouts: usualLayouts(), stop: box.close}
	if err := cluster.addNodes(ctx, box, config); err != nil {
		return nil, errors.Join(fmt.Errorf("chtest: %w", err), box.close())
	}
	var addresses []string
	var starting sync.WaitGroup
	errs := make([]error, nodeCount)
	for i, node := range cluster.Nodes {
		addresses = append(addresses, node.Address)
		starting.Go(func() {
			if errs[i] = node.configure(cluster.remoteServersXML()); errs[i] == nil {
				errs[i] = node.Restart(ctx)
			}
		})
	}
	starting.Wait()
	if err := errors.Join(errs...); err != nil {
		return nil, errors.Join(err, box.close())
	}
	cluster.DSN = "clickhouse://" + strings.Join(addresses, ",") + "/default"
	return cluster, nil
}

func (c *Cluster) addNodes(ctx context.Context, box *sandbox, config ClusterConfig) error {
	var kind nodeKind
	var err error
	if config.Replicated {
		kind, err = replicatedKind(ctx, box)
	} else {
		kind, err = embeddedKind(ctx)
	}
	if err != nil {
		return err
	}
	for i := range nodeCount {
		name := fmt.Sprintf("node%d", i)
		local, err := newLocalServer(box, name, Config{TimeZone: config.TimeZone, Users: config.Users})
		if err != nil {
			return err
		}
		node := &Node{Server: local.server(), Address: loopback(local.tcpPort), process: local.child}
		xml, err := kind(node, local)
		if err != nil {
			return err
		}
		xml += fmt.Sprintf("<macros><cluster>main</cluster><shard>%d</shard><replica>%s</replica></macros>", i/2+1, name)
		node.configure = func(remoteServers string) error { return local.configure(xml + remoteServers) }
		c.Nodes = append(c.Nodes, node)
	}
	return nil
}

func embeddedKind(ctx context.Context) (nodeKind, error) {
	library, err := engine(ctx)
	return func(_ *Node, local *localServer) (string, error) {
		return forwardingXML, local.useEngine(library)
	}, err
}

// replicatedKind starts ZooKeeper. Each node reaches it through a relay of its own.
func replicatedKind(ctx context.Context, box *sandbox) (nodeKind, error) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHNATIVE_LEGACY_SERVER"), "/usr/sbin/clickhouse-server"))
	if err != nil {
		return nil, fmt.Errorf("%w: install Debian's clickhouse-server, or set CHNATIVE_LEGACY_SERVER: %w", ErrUnavailable, err)
	}
	zooKeeper, err := startZooKeeper(ctx, box)
	if err != nil {
		return nil, err
	}
	return func(node *Node, local *localServer) (string, error) {
		link, err := startRelay(zooKeeper)
		if err != nil {
			return "", err
		}
		box.onClose(link.close)
		node.zooKeeper = link
		local.command = []string{program, "--config-file=" + filepath.Join(local.folder, "config.xml")}
		local.ready = func(ctx context.Context) bool {
			if link.current().Err() != nil {
				return local.answers(ctx, "SELECT 1")
			}
			// ON CLUSTER crashes a node that has not had a session yet.
			return local.answers(ctx, "SELECT name FROM system.zookeeper WHERE path = '/'")
		}
		var interserverPort int
		err = box.reservePorts(&interserverPort)
		return fmt.Sprintf(replicationXML, interserverPort, link.listener.Addr().(*net.TCPAddr).Port), err
	}, nil
}
