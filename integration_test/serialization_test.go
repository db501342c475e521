package integration

import (
	"bytes"
	"cmp"
	"context"
	encoding "encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/native"
)

// createSparse makes the table sp, whose columns the server stores sparsely.
func createSparse(e *env) {
	e.http(`CREATE TABLE sp (id UInt32, v UInt32, s String, n Nullable(UInt32), t Tuple(a UInt32, b UInt32)) ENGINE = MergeTree ORDER BY id
		SETTINGS ratio_of_defaults_for_sparse_serialization = 0.5, nullable_serialization_version = 'allow_sparse'`)
	e.http(`INSERT INTO sp SELECT number, if(number = 3, 7, 0), if(number = 4, 'x', ''), if(number = 5, 9, NULL), (number + 1, 0) FROM numbers(10)`)
}

func layoutText(l native.Layout) string {
	var elems []string
	for _, elem := range l.Elems {
		elems = append(elems, layoutText(elem))
	}
	if elems == nil {
		return l.Serialization.String()
	}
	return fmt.Sprint(l.Serialization, elems)
}

func layoutsOf(b *native.Block) (layouts []string) {
	for _, f := range b.Fields {
		layouts = append(layouts, layoutText(f.Layout))
	}
	return layouts
}

// sameAsServer has the server compare blocks, written as a file, with its own result for query.
func sameAsServer(e *env, query string, blocks []*native.Block) {
	e.Helper()
	var structure []string
	for i, f := range blocks[0].Fields {
		structure = append(structure, fmt.Sprintf("c%d %v", i, f.Column.Type()))
	}
	table := e.table(strings.Join(structure, ", "))
	var file bytes.Buffer
	for _, b := range blocks {
		for i := range b.Fields {
			b.Fields[i].Name = fmt.Sprint("c", i)
		}
		check(e, native.NewWriter(&file).WriteBlock(b))
	}
	check(e, errorOf(e.post("INSERT INTO "+table+" FORMAT Native", file.String())))
	e.holds("SELECT * FROM "+table, strings.TrimSuffix(e.raw(query), "\n"))
}

func TestSerializationKinds(t *testing.T) {
	e := newEnv(t)
	createSparse(e)
	const replicated = "replicated"
	for _, user := range []*env{e, e.with(t, asReader)} {
		for query, want := range map[string][]string{
			"SELECT v, s FROM sp": {"sparse", "sparse"},
			"SELECT t FROM sp":    {"plain [plain sparse]"},
			"SELECT n FROM sp":    {"sparse"},
			"SELECT toString(number), [number], arrayJoin([1, 2, 3]) FROM numbers(2)":                                                                     {replicated, replicated, "plain"},
			"SELECT v, s, n, t FROM sp ARRAY JOIN [1, 2] AS x":                                                                                            {"sparse+replicated", "sparse+replicated", "sparse+replicated", "replicated [plain sparse]"},
			`SELECT concat('{"a":', number, '}')::JSON, number::Dynamic, map('k', toLowCardinality(toString(number))), arrayJoin([1, 2]) FROM numbers(3)`: {replicated, replicated, replicated, "plain"},
		} {
			user.run(user.config.User+"/"+query, func(e *env) {
				var blocks []*native.Block
				for b, err := range e.client.Blocks(e.ctx, query) {
					check(e, err)
					blocks = append(blocks, b.Clone())
				}
				equal(e, layoutsOf(blocks[1]), want)
				sameAsServer(e, query, blocks)
			})
		}
	}
}

// A wiretap is a connection driven packet by packet.
type wiretap struct {
	*env
	r *packet.Reader
	w *packet.Writer
}

func (e *env) wiretap(method compress.Method) wiretap {
	socket := must(net.Dial("tcp", e.config.Hosts[0]))
	e.Cleanup(func() { check(e, socket.Close()) })
	tap := wiretap{e, packet.NewReader(socket, method != compress.None), packet.NewWriter(socket, method)}
	client := packet.Program{Name: "wiretap", Revision: packet.DefaultRevision}
	must(packet.Handshake(tap.r, tap.w, packet.Hello{Client: client, Database: e.config.Database, User: cmp.Or(e.config.User, "default"), Password: e.config.Password}))
	return tap
}

// send writes blocks and their end, and returns the packets up to one of kind until.
func (tap wiretap) send(until packet.Kind, blocks ...*native.Block) (packets []packet.Packet) {
	for _, b := range blocks {
		check(tap, tap.w.Data("", b))
	}
	check(tap, errors.Join(tap.w.EndOfData(), tap.w.Flush()))
	for len(packets) == 0 || packets[len(packets)-1].Kind != until {
		p := *must(tap.r.Read())
		if p.Exception != nil {
			tap.Fatal(p.Exception)
		}
		if p.Block != nil {
			p.Block = p.Block.Clone()
		}
		packets = append(packets, p)
	}
	return packets
}

