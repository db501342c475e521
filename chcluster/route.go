package chcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A Route says how inserts reach a table.
type Route struct {
	// Shards are those that get rows directly. It is nil if inserts go through the table itself.
	Shards []Shard
	// Reason says why Shards is nil.
	Reason string
}

// A Shard is part of a [Route].
type Shard struct {
	// Number and Weight are those in system.clusters.
	Number, Weight int
	// Replicas are addresses, as [Config].Address returned them.
	Replicas []string
}

// Route returns the way that an insert into [database.]table would take now, if its
// rows have the key's columns.
func (c *Cluster) Route(ctx context.Context, table string) (Route, error) {
	if err := c.begin(); err != nil {
		return Route{}, err
	}
	defer c.end()
	r, err := c.routeOf(ctx, table)
	if err != nil {
		return Route{}, err
	}
	if r.indirect != nil {
		return Route{Reason: r.indirect.Error()}, nil
	}
	var route Route
	for _, s := range r.shards {
		route.Shards = append(route.Shards, Shard{s.Number, s.Weight, slices.Clone(s.Replicas)})
	}
	return route, nil
}

// routeLifetime bounds how long a change goes unseen that the definition does not show,
// such as a grant, or a DEFAULT of a local table alone.
const routeLifetime = time.Minute

// A route is the plan for the inserts into one table.
type route struct {
	// It is used until then, unless a failure has expired it.
	until   time.Time
	expired atomic.Bool
	// definition is what it was made from. Without a cluster's name, it is not read again.
	definition definition
	cluster    string
	// indirect says why rows go through the table itself. If it is set, the fields below may not be.
	indirect error

	table       *chnative.Table
	constraints []string
	local       tableName
	shards      []shard
	// slots has each shard's index as many times as its weight.
	slots []uint16
	// key is nil if any shard will do.
	key *key

	// replicas has a *replica for each address that has been checked.
	replicas sync.Map
	// buffers has *native.Block values, to gather rows in.
	buffers sync.Pool
}

// A tableState holds a table's latest route.
type tableState struct {
	route    atomic.Pointer[route]
	lastUsed time.Time // under Cluster.mu

	// asking has an element while the server is asked about the table. It guards the fields below.
	asking chan struct{}
	// asked is when the latest question was put, and answer and err are what came of it.
	asked  time.Time
	answer *route
	err    error
}

func (c *Cluster) stateOf(name tableName) *tableState {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.tables[name]
	if state == nil {
		state = &tableState{asking: make(chan struct{}, 1)}
		c.tables[name] = state
	}
	state.lastUsed = time.Now()
	return state
}

// askAbout runs a query about a table on an entry node. If all fail, the table's other shards may know it too.
func (c *Cluster) askAbout(ctx context.Context, name tableName, query func(*attempt, *chnative.Client) error) error {
	nodes := c.forWriting(c.entries())
	if r := c.stateOf(name).route.Load(); r != nil && r.indirect == nil {
		others := slices.DeleteFunc(c.nodesAt(r.addresses()), func(n *node) bool {
			return !n.isUp() || slices.Contains(nodes, n)
		})
		up := slices.IndexFunc(nodes, func(n *node) bool { return !n.isUp() })
		if up < 0 {
			up = len(nodes)
		}
		nodes = slices.Insert(nodes, up, others...)
	}
	return tryEach(ctx, nodes, chnative.SafeToRetry, query)
}

var errNotDistributed = errors.New("it is not a Distributed table")

// routeOf returns a route that agrees with the table and the cluster as they are now.
func (c *Cluster) routeOf(ctx context.Context, table string) (*route, error) {
	name, ok := parseTableName(table)
	if !ok {
		return &route{indirect: fmt.Errorf("%q is not a plain table name", table)}, nil
	}
	arrived := time.Now()
	state := c.stateOf(name)
	select {
	case state.asking <- struct{}{}:
		defer func() { <-state.asking }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// All the inserts that have waited for one question share the next.
	if state.asked.After(arrived) {
		return state.answer, state.err
	}
	began := time.Now()
	r := state.route.Load()
	holds, err := c.stillHolds(withoutOptions{ctx}, name, r)
	if err == nil && !holds {
		r, err = c.replan(withoutOptions{ctx}, name, state)
	}
	if ctx.Err() == nil {
		state.asked, state.answer, state.err = began, r, err
	}
	return r, err
}

func (c *Cluster) stillHolds(ctx context.Context, name tableName, r *route) (bool, error) {
	if r == nil || r.expired.Load() || time.Now().After(r.until) {
		return false, nil
	}
	if r.cluster == "" {
		return true, nil // going through the table is right, whatever it has become
	}
	var now definition
	err := c.askAbout(ctx, name, func(a *attempt, client *chnative.Client) (err error) {
		now, err = readDefinition(a.ctx, client, name, r.cluster)
		return err
	})
	if mayPass(ctx, err) {
		return false, err
	}
	return err == nil && now == r.definition, nil
}

// mayPass tells a failure of the moment from an answer, such as a refusal.
func mayPass(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, context.Canceled) || chnative.SafeToRetry(err))
}

