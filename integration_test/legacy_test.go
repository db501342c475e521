package integration

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/proto"
)

var portsTried atomic.Int64

// freeAddress returns a port below those that the kernel hands out, so that no
// other test's socket takes it in the meantime.
func freeAddress(t *testing.T) *net.TCPAddr {
	for range 100 {
		port := 20_000 + (int64(os.Getpid())*100+portsTried.Add(1))%10_000
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			check(t, listener.Close())
			return listener.Addr().(*net.TCPAddr)
		}
	}
	t.Fatal("no port is free")
	return nil
}

// legacyEnv starts the ClickHouse 18.16 that CHNATIVE_LEGACY_SERVER is the path of.
func legacyEnv(t *testing.T) *env {
	program := os.Getenv("CHNATIVE_LEGACY_SERVER")
	if program == "" && os.Getenv("CI") == "" {
		t.Skip("CHNATIVE_LEGACY_SERVER is not set; CONTRIBUTING.md says how to get ClickHouse 18.16")
	}
	dir := t.TempDir()
	tcp := freeAddress(t)
	http := freeAddress(t)
	config := filepath.Join(dir, "config.xml")
	check(t, os.WriteFile(config, fmt.Appendf(nil, `<yandex>
		<listen_host>127.0.0.1</listen_host><tcp_port>%d</tcp_port><http_port>%d</http_port><path>%s/</path><timezone>UTC</timezone>
		<logger><level>warning</level><log>%[3]s/log</log></logger><mark_cache_size>268435456</mark_cache_size>
		<users_config>config.xml</users_config><default_profile>default</default_profile><profiles><default/></profiles><quotas><default/></quotas>
		<users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></default></users>
	</yandex>`, tcp.Port, http.Port, dir), 0o600))
	server := exec.Command(program, "--config-file="+config)
	server.Dir = dir
	check(t, server.Start())
	t.Cleanup(func() {
		check(t, server.Process.Kill())
		_ = server.Wait() // which reports the kill
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(dir, "log")) // there may be none
			t.Logf("the server's log: %.2000s", log)
		}
	})
	e := &env{T: t, httpURL: "http://" + http.String(), config: chnative.Config{Hosts: []string{tcp.String()}, Database: "default"}}
	eventually(t, "the server answers", func() bool { return errorOf(e.post("SELECT 1", "")) == nil })
	return e.with(t, func(*chnative.Config) {})
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestClickHouse18(t *testing.T) {
	type row struct {
		N    uint64
		S    *string
		At   time.Time
		ID   uuid.UUID
		Tags []string
		Dec  float64
	}
	rows := []row{{1, new("a"), utc("2024-03-15T14:30:00Z"), someUUID, []string{"x"}, 1.25}, {N: 2, At: time.Unix(86400, 0), Tags: []string{}}}
	legacy := legacyEnv(t)
	for _, method := range []compress.Method{compress.None, compress.LZ4, compress.ZSTD} {
		e := legacy.with(t, func(c *chnative.Config) { c.Compression = method })
		table := e.table("n UInt64, s Nullable(String), at DateTime, id UUID, tags Array(String), dec Decimal(9, 2), other UInt8 DEFAULT 7")
		check(t, chnative.Insert(e.ctx, e.client, table, rows))
		e.holds("SELECT n, s, at, tags, dec, other FROM "+table, "1\ta\t2024-03-15 14:30:00\t['x']\t1.25\t7\n2\t\\N\t1970-01-02 00:00:00\t[]\t0.00\t7")
		equal(t, all[row](e, "SELECT n, s, at, id, tags, dec FROM "+table+" WHERE n IN ? AND at > ?", []int{1, 2}, time.Unix(5, 0)), rows)

		numbers := e.table("number UInt64")
		check(t, e.client.InsertBlocks(e.ctx, numbers, e.client.Blocks(e.ctx, "SELECT number FROM numbers(300000)")))
		e.exec("INSERT INTO "+numbers+" VALUES (?)", 1)
		e.exec("INSERT INTO " + numbers + " SELECT 2")
		fails(t, e.client.Exec(e.ctx, "INSERT INTO "+numbers+" VALUES (5)"), "ignored the rows")
		fails(t, e.client.Exec(e.ctx, "INSERT INTO "+numbers+" VALUES (1 + ?)", 5), "ignored the rows")
		fails(t, e.client.Exec(e.ctx, "INSERT INTO "+numbers+" FORMAT CSV 5"), "ignored the rows")
		e.holds("SELECT count(), sum(number) FROM "+numbers, "300002\t44999850003")

		is(t, e.client.Exec(e.ctx, "SELEC 1"), proto.CodeSyntaxError)
		e.works()
		equal(t, one[int](e, "SELECT number FROM system.numbers"), 0)
		fails(t, e.client.Exec(e.ctx, "SELECT 1", chnative.Settings{"max_threads": 1}), "SETTINGS clause")
		e.works()
	}
}