func (tap wiretap) query(q packet.Query) (blocks []*native.Block) {
	check(tap, tap.w.Query(&q))
	for _, p := range tap.send(packet.KindEndOfStream) {
		if p.Kind == packet.KindData && p.Block.Rows() > 0 {
			blocks = append(blocks, p.Block)
		}
	}
	return blocks
}

func TestDetachedColumns(t *testing.T) {
	e := newEnv(t)
	createSparse(e)
	for _, user := range []*env{e, e.with(t, asReader)} {
		for query, want := range map[string][]string{
			"SELECT number FROM numbers(3)": {"detached"},
			"SELECT v, n FROM sp":           {"sparse+detached", "sparse+detached"},
			"SELECT toLowCardinality(toString(number)), number::Dynamic FROM numbers(3)": {"detached", "detached"},
		} {
			blocks := user.wiretap(compress.LZ4).query(packet.Query{SQL: query, Secondary: true})
			equal(t, layoutsOf(blocks[0]), want)
			sameAsServer(e, query, blocks)
		}
	}
}

func TestTheServerTakesSparseAndReplicatedColumns(t *testing.T) {
	e := newEnv(t)
	createSparse(e)
	for _, query := range []string{"SELECT v, s, n, t FROM sp", "SELECT v, s, n, t FROM sp ARRAY JOIN [1, 2] AS x"} {
		table, tap := e.table("v UInt32, s String, n Nullable(UInt32), t Tuple(a UInt32, b UInt32)"), e.wiretap(compress.None)
		blocks := tap.query(packet.Query{SQL: query})
		tap.w.KeepLayouts = true
		check(tap, tap.w.Query(&packet.Query{SQL: "INSERT INTO " + table + " VALUES"}))
		tap.send(packet.KindData)
		tap.send(packet.KindEndOfStream, blocks...)
		e.holds("SELECT * FROM "+table, e.http(query))
	}
}

func TestTimezoneUpdate(t *testing.T) {
	e := newEnv(t)
	table, tap := e.table("at DateTime"), e.wiretap(compress.LZ4)
	query := "INSERT INTO " + table + " SELECT x FROM input('x DateTime') FORMAT Native"
	check(tap, tap.w.Query(&packet.Query{SQL: query, Settings: []packet.Setting{{Name: "session_timezone", Value: "Asia/Tokyo"}}}))
	packets := slices.Concat(tap.send(packet.KindData), tap.send(packet.KindEndOfStream))
	if !slices.ContainsFunc(packets, func(p packet.Packet) bool { return p.Kind == packet.KindTimezoneUpdate && p.Text == "Asia/Tokyo" }) {
		t.Errorf("no TimezoneUpdate in %v", packets)
	}
	e.exec(query, "2024-01-01 09:00:00", chnative.Settings{"session_timezone": "Asia/Tokyo"})
	e.holds("SELECT toUInt32(at) FROM "+table, "1704067200")
}

// recorded returns the same database through connections that keep what the server sends, uncompressed.
func (e *env) recorded(change func(*chnative.Config)) (*env, *bytes.Buffer) {
	received := new(bytes.Buffer)
	return e.with(e.T, func(c *chnative.Config) {
		c.Compression = compress.None
		change(c)
		c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(ctx, network, address)
			return teeConn{socket, io.TeeReader(socket, received)}, err
		}
	}), received
}

type teeConn struct {
	net.Conn
	tee io.Reader
}

func (c teeConn) Read(p []byte) (int, error) { return c.tee.Read(p) }

