package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// rawConn returns a connection below the typed API.
func (e *env) rawConn() *transport.Conn {
	dialer := must(transport.NewDialer((*transport.Config)(&e.config)))
	e.Cleanup(dialer.Close)
	c := dialer.NewConn()
	check(e, c.Connect(e.ctx))
	return c
}

// blockFrom returns the rows of a query that fit one block.
func (e *env) blockFrom(query string) (block *native.Block) {
	for b, err := range e.client.Blocks(e.ctx, query) {
		check(e, err)
		block = b.Clone()
	}
	return block
}

var strictTypes = transport.Options{Defaults: transport.Settings{"input_format_native_allow_types_conversion": 0, "unknown_to_the_server": 1}}

// insertAtOnce never asks for the header.
func (e *env) insertAtOnce(c *transport.Conn, sql string, options transport.Options, blocks ...*native.Block) (*transport.Insert, error) {
	in := must(c.StartInsert(e.ctx, sql, options))
	for _, block := range blocks {
		if err := in.Write(block); err != nil {
			return in, err
		}
	}
	return in, in.Commit()
}

func TestAnInsertNeedNotWaitForItsHeader(t *testing.T) {
	e, trips := newEnv(t).counted(func(*chnative.Config) {})
	table := e.table("n UInt64, d UInt8 DEFAULT 7")
	target := e.table("n UInt64")
	e.http("CREATE MATERIALIZED VIEW v TO %s AS SELECT n FROM %s", target, table)
	c := e.rawConn()
	block := e.blockFrom("SELECT number AS n FROM numbers(3)")
	stored := 0
	for _, sql := range []string{"INSERT INTO %s (n) VALUES", "INSERT INTO %s (n) SELECT n + sleep(0.12) FROM input('n UInt64') FORMAT Native"} {
		for _, blocks := range [][]*native.Block{nil, {block}, {block, block, block}} {
			trips.takes(t, 1, fmt.Sprint(sql, " of ", len(blocks), " blocks"), func() {
				in, err := e.insertAtOnce(c, fmt.Sprintf(sql, table), strictTypes, blocks...)
				check(t, err)
				stored += 3 * len(blocks)
				equal(t, in.Header().Fields[0].Name+" "+in.Header().TimeZone, "n UTC")
				equal(t, strings.Contains(in.Description(), "DEFAULT\t7"), !strings.Contains(sql, "input"))
			})
		}
	}
	e.holds("SELECT count() FROM "+target, fmt.Sprint(stored))
}

func TestRefusalsOfAnInsertThatDidNotWait(t *testing.T) {
	base := newEnv(t)
	for _, method := range []compress.Method{compress.LZ4, compress.None} {
		e := base.with(t, func(c *chnative.Config) { c.Compression = method })
		table := e.table("n UInt32, id UInt64")
		c := e.rawConn()
		for _, rows := range []int{2, 60_000} {
			stale := e.blockFrom(fmt.Sprintf("SELECT number AS n, rand64() AS id FROM numbers(%d)", rows))
			for sql, code := range map[string]proto.Code{
				"INSERT INTO " + table + " VALUES":        proto.CodeTypeMismatch,
				"INSERT INTO missing VALUES":              proto.CodeUnknownTable,
				"INSERT INTO " + table + " (gone) VALUES": proto.CodeNoSuchColumn,
				"INSERT INTO INTO ((( VALUES":             proto.CodeSyntaxError,
			} {
				for _, blocks := range [][]*native.Block{{stale}, {stale, stale, stale}} {
					_, err := e.insertAtOnce(c, sql, strictTypes, blocks...)
					if !errors.Is(err, code) || errors.Is(err, chnative.ErrOutcomeUnknown) {
						t.Errorf("%s, %d blocks of %d rows, %v: the error is %v", sql, len(blocks), rows, method, err)
					}
					check(t, errorOf(e.insertAtOnce(c, "INSERT INTO "+table+" VALUES", strictTypes)))
				}
			}
		}
		e.holds("SELECT count() FROM "+table, "0")

		// The user's own value wins over the driver's.
		lenient := strictTypes
		lenient.Settings = transport.Settings{"input_format_native_allow_types_conversion": 1}
		check(t, errorOf(e.insertAtOnce(c, "INSERT INTO "+table+" VALUES", lenient, e.blockFrom("SELECT 5 AS n, 6 AS id"))))
		e.holds("SELECT * FROM "+table, "5\t6")
	}
}

// The server finds its place again only if the refused block is in a frame.
func TestAStaleTypeKeepsAnUncompressedConnection(t *testing.T) {
	e, r := newEnv(t).relayed(func(c *chnative.Config) { c.Compression = compress.None })
	table := e.table("n UInt32, id UInt64")
	stale := e.blockFrom("SELECT number AS n, number AS id FROM numbers(100)")
	c := e.rawConn()
	unpin := must(c.Pin(e.ctx))
	defer unpin()
	dials := r.accepted.Load()
	is(t, errorOf(e.insertAtOnce(c, "INSERT INTO "+table+" VALUES", strictTypes, stale)), proto.CodeTypeMismatch)
	equal(t, must(chnative.QueryOne[int](e.ctx, chnative.NewConn(c), "SELECT count() FROM "+table)), 0)
	equal(t, r.accepted.Load(), dials)
}

