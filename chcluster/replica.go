package chcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A replica is a node whose local table has been found to store a direct insert as
// it would store one from the Distributed table.
type replica struct {
	replicated bool
	// keeperPath is empty if the table is not replicated, or the user may not know.
	keeperPath string
	// retriesKeeper says that it would try for minutes to reach Keeper, and nobody has asked for that.
	retriesKeeper bool
}

// checkShards checks the replicas that are up. The others are checked when they are first used.
func (c *Cluster) checkShards(ctx context.Context, r *route) error {
	nodes := c.nodesAt(r.addresses())
	awaitChecks(ctx, nodes)
	if err := ctx.Err(); err != nil {
		return err
	}
	nodes = slices.DeleteFunc(nodes, func(n *node) bool { return !n.isUp() })
	if len(nodes) == 0 {
		r.until = time.Now().Add(c.config.RefreshInterval)
		return errors.New("no node answers at its address in system.clusters: see Config.Address")
	}
	errs := make([]error, len(nodes))
	var checking sync.WaitGroup
	for i, n := range nodes {
		checking.Go(func() {
			errs[i] = n.run(ctx, nodes, func(a *attempt, client *chnative.Client) error {
				_, err := r.replicaAt(a.ctx, client, a.address)
				return err
			})
		})
	}
	checking.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	if i := slices.IndexFunc(errs, isMismatch); i >= 0 {
		return errs[i]
	}
	for i := range r.shards {
		all, err := r.needsCopies(&r.shards[i])
		if err != nil {
			return err
		}
		r.shards[i].toAll = all
	}
	return nil
}

// isMismatch reports whether a replica's check has shown that the Distributed table must be used.
// That would do no better with a replica that is down or lacks the table.
func isMismatch(err error) bool {
	return err != nil && !chnative.SafeToRetry(err) && !errors.Is(err, context.Canceled) &&
		!errors.Is(err, proto.CodeUnknownTable) && !errors.Is(err, proto.CodeUnknownDatabase)
}

// needsCopies reports whether each replica of s needs the rows from us, by the replicas checked so far.
func (r *route) needsCopies(s *shard) (bool, error) {
	if len(s.Replicas) == 1 || s.internalReplication == "1" {
		return false, nil
	}
	var replicated bool
	var paths []string
	for _, address := range s.Replicas {
		if known, ok := r.replicas.Load(address); ok {
			replicated = replicated || known.(*replica).replicated
			paths = append(paths, known.(*replica).keeperPath)
		}
	}
	paths = slices.Compact(paths)
	switch {
	case replicated && len(paths) == 1 && paths[0] != "":
		return false, nil // copies of one table pass the rows on, and would have to drop a second insert
	case replicated:
		return false, fmt.Errorf("shard %d may lack internal_replication, and system.replicas does not show that its replicas are one table", s.Number)
	case s.internalReplication != "0" && paths != nil:
		return false, fmt.Errorf("the server does not say whether shard %d has internal_replication", s.Number)
	}
	return s.internalReplication == "0", nil
}

// checkCopies returns an error if a replica that was down when the route was made proves it wrong.
func (r *route) checkCopies(s *shard) error {
	all, err := r.needsCopies(s)
	if err == nil && all != s.toAll {
		return fmt.Errorf("the replicas of shard %d are not as the route has them", s.Number)
	}
	return err
}

// replicaAt checks the local table behind client, unless that has been done.
func (r *route) replicaAt(ctx context.Context, client *chnative.Client, address string) (*replica, error) {
	if known, ok := r.replicas.Load(address); ok {
		return known.(*replica), nil
	}
	checked, err := r.checkReplica(withoutOptions{ctx}, client, address)
	if err != nil {
		return nil, fmt.Errorf("%s on %s: %w", r.local, address, err)
	}
	r.replicas.Store(address, checked)
	return checked, nil
}