func TestDynamicAndJSONForms(t *testing.T) {
	e := newEnv(t)
	const (
		json      = `SELECT '{"a":1,"b":"x"}'::JSON(max_dynamic_paths=1)`
		dynamic   = `SELECT CAST(materialize([1, NULL]) AS Dynamic(max_types=0))`
		flattened = "output_format_native_use_flattened_dynamic_and_json_serialization"
		binary    = "output_format_native_encode_types_in_binary_format"
		zeros     = "\x00\x00\x00\x00\x00\x00\x00"
	)
	for _, c := range []struct {
		name, query string
		revision    int
		setting     string
		onWire      []string // what proves the form
	}{
		{"JSON V2, shared data", json, 0, "", []string{"=1)\x00\x02" + zeros, "\x01b\x03\x15\x01x"}},
		{"JSON V1", json, 54472, "", []string{"=1)\x00\x00" + zeros}},
		{"JSON as a string", json, 0, "output_format_native_write_json_as_string", []string{"=1)\x00\x01" + zeros, `{"a":1,"b":"x"}`}},
		{"JSON flattened", json, 0, flattened, []string{"=1)\x00\x03" + zeros}},
		{"JSON, binary types", json, 0, binary, []string{"\x30\x00\x01\x20"}},
		{"Dynamic V2, shared variant", dynamic, 0, "", []string{"=0)\x00\x02" + zeros, "\x1e\x23\x01\x02\x00\x01\x01"}},
		{"Dynamic V1", dynamic, 54472, "", []string{"=0)\x00\x01" + zeros}},
		{"Dynamic flattened", dynamic, 0, flattened, []string{"=0)\x00\x03" + zeros}},
	} {
		for _, user := range []string{"default", "reader"} {
			if user == "reader" && c.setting != "" {
				continue // readonly=1 forbids it
			}
			e.run(c.name+"/"+user, func(e *env) {
				tapped, received := e.recorded(func(config *chnative.Config) {
					if config.Revision = c.revision; user == "reader" {
						asReader(config)
					}
					if c.setting != "" {
						config.Settings = chnative.Settings{c.setting: 1}
					}
				})
				var blocks []*native.Block
				for b, err := range tapped.client.Blocks(e.ctx, c.query) {
					check(e, err)
					blocks = append(blocks, b.Clone())
				}
				for _, proof := range c.onWire {
					if !strings.Contains(received.String(), proof) {
						e.Errorf("%q did not arrive", proof)
					}
				}
				sameAsServer(e, c.query, blocks)
				want := map[string]string{json: `{"a":1,"b":"x"}`, dynamic: `[1,null]`}[c.query]
				equal(e, string(must(encoding.Marshal(one[any](tapped, c.query)))), want)
			})
		}
	}
}

func TestEveryTypeInEveryOutputForm(t *testing.T) {
	f := newEnv(t).fixture("", 0, extraTypes, 30)
	const binaryOut, binaryIn = "output_format_native_encode_types_in_binary_format", "input_format_native_decode_types_in_binary_format"
	f.copyByBlocks(chnative.Settings{"output_format_native_use_flattened_dynamic_and_json_serialization": 1})
	f.copyByBlocks(chnative.Settings{"output_format_native_write_json_as_string": 1})
	f.copyByBlocks(chnative.Settings{binaryOut: 1, "send_logs_level": "trace"})
	f.copied("with binary types both ways", "*", func(to string) error {
		return f.client.InsertBlocks(f.ctx, to, f.client.Blocks(f.ctx, "SELECT * FROM "+f.name+" SETTINGS "+binaryOut+" = 1"), chnative.Settings{binaryIn: 1, binaryOut: true})
	})
	for _, format := range []native.Format{{}, {BinaryTypes: true}, {Revision: 54454}, {Revision: 54488}} {
		binary := map[bool]string{false: "0", true: "1"}[format.BinaryTypes]
		f.copied(fmt.Sprintf("through compressed HTTP bodies, %+v", format), "*", func(to string) error {
			body := f.raw("SELECT * FROM "+f.name+" FORMAT Native", "compress", "1", "client_protocol_version", fmt.Sprint(format.Revision), binaryOut, binary)
			r := native.NewReader(compress.NewReader(strings.NewReader(body)))
			var file bytes.Buffer
			w := native.NewWriter(compress.NewWriter(&file, compress.ZSTD))
			r.Format, w.BinaryTypes = format, format.BinaryTypes
			for block, err := range r.Blocks() {
				check(f, err)
				check(f, w.WriteBlock(block))
			}
			return errorOf(f.post("INSERT INTO "+to+" FORMAT Native", file.String(), "decompress", "1", binaryIn, binary))
		})
	}
}

func TestBinaryTypeNamesMatchTheServers(t *testing.T) {
	e := newEnv(t)
	for _, expression := range []string{
		"sumMapFilteredState([1, 2])([1], [1])", "quantilesState(0.5, 1)(1)", "sequenceMatchState('(?1)')(toDateTime(1), true, true)",
		"groupArrayInsertAtState(-1, 5)(-1, 1)", "toIntervalYear(1)", "toDateTime(1, 'UTC')", "'a'::Enum16('a' = -300)", "toDecimal256(1, 5)",
		"[(1, 'a')]::Nested(a UInt8, b String)", "'{}'::JSON(a UInt8, SKIP b, SKIP REGEXP 'c.*')", "NULL",
	} {
		column := "SELECT arrayResize([" + expression + "], 0) AS x FORMAT Native"
		file := e.raw(column, "output_format_native_encode_types_in_binary_format", "1")
		r := native.NewReader(strings.NewReader(file))
		r.BinaryTypes = true
		block, err := r.ReadBlock()
		check(t, err)
		equal(t, block.Fields[0].Column.Type().String(), must(native.NewReader(strings.NewReader(e.raw(column))).ReadBlock()).Fields[0].Column.Type().String())
		if strings.Contains(expression, "State") {
			continue // which would be written as String
		}
		var again bytes.Buffer
		w := native.NewWriter(&again)
		w.BinaryTypes = true
		check(t, w.WriteBlock(block))
		equal(t, again.String(), file)
	}
}

