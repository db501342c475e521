package integration

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/sqldriver"
)

const everythingStructure = `i8 Int8, u64 UInt64, i256 Int256, f32 Float32, f64 Float64, b Bool, s String, fs FixedString(3),
	d Date, d32 Date32, dt DateTime('Asia/Tokyo'), dt64 DateTime64(9), tm Time64(3), id UUID, dec Decimal(20, 4), e Enum8('a' = -1, 'b' = 2),
	ip4 IPv4, ip6 IPv6, n Nullable(Int32), arr Array(Nullable(String)), tup Tuple(x UInt8, y String), m Map(String, Array(UInt16)),
	lc LowCardinality(String), lcn LowCardinality(Nullable(String)), v Variant(Int64, String), dyn Dynamic, j JSON`

type pointXY struct {
	X uint8
	Y string
}

type everything struct {
	I8       int8
	U64      uint64
	I256     *big.Int
	F32      float32
	F64      float64
	B        bool
	S, FS    string
	D, D32   time.Time
	DT, DT64 time.Time
	TM       time.Duration
	ID       uuid.UUID
	Dec      decimal.Decimal
	E        string
	IP4, IP6 netip.Addr
	N        *int32
	Arr      []*string
	Tup      pointXY
	M        map[string][]uint16
	LC       string
	LCN      *string
	V, Dyn   any
	J        map[string]any
}

func utc(text string) time.Time { return must(time.Parse(time.RFC3339Nano, text)) }

var (
	someUUID = uuid.MustParse("550e8400-e29b-41d4-a716-446655440000")

	everythingRows = []everything{
		{
			math.MinInt8, math.MaxUint64, new(big.Int).Lsh(big.NewInt(-1), 255), 1.5, -0.1, true, "tab\t'é", "abc",
			utc("2149-06-06T00:00:00Z"), utc("1900-01-01T00:00:00Z"), utc("2024-03-15T14:30:00Z"), utc("1969-12-31T23:59:59.999999999Z"),
			-(100*time.Hour + 1500*time.Millisecond), someUUID, decimal.RequireFromString("-1234567890123456.7891"), "a",
			netip.MustParseAddr("192.168.1.10"), netip.MustParseAddr("2001:db8::1"), new(int32(-7)), []*string{new("x"), nil}, pointXY{1, "y"},
			map[string][]uint16{"b": {}, "a": {1, 2}}, "low", new(""), int64(1<<53 + 1), "42", map[string]any{"a": map[string]any{"b": int64(1)}, "c": "x"},
		},
		{
			I256: new(big.Int), FS: "\x00\x00\x00", D: time.Unix(0, 0), D32: time.Unix(0, 0), DT: time.Unix(0, 0), DT64: time.Unix(0, 0), E: "b",
			IP4: netip.IPv4Unspecified(), IP6: netip.IPv6Unspecified(), Arr: []*string{}, M: map[string][]uint16{}, J: map[string]any{},
		},
	}

	everythingText = strings.ReplaceAll(`-128|18446744073709551615|-57896044618658097711785492504343953926634992332820282019728792003956564819968|1.5|-0.1|true|tab\t\'é|abc|`+
		`2149-06-06|1900-01-01|2024-03-15 23:30:00|1969-12-31 23:59:59.999999999|-100:00:01.500|550e8400-e29b-41d4-a716-446655440000|-1234567890123456.7891|a|`+
		`192.168.1.10|2001:db8::1|-7|['x',NULL]|(1,'y')|{'a':[1,2],'b':[]}|low||9007199254740993|42|{"a":{"b":1},"c":"x"}`+"\n"+
		`0|0|0|0|0|false||\0\0\0|1970-01-01|1970-01-01|1970-01-01 09:00:00|1970-01-01 00:00:00.000000000|00:00:00.000|00000000-0000-0000-0000-000000000000|0|b|`+
		`0.0.0.0|::|\N|[]|(0,'')|{}||\N|\N|\N|{}`, "|", "\t")
)

