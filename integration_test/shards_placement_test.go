package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chnative/chnative/chtest"
)

// keyColumns have a value for each row from the UInt64 r, which is random, and the String text.
var keyColumns = []struct{ name, typ, value string }{
	{"u8", "UInt8", "r"}, {"u16", "UInt16", "r"}, {"u32", "UInt32", "r"}, {"u64", "UInt64", "r"},
	{"i8", "Int8", "r"}, {"i16", "Int16", "r"}, {"i32", "Int32", "r"}, {"i64", "Int64", "r"},
	{"flag", "Bool", "r % 2"},
	{"e8", "Enum8('a' = -3, 'b' = 1, 'c' = 100)", "['a', 'b', 'c'][r % 3 + 1]"},
	{"e16", "Enum16('a' = -300, 'b' = 1, 'c' = 1000)", "['a', 'b', 'c'][r % 3 + 1]"},
	{"d", "Date", "toUInt16(r)"}, {"dt", "DateTime", "toUInt32(r)"}, {"dtz", "DateTime('America/New_York')", "toUInt32(r)"},
	{"f32", "Float32", "toInt32(r) / 7"}, {"f64", "Float64", "toInt64(r) / 7"},
	{"d32", "Date32", "toDate32('1970-01-01') + toInt16(r) % 20000"}, {"dt64", "DateTime64(3)", "toInt32(r) / 7"},
	{"s", "String", "text"}, {"fs", "FixedString(5)", "substring(text, 1, 5)"}, {"fs8", "FixedString(8)", "substring(text, 1, 8)"},
	{"ls", "LowCardinality(String)", "substring(text, 1, 1)"},
	{"uuid", "UUID", "reinterpretAsUUID(text)"}, {"ip4", "IPv4", "toUInt32(r)"}, {"ip6", "IPv6", "sipHash128(r)"},
	{"pair", "Tuple(Int16, String)", "(toInt16(r), text)"},
}

// shardingKeys returns each function with each type of argument that it takes, and keys that combine them.
func shardingKeys() []string {
	integers := strings.Fields("u8 u16 u32 u64 i8 i16 i32 i64")
	keys := integers
	for _, function := range []string{"intHash32", "intHash64"} {
		for _, column := range append(strings.Fields("d dt"), integers...) {
			keys = append(keys, function+"("+column+")")
		}
	}
	for _, function := range []string{"cityHash64", "sipHash64", "xxHash64", "murmurHash3_64"} {
		for _, column := range keyColumns {
			keys = append(keys, function+"("+column.name+")")
		}
		keys = append(keys, function+"(s, i8, uuid)", function+"((u32, ls), d)", function+"(intHash32(i16), u64 % 1000)")
	}
	return append(keys, "u64 % 7", "u8 % 300", "cityHash64(s) % 1000", "modulo(u32, 100000)", "intHash64(u64 % 5000000000)",
		"toYYYYMM(d)", "toYYYYMM(dt)", "toYYYYMM(dtz)", "toYYYYMMDD(d)", "toYYYYMMDD(dt)", "toYYYYMMDD(dtz)", "sipHash64(toYYYYMM(dt))")
}

// The weights are 2, 3, 0 and 6, because a total that is a power of two hides mistakes in a key's width.
func TestRowsGoWhereTheServerPutsThem(t *testing.T) {
	t.Parallel()
	f := newFarm(t, chtest.ClusterConfig{TimeZone: "Asia/Kathmandu"})
	var structure, values []string
	for _, column := range keyColumns {
		structure = append(structure, column.name+" "+column.typ)
		values = append(values, fmt.Sprintf("CAST(%s AS %s) AS %s", column.value, column.typ, column.name))
	}
	rows := scaled(300, 20_000)
	entry := f.node(0)
	entry.http("CREATE TABLE source ENGINE = Memory AS WITH cityHash64(number) AS r, "+
		"substring(repeat(toString(sipHash128(r)), 20), 1, number %% 300) AS text SELECT number AS id, %s FROM numbers(%d)",
		strings.Join(values, ", "), rows)
	f.everywhere("CREATE TABLE placed (key UInt16, ours Bool, id UInt64, %s) ENGINE = Memory", strings.Join(structure, ", "))

	keys := shardingKeys()
	for i, key := range keys {
		table := fmt.Sprintf("by%d", i)
		entry.http("CREATE TABLE %s AS placed ENGINE = Distributed(weighted, default, placed, %s)", table, key)
		route := must(f.cluster.Route(f.ctx, table))
		if route.Shards == nil {
			t.Errorf("%s: %s", key, route.Reason)
		}
		check(t, f.cluster.InsertBlocks(f.ctx, table, f.cluster.Blocks(f.ctx, fmt.Sprintf("SELECT toUInt16(%d) AS key, true AS ours, * FROM source", i))))
		entry.http("INSERT INTO %s SETTINGS insert_distributed_sync = 1 SELECT %d, false, * FROM source", table, i)
	}

	// On each node, a row is there once from us and once from the server.
	for _, misplaced := range f.onEach("SELECT DISTINCT key FROM placed GROUP BY key, id HAVING countIf(ours) != 1 OR count() != 2") {
		for index := range strings.FieldsSeq(misplaced) {
			t.Errorf("rows are misplaced by %s", entry.http("SELECT engine_full FROM system.tables WHERE name = 'by%s'", index))
		}
	}
	entry.holds("SELECT count() FROM by0", fmt.Sprint(2*rows*len(keys)))
}
