package integration

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/sqldriver"
)

const (
	mixedDynamic = `multiIf(id % 9 = 0, NULL::Dynamic, id % 9 = 1, id::Dynamic, id % 9 = 2, concat('s', id)::Dynamic, id % 9 = 3, [id, NULL]::Dynamic,
		id % 9 = 4, toDate(id)::Dynamic, id % 9 = 5, map('k', (id, 'x'))::Dynamic, id % 9 = 6, toDecimal64(id, 3)::Dynamic,
		id % 9 = 7, [toLowCardinality(toString(id))]::Dynamic, toDateTime64(id, 3, 'Asia/Tokyo')::Dynamic)`
	mixedJSON = `concat('{"a":', id, ',"b":{"c":"x', id, '","d":[1,', id, ',null]},"k', id % 7, '":', ['1.5', 'true', '"2020-01-02"', '[{"n":1},{"m":[2]}]', '[1,"x"]', 'null'][id % 6 + 1], '}')`
)

// A sample is a type, and an expression for its values in terms of id.
type sample struct{ typ, value string }

// extraTypes are those that generateRandomStructure lacks.
var extraTypes = []sample{
	{"BFloat16", "id / 3"},
	{"Time", "toInt32(id * 1000) - 9000"},
	{"Time64(6)", "toDecimal64(id, 6) / 7"},
	{"Array(IntervalDay)", "[toIntervalDay(id)]"},
	{"Tuple()", "tuple()"},
	{"Array(Tuple(Tuple(), UInt8))", "[(tuple(), 1)]"},
	{"Nullable(Tuple(a UInt8, b LowCardinality(String)))", "if(id % 2, NULL, (id, toString(id)))"},
	{"Tuple(`a b` UInt8, `select` String)", "(id, 'x')"},
	{"Map(Array(UInt8), String)", "map([id], 'a', [id], 'b', [], 'c')"},
	{"Map(Float64, Tuple(UInt8, String))", "map(id / 2, (1, 'a'))"},
	{"LowCardinality(Nullable(UUID))", "if(id % 2, NULL, reinterpretAsUUID(toString(id % 5)))"},
	{"SimpleAggregateFunction(sum, UInt64)", "id"},
	{"SimpleAggregateFunction(anyLast, Nullable(String))", "if(id % 2, NULL, 'a')"},
	{"SimpleAggregateFunction(groupArrayArray(5), Array(String))", "['a']"},
	{"Point", "(id, 0.5)"},
	{"Ring", "[(id, 1), (2, 3)]"},
	{"LineString", "[(id, 1)]"},
	{"MultiLineString", "[[(id, 1)], []]"},
	{"Polygon", "[[(id, 1), (2, 3)]]"},
	{"MultiPolygon", "[[[(id, 1)]], []]"},
	{"Geometry", "multiIf(id % 3 = 0, (id, 2)::Point::Geometry, id % 3 = 1, [(1, id)]::Ring::Geometry, NULL::Geometry)"},
	{"QBit(Float32, 11)", "arrayMap(x -> toFloat32(x * id / 3), range(11))"},
	{"QBit(BFloat16, 8)", "arrayMap(x -> toBFloat16(x - id), range(8))"},
	{"QBit(Float64, 16, 8)", "arrayMap(x -> x / (id + 1), range(16))"},
	{"QBit(Int8, 3)", "[toInt8(id), -1, 5]"},
	{"Variant(Array(String), Date, String, UInt64)", "multiIf(id % 4 = 0, NULL::Dynamic, id % 4 = 1, id::Dynamic, id % 4 = 2, toDate(id)::Dynamic, [toString(id)]::Dynamic)"},
	{"Array(Variant(Float64, Int64, LowCardinality(String)))", "[toInt64(id)::Dynamic, (id / 2)::Dynamic, NULL::Dynamic]"},
	{"Dynamic", mixedDynamic},
	{"Dynamic(max_types=2)", mixedDynamic},
	{"Dynamic(max_types=0)", mixedDynamic},
	{"Array(Dynamic)", "arrayResize([" + mixedDynamic + "], id % 3)"},
	{"Map(String, Dynamic(max_types=1))", "map('a', " + mixedDynamic + ")"},
	{"JSON", mixedJSON},
	{"JSON(max_dynamic_paths=2, max_dynamic_types=1)", mixedJSON},
	{"JSON(max_dynamic_paths=0, a UInt32, `b.c` LowCardinality(String), z Nullable(Date), SKIP k3)", mixedJSON},
	{"Nullable(JSON)", "if(id % 2, NULL, " + mixedJSON + ")"},
	{"Array(JSON(max_dynamic_paths=1))", "[" + mixedJSON + ", '{}']"},
	{"Dynamic(max_types=0)", mixedJSON + "::JSON(a UInt16)"},
	{"AggregateFunction(count, UInt64)", "arrayReduce('countState', range(id * 9))"},
	{"AggregateFunction(sum, Nullable(Decimal(9, 2)))", "initializeAggregation('sumState', if(id % 2, NULL, toDecimal32(id, 2)))"},
	{"AggregateFunction(avg, UInt64)", "initializeAggregation('avgState', id)"},
	{"Array(AggregateFunction(max, Int16))", "[initializeAggregation('maxState', toInt16(id))]"},
	{"AggregateFunction(groupArray, Nullable(UInt64))", "arrayReduce('groupArrayState', [id, NULL, 3])"},
	{"AggregateFunction(uniqExact, UInt64)", "initializeAggregation('uniqExactState', id)"},
	{"AggregateFunction(uniq, Nullable(String))", "initializeAggregation('uniqState', if(id % 2, NULL, toString(id)))"},
	{"AggregateFunction(quantilesDeterministic(0.5, 0.9), UInt64, UInt64)", "initializeAggregation('quantilesDeterministicState(0.5, 0.9)', id, id)"},
}