// roundTrip checks each direction against HTTP, with enough rows to span frames and chunks.
func roundTrip(e *env) {
	ours, theirs := e.table(everythingStructure), e.table(everythingStructure)
	check(e, chnative.Insert(e.ctx, e.client, ours, everythingRows))
	e.holds("SELECT * FROM "+ours, everythingText)
	e.holds("SELECT dynamicType(dyn), variantType(v) FROM "+ours, "String\tInt64\nNone\tNone")

	check(e, errorOf(e.post("INSERT INTO "+theirs+" FORMAT TSV", everythingText+"\n")))
	want := append([]everything(nil), everythingRows...)
	want[0].Dyn = int64(42) // as the server reads the text
	equal(e, all[everything](e, "SELECT * FROM "+theirs), want)

	const large = "SELECT number AS n, repeat(toString(number), 20) AS s FROM numbers(30000)"
	table := e.table("n UInt64, s String")
	check(e, e.client.InsertBlocks(e.ctx, table, e.client.Blocks(e.ctx, large)))
	e.holds("SELECT count(), sum(cityHash64(n, s)) FROM "+table, e.http("SELECT count(), sum(cityHash64(n, s)) FROM (%s)", large))
	e.http("DROP TABLE %s, %s, %s", ours, theirs, table)
}

var methods = []compress.Method{compress.None, compress.LZ4, compress.LZ4HC, compress.ZSTD}

func TestEachCompressionMethod(t *testing.T) {
	e := newEnv(t)
	for _, method := range methods {
		for _, servers := range []string{"LZ4", "LZ4HC", "ZSTD", "NONE"} {
			t.Run(method.String()+"/"+servers, func(t *testing.T) {
				roundTrip(e.with(t, func(c *chnative.Config) {
					c.Compression, c.Settings = method, chnative.Settings{"network_compression_method": servers}
				}))
			})
		}
	}
}

func TestBothSidesOfEveryRevisionGate(t *testing.T) {
	e := newEnv(t)
	createSparse(e)
	revisions := []int{54031, 54032, 54057, 54058, 54059, 54060, 54225, 54226, 54336, 54337, 54371, 54372, 54400, 54401, 54404, 54405, 54406, 54409, 54410, 54419, 54420, 54428, 54429}
	for revision := 54440; revision <= 54493; revision++ {
		revisions = append(revisions, revision)
	}
	for i, revision := range revisions {
		for j, method := range methods {
			if scaled(1, 0) == 1 && j != i%len(methods) && j != (i+1)%len(methods) {
				continue // neighbours still share a method
			}
			t.Run(fmt.Sprint(revision, "/", method), func(t *testing.T) {
				e := e.with(t, func(c *chnative.Config) { c.Revision, c.Compression = revision, method })
				roundTrip(e)
				equal(t, all[*uint32](e, "SELECT n FROM sp ARRAY JOIN [1, 2] AS x WHERE id IN (4, 5)"), []*uint32{nil, nil, new(uint32(9)), new(uint32(9))})
				if err := e.client.Exec(e.ctx, "SELECT 1", chnative.Settings{"send_logs_level": "trace"}); revision < 54429 {
					fails(t, err, "SETTINGS clause")
				} else {
					check(t, err)
				}
				e.works()
			})
		}
	}
}

func TestChunkedServer(t *testing.T) {
	e := envOn(t, privateServer(t, chtest.Config{Chunked: true}))
	for _, method := range methods {
		e := e.with(t, func(c *chnative.Config) { c.Compression = method })
		roundTrip(e)
		check(t, e.client.Ping(e.ctx))
		fails(t, e.client.Exec(e.ctx, "SELECT nonsense"), "nonsense")
		equal(t, one[int](e, "SELECT number FROM system.numbers"), 0)
		e.works()
	}
	old := e.config
	old.Revision = 54469
	if client, err := chnative.OpenConfig(e.ctx, &old); err == nil {
		defer client.Close()
		fails(t, client.Exec(e.ctx, "SELECT 1"), "chunked")
	}
}

func TestABlockOfSeveralFrames(t *testing.T) {
	e := newEnv(t)
	for _, user := range []*env{e, e.with(t, asReader)} {
		tapped, received := user.recorded(func(c *chnative.Config) { c.Compression = compress.LZ4 })
		rows := all[string](tapped, "SELECT repeat('x', 100) FROM numbers(30000)")
		equal(t, strings.Join(rows, ""), strings.Repeat("x", 3_000_000))
		const oneMebibyte = "\x00\x00\x10\x00" // a full frame's plain size
		if full := bytes.Count(received.Bytes(), []byte(oneMebibyte)); full < 2 {
			t.Errorf("%d full frames arrived", full)
		}
	}
}

func TestTypedRowsThroughDatabaseSQL(t *testing.T) {
	e := newEnv(t)
	table := e.table(everythingStructure)
	equal(t, must(must(e.db.Exec("INSERT INTO "+table, sqldriver.Rows(everythingRows))).RowsAffected()), 2)
	e.holds("SELECT * FROM "+table, everythingText)
}
