package chcluster

import (
	"context"
	"slices"
	"sync"

	"github.com/chnative/chnative"
)

// A member is a row of system.clusters.
type member struct {
	Cluster string `ch:"cluster"`
	Shard   int    `ch:"shard_num"`
	Host    string `ch:"host_name"`
	Port    int    `ch:"port"`
	IsLocal bool   `ch:"is_local"`
}

// discover finds the replicas of the DSN's hosts. What cannot be asked stays as it was.
func (c *Cluster) discover(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for i, host := range c.config.Hosts {
		c.mu.Lock()
		shard := append([]string{host}, c.replicas[i]...)
		c.mu.Unlock()
		up := slices.DeleteFunc(c.nodesAt(shard), func(n *node) bool { return !n.isUp() })
		asking.Go(func() {
			_ = tryEach(ctx, up, chnative.SafeToRetry, func(a *attempt, client *chnative.Client) error { // the user may lack the grant
				return c.askForReplicas(a.ctx, client, i)
			})
		})
	}
	asking.Wait()
}

func (c *Cluster) askForReplicas(ctx context.Context, client *chnative.Client, host int) error {
	members, err := chnative.QueryAll[member](ctx, client, "SELECT cluster, shard_num, host_name, port, is_local FROM system.clusters")
	if err != nil {
		return err
	}
	preferred, err := expandMacros(ctx, client, "{cluster}")
	if chnative.SafeToRetry(err) {
		return err
	}
	var addresses []string
	for _, m := range ownShard(members, preferred) {
		addresses = append(addresses, c.config.addressOf(m.Host, m.Port))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replicas[host] = addresses
	return nil
}

// ownShard returns the replicas of the server that listed members, itself included, or
// nil if it has none. It goes by the preferred cluster if the server is in that,
// and otherwise only by what all clusters that give it replicas agree on.
func ownShard(members []member, preferred string) []member {
	ownNumbers := map[string]int{}
	for _, m := range members {
		if m.IsLocal && ownNumbers[m.Cluster] == 0 {
			ownNumbers[m.Cluster] = m.Shard
		}
	}
	shards := map[string][]member{}
	for _, m := range members {
		if ownNumbers[m.Cluster] == m.Shard && (ownNumbers[preferred] == 0 || m.Cluster == preferred) {
			shards[m.Cluster] = append(shards[m.Cluster], member{Host: m.Host, Port: m.Port})
		}
	}
	var agreed []member
	for _, shard := range shards {
		if len(shard) == 1 {
			continue
		}
		if agreed != nil && !slices.Equal(agreed, shard) {
			return nil
		}
		agreed = shard
	}
	return agreed
}