func (c *Cluster) replan(ctx context.Context, name tableName, state *tableState) (*route, error) {
	var r *route
	err := c.askAbout(ctx, name, func(a *attempt, client *chnative.Client) error {
		r = &route{until: time.Now().Add(routeLifetime)}
		return c.plan(a.ctx, client, name, r)
	})
	if err == nil {
		err = c.checkShards(ctx, r)
	}
	if mayPass(ctx, err) || r == nil {
		return nil, err
	}
	r.indirect = err
	if errors.Is(err, proto.CodeUnknownTable) {
		return r, nil // the server will say so, and the table may soon be there
	}
	before := state.route.Swap(r)
	isNews := err != nil && (before == nil || before.indirect == nil || before.indirect.Error() != err.Error())
	if isNews && c.config.Logger != nil && !errors.Is(err, errNotDistributed) {
		c.config.Logger.InfoContext(ctx, "inserts go through the Distributed table", "table", name.name, "reason", err)
	}
	return r, nil
}

// plan fills r with what an entry node knows. Its error says why inserts cannot be direct.
func (c *Cluster) plan(ctx context.Context, client *chnative.Client, name tableName, r *route) error {
	engine, err := r.readTable(ctx, client, name)
	if err != nil {
		return err
	}
	if r.definition.HasViews {
		return errors.New("materialized views read from the Distributed table")
	}
	r.local = engine.local
	if r.constraints, err = constraintsOf(r.definition.Create); err != nil {
		return err
	}
	if r.shards, err = parseLayout(r.definition.Layout, c.config.addressOf); err != nil {
		return err
	}
	for i, s := range r.shards {
		r.slots = append(r.slots, slices.Repeat([]uint16{uint16(i)}, s.Weight)...)
	}
	if r.table, err = client.Describe(ctx, name.String()); err != nil {
		return err
	}
	settings, err := readSettings(ctx, client)
	if err != nil {
		return err
	}
	if err := r.planKey(ctx, client, engine.key); err != nil {
		return err
	}
	return r.checkSettings(func(name string) any { return settings[name].Value })
}

// readTable sets the route's definition and cluster.
func (r *route) readTable(ctx context.Context, client *chnative.Client, name tableName) (engine, error) {
	first, err := readDefinition(ctx, client, name, "")
	if err != nil {
		return engine{}, err
	}
	if first.Engine != "Distributed" {
		return engine{}, errNotDistributed
	}
	parsed, err := parseEngine(first.EngineFull)
	if err != nil {
		return engine{}, err
	}
	cluster, err := expandMacros(ctx, client, parsed.cluster)
	if err != nil {
		return engine{}, err
	}
	if r.definition, err = readDefinition(ctx, client, name, cluster); err != nil {
		return engine{}, fmt.Errorf("reading system.clusters: %w", err)
	}
	r.cluster = cluster
	if r.definition.EngineFull != first.EngineFull {
		r.expired.Store(true)
		return engine{}, errors.New("the table is being replaced")
	}
	return parsed, nil
}

func (r *route) planKey(ctx context.Context, client *chnative.Client, text string) error {
	switch {
	case len(r.shards) == 1:
		return nil
	case text == "":
		return errors.New("the table has no sharding key")
	}
	parsed, err := parseKey(text)
	if err == nil && parsed.isRandom() {
		return nil
	}
	if err == nil {
		r.key, err = compileKey(parsed, r.table)
	}
	if err == nil {
		err = r.key.compareWithServer(ctx, client, text)
	}
	if err != nil {
		return fmt.Errorf("the sharding key %s: %w", text, err)
	}
	return nil
}

// checkSettings returns an error if a setting changes where the server puts rows.
func (r *route) checkSettings(valueOf func(name string) any) error {
	isSet := func(name string) bool {
		value := valueOf(name)
		return value != nil && value != "" && fmt.Sprint(value) != "0"
	}
	if isSet(settingShardID) {
		return errors.New(settingShardID + " is set")
	}
	if r.key != nil && r.key.usesSessionZone && isSet(settingTimeZone) {
		return errors.New(settingTimeZone + " is set, and the sharding key depends on a time zone")
	}
	return nil
}

// takesDirectly reports whether an insert can go to the shards. Its first block decides for all: a
// second INSERT for the rest of the rows would be dropped if both had the same token.
func (r *route) takesDirectly(first *native.Block, settings chnative.Settings) bool {
	if r.indirect != nil || r.checkSettings(func(name string) any { return settings[name] }) != nil {
		return false
	}
	if r.key != nil && r.key.check(first) != nil {
		return false
	}
	// A local table may have columns that the Distributed table would refuse.
	return !slices.ContainsFunc(first.Fields, func(f native.Field) bool {
		column := findColumn(r.table, f.Name)
		return column == nil || !isStored(*column) && column.DefaultKind != "EPHEMERAL"
	})
}

func (r *route) addresses() []string {
	var all []string
	for _, s := range r.shards {
		all = append(all, s.Replicas...)
	}
	return all
}
