package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A step is a turn of a scripted server: once the client has sent await, it replies.
type step struct{ await, reply string }

// A script is one connection after its login. At its end the server hangs up,
// unless the last step awaits forever.
type script []step

// peerRevision takes settings, and has few other fields to script.
const peerRevision = 54429

// Packets, and parts of packets.
const (
	noColumns   = "\x01\x00\x02\xff\xff\xff\xff\x00\x00\x00"
	endOfData   = "\x02\x00" + noColumns
	askIdle     = "\x05\x00"
	idle        = "\x09\x00"
	endOfStream = "\x05"
	endOfResult = "\x01\x00" + noColumns + endOfStream
	forever     = "what no client sends"
)

// data returns a Data packet with a UInt8 column of these values.
func data(column string, values ...byte) string {
	var out wire.Writer
	out.Raw([]byte("\x01\x00" + noColumns[:8] + "\x01"))
	out.Count(len(values))
	out.String(column)
	out.String("UInt8")
	out.Raw(values)
	return string(out.Buf)
}

// texts returns the reply to a query: one row of String columns, given as name, value, ...
func texts(columns ...string) string {
	var out wire.Writer
	out.Raw([]byte("\x01\x00" + noColumns[:8]))
	out.Count(len(columns) / 2)
	out.Count(1)
	for column := range slices.Chunk(columns, 2) {
		out.String(column[0])
		out.String("String")
		out.String(column[1])
	}
	return string(out.Buf) + endOfResult
}

func exception(code proto.Code, message string) string {
	var out wire.Writer
	out.Byte(2)
	out.Uint(4, uint64(code))
	out.String("DB::Exception")
	out.String(message)
	out.String("")
	out.Byte(0)
	return string(out.Buf)
}

func serverHello() string {
	var out wire.Writer
	out.Byte(0)
	out.String("ClickHouse")
	out.Count(20)
	out.Count(1)
	out.Count(peerRevision)
	out.String("Asia/Tokyo")
	out.String("peer")
	out.Count(3)
	return string(out.Buf)
}

func (s script) play(server net.Conn) {
	defer func() { _ = server.Close() }()
	var received []byte
	buffer := make([]byte, 4096)
	for _, step := range slices.Concat(script{{"default", serverHello()}}, s) {
		for !bytes.Contains(received, []byte(step.await)) {
			n, err := server.Read(buffer)
			if err != nil {
				return
			}
			received = append(received, buffer[:n]...)
		}
		_, received, _ = bytes.Cut(received, []byte(step.await))
		if _, err := io.WriteString(server, step.reply); err != nil {
			return
		}
	}
}

// scripted returns a connection whose hosts play their scripts, one for each
// dial. Any further dial is refused, and a script that is left over fails the test.
func scripted(t *testing.T, config Config, hosts ...[]script) *Conn {
	t.Helper()
	listeners := map[string]net.Listener{}
	left := map[string]chan script{}
	for _, scripts := range hosts {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		address := listener.Addr().String()
		config.Hosts = append(config.Hosts, address)
		listeners[address] = listener
		left[address] = make(chan script, len(scripts))
		for _, s := range scripts {
			left[address] <- s
		}
	}
	config.Compression = compress.None
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		select {
		case s := <-left[address]:
			go func() {
				if server, err := listeners[address].Accept(); err == nil {
					s.play(server)
				}
			}()
			return new(net.Dialer).DialContext(ctx, network, address)
		default:
			return nil, &net.OpError{Op: "dial", Err: errors.New("no script is left")}
		}
	}
	dialer, err := NewDialer(&config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		dialer.Close()
		for address, listener := range listeners {
			_ = listener.Close()
			if len(left[address]) > 0 {
				t.Errorf("%d scripts were not played", len(left[address]))
			}
		}
	})
	return dialer.NewConn()
}

// values returns what a statement yields.
func values(t *testing.T, c *Conn, sql string, options Options) (all []byte, err error) {
	result, err := c.Query(t.Context(), sql, options)
	for err == nil {
		var block *native.Block
		if block, err = result.Next(); block == nil {
			break
		}
		for row := range block.Rows() {
			all = append(all, block.Fields[0].Column.(*native.FixedColumn).At(row)...)
		}
	}
	return all, err
}

// blockOf returns a block with a UInt8 column n.
func blockOf(t *testing.T, values ...byte) *native.Block {
	reader := native.NewReader(bytes.NewReader([]byte(data("n", values...)[2:])))
	reader.Revision = peerRevision
	block, err := reader.ReadBlock()
	if err != nil {
		t.Fatal(err)
	}
	return block
}
