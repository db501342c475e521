package packet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/proto"
)

// helloOf scripts a server's Hello, for the framings that no test server offers.
func helloOf(sends, receives string) []byte {
	var out wire.Writer
	out.Byte(0)
	out.String("ClickHouse")
	for _, n := range []int{26, 7, DefaultRevision, 8} {
		out.Count(n)
	}
	out.String("UTC")
	out.String("name")
	out.Count(2)
	out.String(sends)
	out.String(receives)
	out.Raw([]byte("\x01\x01.\x04rule" + "12345678" + "\x08readonly\x00\x011\x00" + "\x03\x08"))
	return out.Buf
}

// script returns its parts one read at a time, as a server that waits for the client would.
func script(parts ...[]byte) io.Reader {
	var readers []io.Reader
	for _, part := range parts {
		readers = append(readers, bytes.NewReader(part))
	}
	return io.MultiReader(readers...)
}

// chunks frames a packet in chunks of one byte.
func chunks(packet []byte) (out []byte) {
	for _, b := range packet {
		out = append(binary.LittleEndian.AppendUint32(out, 1), b)
	}
	return append(out, 0, 0, 0, 0)
}

var nestedException = []byte("\x02" + "\x3c\x00\x00\x00\x01E\x08E: outer\x00\x01" + "\xd1\x00\x00\x00\x01E\x05inner\x00\x00")

func TestEachDirectionHasItsOwnFraming(t *testing.T) {
	for _, c := range []struct {
		sends, receives string
		reply           []byte
		wantSent        string
	}{
		{"chunked", "notchunked", chunks(nestedException), "\x0anotchunked\x07chunked\x00" + "\x04"},
		{"notchunked_optional", "chunked_optional", nestedException, "\x07chunked\x0anotchunked\x00" + "\x01\x00\x00\x00\x04\x00\x00\x00\x00"},
	} {
		var sent bytes.Buffer
		r := NewReader(script(helloOf(c.sends, c.receives), c.reply), false)
		w := NewWriter(&sent, compress.None)
		server, err := Handshake(r, w, Hello{Client: Program{Revision: MaxRevision}})
		if err != nil || server.Patch != 2 || !slices.Equal(server.Settings, []Setting{{Name: "readonly", Value: "1"}}) || r.Revision != DefaultRevision || w.Revision != DefaultRevision {
			t.Fatalf("the server is %+v (%v)", server, err)
		}
		w.Ping()
		if w.Flush() != nil || !bytes.HasSuffix(sent.Bytes(), []byte(c.wantSent)) {
			t.Errorf("sent %q, want it to end in %q", sent.Bytes(), c.wantSent)
		}
		p, err := r.Read()
		if err != nil || r.Buffered() || p.Exception.Error() != "ClickHouse error 60 (UNKNOWN_TABLE): outer" || !errors.Is(p.Exception, proto.CodeSocketTimeout) {
			t.Errorf("read %+v (%v)", p, err)
		}
	}
}

func TestChunksMustEndWithTheirPacket(t *testing.T) {
	for _, stream := range [][]byte{chunks([]byte{4, 4}), chunks(nestedException[:5]), chunks([]byte{4})[:6]} {
		r := NewReader(bytes.NewReader(stream), false)
		r.chunked = true
		if p, err := r.Read(); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("%x gave %+v (%v)", stream, p, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	const block = "\x01\x00\x02\xff\xff\xff\xff\x00\x01\x01\x01a\x05UInt8\x00\x07"
	var frames bytes.Buffer
	if _, err := compress.NewWriter(&frames, compress.LZ4).Write([]byte(block)); err != nil {
		f.Fatal(err)
	}
	reply := slices.Concat([]byte("\x01\x00"+block+"\x03\x01\x02\x03\x04\x05\x06\x07"+"\x06\x01\x01\x01\x00\x00\x00\x00\x00"+"\x0b\x00\x01a"+"\x11\x03UTC"+"\x0e\x00"+block+"\x05"), nestedException)
	f.Add(helloOf("notchunked", "chunked"), reply, false, uint16(DefaultRevision))
	f.Add(helloOf("chunked", "chunked"), chunks(append([]byte{1, 0}, frames.Bytes()...)), true, uint16(DefaultRevision))
	f.Add(nestedException, reply, false, uint16(MinRevision))
	f.Fuzz(func(t *testing.T, hello, reply []byte, compressed bool, revision uint16) {
		r := NewReader(script(hello, reply), compressed)
		r.MaxBlockSize = 1 << 20
		r.MaxFrameSize = 1 << 20
		_, err := Handshake(r, NewWriter(io.Discard, compress.None), Hello{Client: Program{Revision: int(revision)}})
		for packets := 0; err == nil; packets++ {
			if _, err = r.Read(); packets > len(hello)+len(reply) {
				t.Fatal("more packets than bytes")
			}
		}
		if errors.Is(err, io.EOF) {
			t.Fatalf("%v matches io.EOF", err)
		}
	})
}
