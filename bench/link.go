//go:build unix

package main

import (
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A link is what lies between the client and the server.
type link struct {
	name          string
	roundTrip     time.Duration
	bitsPerSecond float64
}

var (
	loopback = link{name: "loopback"}
	// replay has a [tape] in place of the server.
	replay  = link{name: "replay"}
	nearby  = link{"1ms", time.Millisecond, 10e9}
	distant = link{"30ms", 30 * time.Millisecond, 200e6}
	// overseas has latency alone: its bandwidth is never the limit.
	overseas = link{"100ms", 100 * time.Millisecond, 10e9}

	links = []link{replay, nearby, distant, overseas}
)

// A cable gives connections a link's latency, and shares its bandwidth among them.
// It loses nothing, and has no slow start.
type cable struct{ up, down direction }

type direction struct {
	link
	mu sync.Mutex
	// free is when all that has been accepted will have left.
	free time.Time
}

func newCable(l link) *cable {
	return &cable{up: direction{link: l}, down: direction{link: l}}
}

func (c *cable) serve(client, server net.Conn) {
	sleepUntil(time.Now().Add(c.up.roundTrip)) // TCP's handshake
	go c.up.carry(server, client)
	c.down.carry(client, server)
}

// A packet is the bytes of one read.
type packet struct {
	buffer  *[packetSize]byte
	size    int
	arrival time.Time
}

const (
	packetSize = 128 << 10
	// maxPackets may be on their way, in one direction of one connection.
	maxPackets = 1024
	// maxBacklog is how far a sender may be ahead of the bandwidth, beyond its socket's buffers.
	maxBacklog = 5 * time.Millisecond
)

var packetBuffers = sync.Pool{New: func() any { return new([packetSize]byte) }}

func (d *direction) carry(to, from net.Conn) {
	packets := make(chan packet, maxPackets)
	defer close(packets)
	go func() {
		for p := range packets {
			sleepUntil(p.arrival)
			_, _ = to.Write(p.buffer[:p.size]) // the other direction notices a closed socket
			packetBuffers.Put(p.buffer)
		}
		_ = to.Close()
	}()
	for {
		buffer := packetBuffers.Get().(*[packetSize]byte)
		size, err := from.Read(buffer[:])
		if err != nil {
			return
		}
		departure := d.reserve(size)
		packets <- packet{buffer, size, departure.Add(d.roundTrip / 2)}
		sleepUntil(departure.Add(-maxBacklog))
	}
}

// reserve returns when size more bytes will have left.
func (d *direction) reserve(size int) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now := time.Now(); d.free.Before(now) {
		d.free = now
	}
	d.free = d.free.Add(time.Duration(float64(size) * 8 / d.bitsPerSecond * float64(time.Second)))
	return d.free
}

// sleepUntil is finer than time.Sleep, which rounds up to a millisecond in an idle process.
func sleepUntil(t time.Time) {
	for left := time.Until(t); left > 0; left = time.Until(t) {
		timeout := unix.NsecToTimeval(int64(left))
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // the loop makes up for an interruption
	}
}