func (r *route) checkReplica(ctx context.Context, client *chnative.Client, address string) (*replica, error) {
	if err := r.checkIdentity(ctx, client, address); err != nil {
		return nil, err
	}
	local, err := client.Describe(ctx, r.local.String())
	if err != nil {
		return nil, err
	}
	if err := compareTables(r.table, local); err != nil {
		return nil, err
	}
	defined, err := readDefinition(ctx, client, r.local, "")
	if err != nil {
		return nil, err
	}
	constraints, _ := constraintsOf(defined.Create) // then it has none that count
	for _, constraint := range r.constraints {
		if !slices.Contains(constraints, constraint) {
			return nil, fmt.Errorf("it lacks the Distributed table's %s", constraint)
		}
	}
	settings, err := readSettings(ctx, client)
	if err != nil {
		return nil, err
	}
	retries, known := settings[settingKeeperRetries]
	checked := &replica{retriesKeeper: known && !retries.Changed}
	checked.replicated = strings.HasPrefix(defined.Engine, "Replicated") || strings.HasPrefix(defined.Engine, "Shared")
	if checked.replicated {
		checked.keeperPath, err = chnative.QueryOne[string](ctx, client,
			"SELECT any(zookeeper_path) FROM system.replicas WHERE database = ? AND table = ?", r.local.database, r.local.name)
		if mayPass(ctx, err) {
			return nil, err
		}
	}
	return checked, r.checkGrant(ctx, client, checked)
}

// checkIdentity finds an address that leads to another of the cluster's servers than was meant.
func (r *route) checkIdentity(ctx context.Context, client *chnative.Client, address string) error {
	own, err := chnative.QueryAll[int](ctx, client, "SELECT shard_num FROM system.clusters WHERE cluster = ? AND is_local", r.cluster)
	if err != nil {
		return err
	}
	for _, s := range r.shards {
		if slices.Contains(s.Replicas, address) && len(own) > 0 && !slices.Contains(own, s.Number) {
			return fmt.Errorf("that server is in shard %d, and not in shard %d", own[0], s.Number)
		}
	}
	return nil
}

// checkGrant inserts no rows, which is the one way that all versions have to ask.
func (r *route) checkGrant(ctx context.Context, client *chnative.Client, checked *replica) error {
	header := new(native.Block)
	for _, column := range r.table.Columns {
		if isStored(column) {
			header.Fields = append(header.Fields, native.Field{Name: column.Name, Column: native.NewColumn(column.Type)})
		}
	}
	noRows := func(yield func(*native.Block, error) bool) { yield(header, nil) }
	err := client.InsertBlocks(ctx, r.local.String(), noRows, checked.settings(true))
	if errors.Is(err, proto.CodeAccessDenied) || !errors.As(err, new(*chnative.ServerError)) {
		return err
	}
	if errors.Is(err, proto.CodeSettingConstraint) {
		checked.retriesKeeper = false // the user may not change that
	}
	return nil // any other refusal would meet the Distributed table too
}

// settings returns those for an insert. With a twin at hand, waiting for Keeper is no use.
func (r *replica) settings(hasTwin bool) chnative.Settings {
	if hasTwin && r.retriesKeeper {
		return chnative.Settings{settingKeeperRetries: 0}
	}
	return nil
}

// compareTables returns an error unless a local table fills in each column as the Distributed table does.
func compareTables(distributed, local *chnative.Table) error {
	if distributed.TimeZone != local.TimeZone {
		return fmt.Errorf("the time zone is %s, and not %s", local.TimeZone, distributed.TimeZone)
	}
	for _, want := range distributed.Columns {
		got := findColumn(local, want.Name)
		switch {
		case want.DefaultKind == "ALIAS":
		case got == nil:
			return fmt.Errorf("it has no column %s", want.Name)
		case got.Type.String() != want.Type.String():
			return fmt.Errorf("column %s is a %s, and not a %s", want.Name, got.Type, want.Type)
		case got.DefaultKind != want.DefaultKind || got.Default != want.Default:
			return fmt.Errorf("column %s has another default than in the Distributed table", want.Name)
		}
	}
	return nil
}

func findColumn(table *chnative.Table, name string) *chnative.Column {
	i := slices.IndexFunc(table.Columns, func(column chnative.Column) bool { return column.Name == name })
	if i < 0 {
		return nil
	}
	return &table.Columns[i]
}