// A fixture is a filled table, with an id column.
type fixture struct {
	*env
	name, structure string
	// objects are the columns with JSON in them, whose binary form has its paths in no fixed order.
	objects []string
}

func (e *env) fixture(random string, seed int, extras []sample, rows int) fixture {
	e.Helper()
	structure, selected, source := "id UInt64", "id", fmt.Sprintf("SELECT number AS id FROM numbers(%d)", rows)
	if random != "" {
		structure, selected = structure+", "+random, "*"
		source = fmt.Sprintf("SELECT rowNumberInAllBlocks() AS id, * FROM (SELECT * FROM generateRandom($$%s$$, %d, 12, 3) LIMIT %d)", random, seed, rows)
	}
	var objects []string
	for i, extra := range extras {
		if strings.Contains(extra.value, mixedJSON) {
			objects = append(objects, fmt.Sprint("x", i))
		}
		structure += fmt.Sprintf(", x%d %s", i, extra.typ)
		selected += fmt.Sprintf(", CAST(%s, $$%s$$) AS x%d", extra.value, extra.typ, i)
	}
	f := fixture{e, e.table(structure), structure, objects}
	e.raw("INSERT INTO " + f.name + " SELECT " + selected + " FROM (" + source + ")")
	return f
}

// contents is every value as the server encodes it, with the types of Dynamic values and JSON paths.
func (f fixture) contents(table, columns string) string {
	f.Helper()
	var replaced []string
	for _, x := range f.objects {
		if strings.Contains(f.structure, " "+x+" JSON") {
			replaced = append(replaced, fmt.Sprintf("(toString(%s), JSONAllPathsWithTypes(%[1]s)) AS %[1]s", x))
		} else {
			replaced = append(replaced, fmt.Sprintf("toString(%s) AS %[1]s", x))
		}
	}
	all := "*"
	if replaced != nil {
		all += " REPLACE (" + strings.Join(replaced, ", ") + ")"
	}
	return f.raw("SELECT " + all + " FROM (SELECT " + columns + " FROM " + table + ") ORDER BY id FORMAT RowBinary")
}

// copied runs a way of copying into an empty table, and has the server compare the two.
func (f fixture) copied(way, columns string, fill func(to string) error) {
	f.Helper()
	to := f.table(f.structure)
	if err := fill(to); err != nil {
		f.Fatalf("copying %s: %v\n%s", way, err, f.structure)
	}
	if f.contents(to, columns) != f.contents(f.name, columns) {
		f.Fatalf("the copy %s differs\n%s\n got: %.600s\nwant: %.600s", way, f.structure,
			f.http("SELECT * FROM %s ORDER BY id", to), f.http("SELECT * FROM %s ORDER BY id", f.name))
	}
	f.http("DROP TABLE %s", to)
}

func (f fixture) copyByBlocks(options ...any) {
	f.Helper()
	f.copied("by blocks", "*", func(to string) error {
		return f.client.InsertBlocks(f.ctx, to, f.client.Blocks(f.ctx, "SELECT * FROM "+f.name, options...))
	})
}

func (f fixture) copyByFiles() {
	f.Helper()
	f.copied("through our file", "*", func(to string) error {
		var file bytes.Buffer
		w := native.NewWriter(&file)
		for block, err := range f.client.Blocks(f.ctx, "SELECT * FROM "+f.name) {
			if err == nil {
				err = w.WriteBlock(block)
			}
			if err != nil {
				return err
			}
		}
		return errorOf(f.post("INSERT INTO "+to+" FORMAT Native", file.String()))
	})
	f.copied("through the server's file", "*", func(to string) error {
		return f.client.InsertBlocks(f.ctx, to, native.NewReader(strings.NewReader(f.raw("SELECT * FROM "+f.name+" FORMAT Native"))).Blocks())
	})
}