func TestTheServerTakesCompactVariants(t *testing.T) {
	e := newEnv(t)
	const structure = "Variant(String, UInt8)"
	file := "\x01\x04\x01v\x16" + structure + "\x01\x00\x00\x00\x00\x00\x00\x00" + "\x02\x01\x01" + "\x02\x00\x00\xff" + "\x01a" + "\x07\x08"
	theirs, ours := e.table("v "+structure), e.table("v "+structure)
	check(t, errorOf(e.post("INSERT INTO "+theirs+" FORMAT Native", file)))
	check(t, e.client.InsertBlocks(e.ctx, ours, native.NewReader(strings.NewReader(file)).Blocks()))
	e.holds("SELECT * FROM "+theirs, "7\n8\na\n\\N")
	e.holds("SELECT * FROM "+ours, "7\n8\na\n\\N")
}

func TestLowCardinalityOfEveryIndexWidth(t *testing.T) {
	e := newEnv(t)
	for _, distinct := range []int{254, 255, 256, 257, 65534, 65536, 70000} {
		f := e.fixture("", 0, []sample{{"Array(LowCardinality(String))", fmt.Sprintf("arrayMap(x -> toString(x), range(%d))", distinct)}}, 1)
		f.copyByBlocks()
		f.copyByValues()
	}
}

func TestNestedInBothForms(t *testing.T) {
	e := newEnv(t)
	type event struct {
		Name  string
		Count uint8
	}
	type row struct {
		ID     int
		Events []event
	}
	rows := []row{{1, []event{{"a", 1}, {"b", 2}}}, {2, []event{}}}
	for _, flatten := range []string{"0", "1"} {
		table := "nested" + flatten
		e.raw("CREATE TABLE "+table+" (id UInt8, events Nested(name LowCardinality(String), count UInt8)) ENGINE = Memory", "flatten_nested", flatten)
		check(t, chnative.Insert(e.ctx, e.client, table, rows))
		e.holds("SELECT id, events.name, events.count FROM "+table, "1\t['a','b']\t[1,2]\n2\t[]\t[]")
		equal(t, all[row](e, "SELECT * FROM "+table), rows)
	}
	type column struct {
		Names []string `ch:"events.name"`
	}
	equal(t, one[column](e, "SELECT events.name FROM nested1"), column{[]string{"a", "b"}})
}

func TestAggregateStatesOfUnknownLayout(t *testing.T) {
	e := newEnv(t)
	_, err := chnative.QueryAll[[]byte](e.ctx, e.client, "SELECT topKState(3)(number) AS s FROM numbers(5)")
	fails(t, err, `column "s"`, "topK", "CAST(x AS String)")
	e.works()

	const query = "SELECT CAST(argMaxState(toString(number), number) AS String) AS s FROM numbers(5)"
	table := e.table("s AggregateFunction(argMax, String, UInt64)")
	check(t, chnative.Insert(e.ctx, e.client, table, all[[]byte](e, query)))
	check(t, e.client.InsertBlocks(e.ctx, table, e.client.Blocks(e.ctx, query)))
	e.holds("SELECT finalizeAggregation(s) FROM "+table, "4\n4")

	known := e.table("s AggregateFunction(sum, UInt8)")
	fails(t, chnative.Insert(e.ctx, e.client, known, [][]byte{{1, 2, 3}}), "not one state")
}

func TestAggregateStateLayouts(t *testing.T) {
	e := newEnv(t)
	for _, function := range []string{"count", "sum", "avg", "min", "max", "any", "anyLast", "groupArray", "uniqExact", "uniq"} {
		for _, typ := range []string{"UInt8", "Int32", "UInt64", "Int128", "UInt256", "Float32", "Float64", "BFloat16", "Bool", "Decimal(9, 2)", "Decimal(18, 2)", "Decimal(40, 2)", "Date", "DateTime", "DateTime64(3)", "Nullable(Int16)"} {
			query := fmt.Sprintf("SELECT %sState(CAST(nullIf(number, 99), '%s')) AS s FROM numbers(6) GROUP BY number %% 2 ORDER BY number %% 2", function, typ)
			want, err := e.post("SELECT hex(s) FROM ("+query+")", "")
			if err != nil {
				continue // the function does not take the type
			}
			states, err := chnative.QueryAll[[]byte](e.ctx, e.client, query)
			if err != nil && (function == "groupArray" || function == "uniqExact") && strings.HasPrefix(typ, "D") {
				fails(t, err, "CAST(x AS String)")
				continue
			}
			check(t, err)
			if got := fmt.Sprintf("%X\n%X\n", states[0], states[1]); got != want {
				t.Errorf("%s of %s: got %q, want %q", function, typ, got, want)
			}
		}
	}
}