func TestAViewsTypeMismatchIsNoRefusal(t *testing.T) {
	e := newEnv(t)
	table := e.table("n UInt8")
	e.http("CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT throwIf(n = 1, 'Cannot convert: a to b', toInt32(53)) AS x FROM %s "+
		"SETTINGS allow_custom_error_code_in_throwif = 1", table)
	options := transport.Options{Settings: transport.Settings{"allow_custom_error_code_in_throwif": 1}}
	_, err := e.insertAtOnce(e.rawConn(), "INSERT INTO "+table+" VALUES", options, e.blockFrom("SELECT 1 AS n"))
	is(t, err, proto.CodeTypeMismatch, chnative.ErrOutcomeUnknown)
}

func TestARefusedInsertKeepsTheSession(t *testing.T) {
	e := newEnv(t)
	c := e.rawConn()
	session := chnative.NewConn(c)
	check(t, session.Exec(e.ctx, "SET max_threads = 3"))
	is(t, errorOf(c.StartInsert(e.ctx, "INSERT INTO missing VALUES", strictTypes)), proto.CodeUnknownTable)
	equal(t, must(chnative.QueryOne[int](e.ctx, session, "SELECT getSetting('max_threads')")), 3)
}

func TestAHeldOrAbortedInsertStoresNothing(t *testing.T) {
	for name, base := range map[string]*env{"26.7": newEnv(t), "18.16": legacyEnv(t)} {
		for _, method := range []compress.Method{compress.LZ4, compress.None} {
			e := base.with(t, func(c *chnative.Config) { c.Compression = method })
			table := e.table("n UInt64")
			c := e.rawConn()
			sql := "INSERT INTO " + table + " SETTINGS min_insert_block_size_rows = 1 VALUES"
			if name == "18.16" {
				sql = "INSERT INTO " + table + " VALUES"
			}
			giveUp := errors.New("give up")
			refused := func(err error) {
				t.Helper()
				if !errors.Is(err, giveUp) || errors.Is(err, chnative.ErrOutcomeUnknown) {
					t.Errorf("%s, %v: the error is %v", name, method, err)
				}
			}
			small := e.blockFrom("SELECT toUInt64(1) AS n")
			large := e.blockFrom("SELECT rand64() AS n FROM numbers(50000)")
			for _, block := range []*native.Block{small, large} {
				refused(errorOf(e.insertAtOnce(c, sql, transport.Options{Hold: func() error { return giveUp }}, block)))
			}
			for _, wait := range []bool{false, true} {
				in := must(c.StartInsert(e.ctx, sql, transport.Options{}))
				if wait {
					must(in.AwaitHeader())
				}
				check(t, in.Write(small))
				refused(in.Abort(giveUp))
			}
			held := transport.Options{Settings: transport.Settings{"insert_deduplicate": false}, Hold: func() error { return nil }}
			check(t, errorOf(e.insertAtOnce(c, sql, held, large, small)))
			eventually(t, "the server is idle", func() bool {
				return e.http("SELECT count() FROM system.processes WHERE startsWith(query, '%s')", sql) == "0"
			})
			e.holds("SELECT count() FROM "+table, "50001")
		}
	}
}

func TestAPausedInsertOutlastsReceiveTimeout(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	table := e.tableWith("n UInt64", "MergeTree ORDER BY n SETTINGS non_replicated_deduplication_window = 100")
	c := e.rawConn()
	block := e.blockFrom("SELECT number AS n FROM numbers(3)")
	options := transport.Options{Settings: transport.Settings{
		"receive_timeout": 1, "insert_deduplication_token": "once", "min_insert_block_size_rows": 0, "min_insert_block_size_bytes": 0,
	}}
	// The repeat is still seen as one, although it has no pauses.
	for _, pause := range []time.Duration{2500 * time.Millisecond, 0} {
		in := must(c.StartInsert(e.ctx, "INSERT INTO "+table+" VALUES", options))
		check(t, errors.Join(in.Write(block), in.Flush()))
		time.Sleep(pause)
		check(t, errors.Join(in.Write(block), in.Commit()))
		e.holds("SELECT count() FROM "+table, "6")
	}
}

func TestAPausedInsertStaysAliveOnAnOldServer(t *testing.T) {
	t.Parallel()
	e, r := legacyEnv(t).relayed(func(*chnative.Config) {})
	table := e.table("n UInt64")
	block := e.blockFrom("SELECT number AS n FROM system.numbers LIMIT 3")
	in := must(e.rawConn().StartInsert(e.ctx, "INSERT INTO "+table+" VALUES", transport.Options{}))
	check(t, errors.Join(in.Write(block), in.Flush()))
	must(in.AwaitHeader())
	r.set(nil)
	eventually(t, "the insert shows that it is alive", func() bool { return r.set(nil)[toServer] > 0 })
	check(t, errors.Join(in.Write(block), in.Commit()))
	e.holds("SELECT count() FROM "+table, "6")
}