// copyByValues goes through database/sql, which can scan into types made at run
// time, and then through chnative.Row for the columns without a Map.
func (f fixture) copyByValues() {
	f.Helper()
	var goTypes []reflect.Type
	var withoutMaps []string
	for block, err := range f.client.Blocks(f.ctx, "SELECT * FROM "+f.name+" LIMIT 0") {
		check(f, err)
		for _, field := range block.Fields {
			if goTypes = append(goTypes, losslessType(field.Column.Type())); !strings.Contains(field.Column.Type().String(), "Map(") {
				withoutMaps = append(withoutMaps, "`"+field.Name+"`")
			}
		}
	}
	f.copied("by Go values", "*", func(to string) error {
		rows := must(f.db.Query("SELECT * FROM " + f.name))
		defer rows.Close()
		var copies []chnative.Row
		for rows.Next() {
			values, dests := make([]any, len(goTypes)), make([]any, len(goTypes))
			for i, g := range goTypes {
				values[i] = reflect.New(g).Interface()
				dests[i] = sqldriver.Scan(values[i])
			}
			check(f, rows.Scan(dests...))
			copies = append(copies, chnative.Row{Values: values})
		}
		check(f, rows.Err())
		return chnative.Insert(f.ctx, f.client, to, copies)
	})
	columns := strings.Join(withoutMaps, ", ")
	f.copied("by rows", columns, func(to string) error {
		return chnative.InsertSeq(f.ctx, f.client, to, chnative.Query[chnative.Row](f.ctx, f.client, "SELECT "+columns+" FROM "+f.name))
	})
}

// losslessType is any, except that Maps are lists of pairs, which keep their order and repeated keys.
func losslessType(t *native.Type) reflect.Type {
	switch {
	case !strings.Contains(t.String(), "Map("):
		return reflect.TypeFor[any]()
	case t.Kind == native.KindNullable:
		return reflect.PointerTo(losslessType(t.Elems[0]))
	case t.Kind != native.KindTuple:
		return reflect.SliceOf(losslessType(t.Element()))
	}
	var fields []reflect.StructField
	for i, elem := range t.Elems {
		fields = append(fields, reflect.StructField{Name: fmt.Sprintf("F%d", i), Type: losslessType(elem)})
		if t.Names != nil {
			fields[i].Tag = reflect.StructTag(fmt.Sprintf("ch:%q", t.Names[i]))
		}
	}
	return reflect.StructOf(fields)
}

func TestEachExtraTypeIsCopied(t *testing.T) {
	e := newEnv(t)
	for _, extra := range extraTypes {
		e.run(extra.typ, func(e *env) {
			f := e.fixture("", 0, []sample{extra}, 40)
			f.copyByBlocks()
			f.copyByFiles()
			f.copyByValues()
		})
	}
}

func TestRandomStructuresAreCopied(t *testing.T) {
	e := newEnv(t)
	for seed := 1; seed <= scaled(100, 2000); seed++ {
		e.run(fmt.Sprint(seed), func(e *env) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			extras := []sample{extraTypes[random.IntN(len(extraTypes))], extraTypes[random.IntN(len(extraTypes))]}
			structure := e.http("SELECT generateRandomStructure(%d, %d) FORMAT TSVRaw", 1+random.IntN(10), seed)
			f := e.fixture(structure, seed, extras, []int{1, 7, 60, 300}[seed%4])
			f.copyByBlocks()
			f.copyByFiles()
			f.copyByValues()
			e.http("DROP TABLE %s", f.name)
		})
	}
}

// A MergeTree of mostly empty rows sends sparse columns, and ARRAY JOIN replicates them.
func TestEveryTypeSparseAndReplicated(t *testing.T) {
	e := newEnv(t)
	seen := map[string]int{}
	for seed, extra := range extraTypes {
		if strings.Contains(extra.typ, "Tuple()") {
			continue // which MergeTree cannot store
		}
		e.run(extra.typ, func(e *env) {
			f := e.fixture(e.http("SELECT generateRandomStructure(4, %d) FORMAT TSVRaw", seed), seed, []sample{extra}, 3)
			stored := e.tableWith(f.structure, "MergeTree ORDER BY id SETTINGS nullable_serialization_version = 'allow_sparse'")
			e.http("INSERT INTO %s SELECT * FROM %s", stored, f.name)
			e.http("INSERT INTO %s (id) SELECT number + 3 FROM numbers(200)", stored)
			e.http("OPTIMIZE TABLE %s FINAL", stored)
			for _, query := range []string{"SELECT * FROM " + stored, "SELECT * FROM " + stored + " ARRAY JOIN [1, 2] AS twice"} {
				e.http("TRUNCATE %s", f.name)
				e.http("INSERT INTO %s %s", f.name, query)
				f.copied(query, "*", func(to string) error {
					return e.client.InsertBlocks(e.ctx, to, func(yield func(*native.Block, error) bool) {
						for block, err := range e.client.Blocks(e.ctx, query) {
							for _, layout := range layoutsOf(must(block, err)) {
								seen[layout]++
							}
							yield(block, nil)
						}
					})
				})
			}
		})
	}
	if seen["sparse"] == 0 || seen["replicated"] == 0 || seen["sparse+replicated"] == 0 {
		t.Errorf("the layouts were %v", seen)
	}
}
