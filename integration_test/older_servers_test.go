package integration

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/compress"
)

// blockInfo starts each block, and noColumns is the block that ends a client's data.
const (
	blockInfo = "\x01\x00\x02\xff\xff\xff\xff\x00"
	noColumns = blockInfo + "\x00\x00"
)

// A current server sends no sparse column below revision 54465, so this one is scripted.
func TestSparseColumnsFromAServerOf2022(t *testing.T) {
	const (
		hello  = "\x00\x0aClickHouse\x16\x01\xb6\xa9\x03\x03UTC\x04peer\x03" // 22.1.3, revision 54454
		column = "\x01n\x05UInt8"
		// The gaps before the values are 1 and 0, and then 2 rows are left.
		sparse = "\x01\x01" + "\x01\x00\x82\x80\x80\x80\x80\x80\x80\x80\x40" + "\x07\x09"
		reply  = "\x01\x00" + blockInfo + "\x01\x00" + column + "\x00" +
			"\x01\x00" + blockInfo + "\x01\x05" + column + sparse +
			"\x01\x00" + noColumns + "\x05"
	)
	config := chnative.Config{Hosts: []string{"scripted"}, Compression: compress.None}
	config.Dial = func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer func() { _ = server.Close() }()
			for _, answer := range []string{hello, reply} {
				_, _ = server.Read(make([]byte, 4096))
				_, _ = io.WriteString(server, answer)
			}
			_, _ = server.Read(make([]byte, 4096))
		}()
		return client, nil
	}
	e := (&env{T: t, config: config}).with(t, func(*chnative.Config) {})
	for _, run := range e.apis() {
		equal(t, must(run.all(e.ctx, "SELECT n FROM t")), []uint64{0, 7, 9, 0, 0})
	}
}

// A recorder keeps what is written to a connection.
type recorder struct {
	net.Conn
	mu   *sync.Mutex
	sent *bytes.Buffer
}

func (r recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	r.sent.Write(p)
	r.mu.Unlock()
	return r.Conn.Write(p)
}

// Servers from 19.1 to about 21.1 refuse a stream whose frames differ in method.
func TestTheSmallestBlockIsCompressedLikeTheRest(t *testing.T) {
	frame := func(method compress.Method) []byte {
		var out bytes.Buffer
		must(compress.NewWriter(&out, method).Write([]byte(noColumns)))
		return out.Bytes()
	}
	var mu sync.Mutex
	var sent bytes.Buffer
	e := newEnv(t).with(t, func(c *chnative.Config) {
		c.Revision = 54442
		c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(ctx, network, address)
			return recorder{socket, &mu, &sent}, err
		}
	})
	table := e.table("n UInt8")
	for name, exec := range e.execAPIs() {
		check(t, exec("INSERT INTO "+table+" VALUES (?)", 1))
		mu.Lock()
		if bytes.Contains(sent.Bytes(), frame(compress.None)) || bytes.Count(sent.Bytes(), frame(compress.LZ4)) < 2 {
			t.Errorf("%s sent %q", name, &sent)
		}
		sent.Reset()
		mu.Unlock()
	}
}
