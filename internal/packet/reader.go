package packet

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A Packet is a message from the server. Kind says which other field is set.
type Packet struct {
	Kind Kind
	// Block is the body of Data, Totals, Extremes, Log and ProfileEvents.
	Block     *native.Block
	Exception *proto.ServerError
	Progress  proto.Progress
	Profile   proto.ProfileInfo
	Tables    []TableStatus
	// Text is the description in TableColumns, or the zone in TimezoneUpdate.
	Text string
}

// A Reader reads the packets that a server sends.
type Reader struct {
	// Format says how blocks are laid out, and holds the revision of this direction.
	native.Format
	native.Limits
	// MaxFrameSize is that of [compress.Reader].
	MaxFrameSize int
	// Framed says that blocks come in compression frames. It must be the [Writer]'s of the same query.
	Framed bool

	src     io.Reader
	chunked bool
	buffers idle[readBuffers]
	packet  Packet
}

// readBuffers are the layers above the stream: chunks, packets and blocks.
type readBuffers struct {
	raw, packets  *wire.Reader
	chunks        *chunkReader
	plain, framed *blockReaders // made when first needed
}

// blockReaders read the bodies of packets, with or without frames.
type blockReaders struct {
	// side has the bodies of Log, ProfileEvents and TableColumns, and main the others.
	main, side *wire.Reader
	// Each shape of block has its own reader, so that each reuses its columns.
	data, logs, events *native.Reader
	kept               *native.Reader // takes turns with data
}

// NewReader returns a Reader of src, with that value of Framed.
func NewReader(src io.Reader, framed bool) *Reader {
	return &Reader{src: src, Framed: framed}
}

func (r *Reader) wake() *readBuffers {
	if b := r.buffers.wake(); b != nil {
		return b
	}
	b := &readBuffers{raw: wire.NewReader(r.src)}
	b.packets = b.raw
	if r.chunked {
		b.chunks = &chunkReader{Reader: b.raw}
		b.packets = wire.NewReader(b.chunks)
	}
	return r.buffers.set(b)
}

func (r *Reader) bodies() *blockReaders {
	b := r.wake()
	slot := &b.plain
	if r.Framed {
		slot = &b.framed
	}
	if *slot != nil {
		return *slot
	}
	bodies := &blockReaders{main: b.packets, side: b.packets}
	if r.Framed {
		frames := compress.NewReader(b.packets)
		frames.MaxFrameSize = r.MaxFrameSize
		bodies.main = wire.NewReader(frames)
	}
	if r.Revision >= revisionFramedLogs {
		bodies.side = bodies.main
	}
	bodies.data = native.NewReader(bodies.main)
	bodies.logs = native.NewReader(bodies.side)
	bodies.events = native.NewReader(bodies.side)
	*slot = bodies
	return bodies
}

// Buffered reports whether bytes have arrived that no packet has used yet.
func (r *Reader) Buffered() bool { return len(r.wake().raw.Buffered()) > 0 }

// KeepBlock keeps the block of the last Data packet valid until the next KeepBlock or Release.
func (r *Reader) KeepBlock() {
	b := r.bodies()
	b.data, b.kept = b.kept, b.data
	if b.data == nil {
		b.data = native.NewReader(b.main)
	}
}

// Release lets the garbage collector have the buffers, and the last packet,
// unless they are needed again first. Nothing may be buffered.
func (r *Reader) Release() {
	r.packet = Packet{}
	r.buffers.release()
}

// Read returns the next packet, which is valid until the next call. After an
// error, which is never io.EOF, the stream is of no further use.
func (r *Reader) Read() (*Packet, error) {
	b := r.wake()
	bodies := r.bodies()
	in := b.packets
	p := &r.packet
	*p = Packet{Kind: Kind(in.Count("packet type", 127))}
	var err error
	switch p.Kind {
	case KindPong, KindEndOfStream:
	case KindTablesStatus:
		p.Tables = readTablesStatus(in, r.Revision)
	case KindData, KindTotals, KindExtremes:
		p.Block, err = r.block(in, bodies.data)
	case KindLog:
		p.Block, err = r.block(in, bodies.logs)
	case KindProfileEvents:
		p.Block, err = r.block(in, bodies.events)
	case KindException:
		p.Exception = readException(in)
	case KindProgress:
		p.Progress = readProgress(in, r.Revision)
	case KindProfileInfo:
		p.Profile = readProfileInfo(in, r.Revision)
	case KindTableColumns:
		body := bodies.side
		_ = body.String(maxText)
		p.Text = body.String(maxText)
		err = body.Err()
	case KindTimezoneUpdate:
		p.Text = in.String(maxText)
	default:
		in.Failf("unexpected packet type %d", p.Kind)
	}
	switch {
	case err != nil:
	case in.Err() != nil:
		err = in.Err()
	case r.Framed && len(bodies.main.Buffered()) > 0:
		err = errors.New("a frame goes on after the end of its packet")
	case r.chunked:
		err = b.chunks.endPacket(len(in.Buffered()))
	}
	if err != nil {
		return nil, fmt.Errorf("reading from the server: %w", err)
	}
	return p, nil
}

func (r *Reader) block(in *wire.Reader, blocks *native.Reader) (*native.Block, error) {
	_ = in.String(maxText) // a table's name, which is empty
	blocks.Format = r.Format
	blocks.Limits = r.Limits
	block, err := blocks.ReadBlock()
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return block, err
}

func readProgress(in *wire.Reader, revision int) proto.Progress {
	p := proto.Progress{ReadRows: in.Uvarint(), ReadBytes: in.Uvarint(), TotalRows: in.Uvarint()}
	if revision >= revisionTotalBytes {
		p.TotalBytes = in.Uvarint()
	}
	if revision >= revisionWrittenRows {
		p.WrittenRows = in.Uvarint()
		p.WrittenBytes = in.Uvarint()
	}
	if revision >= revisionElapsed {
		p.Elapsed = time.Duration(in.Uvarint())
	}
	return p
}

func readProfileInfo(in *wire.Reader, revision int) proto.ProfileInfo {
	p := proto.ProfileInfo{
		ResultRows:      in.Uvarint(),
		ResultBlocks:    in.Uvarint(),
		ResultBytes:     in.Uvarint(),
		AppliedLimit:    in.Byte() != 0,
		RowsBeforeLimit: in.Uvarint(),
	}
	in.Byte() // unused
	if revision >= revisionBeforeAggregation {
		p.AppliedAggregation = in.Byte() != 0
		p.RowsBeforeAggregation = in.Uvarint()
	}
	return p
}
