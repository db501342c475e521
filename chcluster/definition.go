package chcluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/proto"
)

// A definition is all that a server's routing of a table's rows depends on. It is
// one row, which each insert reads again to see whether its route still holds.
type definition struct {
	Engine     string `ch:"engine"`
	EngineFull string `ch:"engine_full"`
	Create     string `ch:"create_table_query"`
	HasViews   bool   `ch:"has_views"`
	// Layout has a line for each replica in the table's cluster. See parseLayout.
	Layout string `ch:"layout"`
}

// readDefinition leaves Layout empty if cluster is. Its error matches proto.CodeUnknownTable if the user sees no such table.
func readDefinition(ctx context.Context, client *chnative.Client, table tableName, cluster string) (definition, error) {
	layout := "''"
	var args []any
	if cluster != "" {
		version, err := client.ServerVersion(ctx)
		if err != nil {
			return definition{}, err
		}
		internal := "'unknown'"
		if version.AtLeast(24, 1) {
			internal = "toString(internal_replication)"
		}
		layout = `(SELECT arrayStringConcat(groupArray(concat(toString(shard_num), ' ', toString(shard_weight), ' ', ` +
			internal + `, ' ', toString(port), ' ', host_name)), '\n') FROM system.clusters WHERE cluster = ?)`
		args = append(args, cluster)
	}
	database := "currentDatabase()"
	if table.database != "" {
		database = "?"
		args = append(args, table.database)
	}
	found, err := chnative.QueryAll[definition](ctx, client,
		"SELECT engine, engine_full, create_table_query, notEmpty(dependencies_table) AS has_views, "+layout+" AS layout "+
			"FROM system.tables WHERE database = "+database+" AND name = ?", append(args, table.name)...)
	if err != nil {
		return definition{}, err
	}
	if len(found) == 0 {
		return definition{}, &chnative.ServerError{Code: proto.CodeUnknownTable, Message: "there is no table " + table.name}
	}
	return found[0], nil
}

// A shard is one that takes rows.
type shard struct {
	Shard
	// internalReplication is "1", "0", or "unknown" if the server does not say.
	internalReplication string
	// toAll says that each replica needs the rows from us.
	toAll bool
}

// maxTotalWeight lets a shard's index fit 16 bits.
const maxTotalWeight = 1 << 16

// parseLayout reads lines of a shard's number, weight and internal_replication,
// and a replica's port and host. It leaves out the shards of weight 0.
func parseLayout(layout string, address func(host string, port int) string) ([]shard, error) {
	var shards []shard
	var totalWeight int
	seen := map[string]bool{}
	for line := range strings.Lines(layout) {
		var next shard
		var host string
		var port int
		if _, err := fmt.Sscan(line, &next.Number, &next.Weight, &next.internalReplication, &port, &host); err != nil {
			return nil, fmt.Errorf("system.clusters has %q: %w", line, err)
		}
		if next.Weight <= 0 {
			continue
		}
		if len(shards) == 0 || shards[len(shards)-1].Number < next.Number {
			shards = append(shards, next)
			totalWeight += min(next.Weight, maxTotalWeight+1)
		}
		last := &shards[len(shards)-1]
		replica := address(host, port)
		switch {
		case last.Number != next.Number:
			return nil, errors.New("system.clusters is not in the order of its shards")
		case totalWeight > maxTotalWeight:
			return nil, fmt.Errorf("the weights add up to more than %d", maxTotalWeight)
		case seen[replica]:
			// Its table would get two inserts with one token and one query id.
			return nil, fmt.Errorf("%s is in the cluster twice", replica)
		}
		seen[replica] = true
		last.Replicas = append(last.Replicas, replica)
	}
	if len(shards) == 0 {
		return nil, errors.New("system.clusters has no shard with a weight")
	}
	return shards, nil
}

// expandMacros replaces each {name} in text.
func expandMacros(ctx context.Context, client *chnative.Client, text string) (string, error) {
	const maxMacros = 10 // a macro's value may have more
	for range maxMacros {
		before, rest, _ := strings.Cut(text, "{")
		name, after, found := strings.Cut(rest, "}")
		if !found {
			return text, nil
		}
		value, err := chnative.QueryOne[string](ctx, client, "SELECT getMacro(?)", name)
		if errors.Is(err, proto.CodeUnknownFunction) {
			value, err = chnative.QueryOne[string](ctx, client, "SELECT substitution FROM system.macros WHERE macro = ?", name)
		}
		if err != nil {
			return "", fmt.Errorf("the macro {%s}: %w", name, err)
		}
		text = before + value + after
	}
	return "", errors.New("the cluster's name has too many macros")
}

// The settings that a route depends on.
const (
	settingShardID       = "insert_shard_id"
	settingTimeZone      = "session_timezone"
	settingKeeperRetries = "insert_keeper_max_retries"
)

// A setting is a row of system.settings.
type setting struct {
	Name  string
	Value string
	// Changed says that the DSN or the user's profile has set it.
	Changed bool
}

// readSettings returns those of the settings above that the server has.
func readSettings(ctx context.Context, client *chnative.Client) (map[string]setting, error) {
	rows, err := chnative.QueryAll[setting](ctx, client, "SELECT name, value, changed FROM system.settings WHERE name IN (?)",
		[]string{settingShardID, settingTimeZone, settingKeeperRetries})
	settings := map[string]setting{}
	for _, row := range rows {
		settings[row.Name] = row
	}
	return settings, err
}
