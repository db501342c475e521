package packet

import (
	"io"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// A Writer writes the packets that a client sends. Small ones wait for Flush,
// so that they share a write.
type Writer struct {
	// Format says how blocks are laid out, and holds the revision of this direction.
	native.Format
	// Level is that of [compress.Writer].
	Level int
	// Framed puts the next query's blocks in frames, in both directions. With
	// compress.None, those that the client sends only add a checksum.
	Framed bool
	// KeepLayouts is that of [native.Writer].
	KeepLayouts bool

	dst     io.Writer
	method  compress.Method
	chunked bool
	client  Program
	buffers idle[writeBuffers]
}

type writeBuffers struct {
	raw, packets  *wire.Writer
	plain, framed *native.Writer
}

// NewWriter returns a Writer to dst. It is Framed unless the method is compress.None.
func NewWriter(dst io.Writer, method compress.Method) *Writer {
	return &Writer{dst: dst, method: method, Framed: method != compress.None}
}

func (w *Writer) wake() *writeBuffers {
	if b := w.buffers.wake(); b != nil {
		return b
	}
	b := &writeBuffers{raw: wire.NewWriter(w.dst)}
	b.packets = b.raw
	if w.chunked {
		b.packets = wire.NewWriter(chunkWriter{b.raw})
	}
	frames := compress.NewWriter(b.packets, w.method)
	frames.Level = w.Level
	b.plain = native.NewWriter(b.packets)
	b.framed = native.NewWriter(frames)
	return w.buffers.set(b)
}

// Release is the counterpart of [Reader.Release]. Everything must have been flushed.
func (w *Writer) Release() { w.buffers.release() }

// Discard drops what is buffered, and reports whether there was any. Part of a
// large packet may have gone out already.
func (w *Writer) Discard() bool {
	b := w.wake()
	buffered := len(b.raw.Buf)+len(b.packets.Buf) > 0
	b.raw.Buf = b.raw.Buf[:0]
	b.packets.Buf = b.packets.Buf[:0]
	return buffered
}

// Flush sends what is buffered.
func (w *Writer) Flush() error { return w.wake().raw.Flush() }

func (w *Writer) start(packet int) *wire.Writer {
	out := w.wake().packets
	out.Count(packet)
	return out
}

func (w *Writer) end() {
	if b := w.wake(); w.chunked {
		_ = b.packets.Flush() // the error sticks to raw
		b.raw.Uint(4, 0)
	}
}

// Ping asks for a Pong. It must not be sent during a query.
func (w *Writer) Ping() {
	w.start(clientPing)
	w.end()
}

// Cancel asks the server to stop the query. The reply then ends as if it were complete.
func (w *Writer) Cancel() {
	w.start(clientCancel)
	w.end()
}

var noColumns native.Block

// EndOfData follows every Query and its external tables, and the rows of an INSERT.
func (w *Writer) EndOfData() error { return w.Data("", &noColumns) }

// Data writes rows to insert or, with a name, those of an external table.
// After an error the stream is of no further use.
func (w *Writer) Data(table string, block *native.Block) error {
	w.start(clientData).String(table)
	blocks := w.wake().plain
	if w.Framed {
		blocks = w.wake().framed
	}
	blocks.Format = w.Format
	blocks.KeepLayouts = w.KeepLayouts
	err := blocks.WriteBlock(block)
	w.end()
	return err
}

// UnfinishedData is Data and Flush, except that the packet's last bytes stay
// buffered. Until they follow, no server can use the block.
func (w *Writer) UnfinishedData(block *native.Block) error {
	const lastByteAndChunkEnd = 5
	raw := w.wake().raw
	raw.Reserve = lastByteAndChunkEnd
	defer func() { raw.Reserve = 0 }()
	if err := w.Data("", block); err != nil {
		return err
	}
	return w.Flush()
}
