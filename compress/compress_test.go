package compress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

func framed(t testing.TB, method Method, plain []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	if n, err := NewWriter(&out, method).Write(plain); err != nil || n != len(plain) {
		t.Fatalf("wrote %d of %d bytes: %v", n, len(plain), err)
	}
	return out.Bytes()
}

func unframed(frames []byte) ([]byte, error) { return io.ReadAll(NewReader(bytes.NewReader(frames))) }

// sealed gives a frame the checksum of its present bytes.
func sealed(frame []byte) []byte {
	sum := checksum(frame)
	copy(frame, sum[:])
	return frame
}

func TestRoundTrip(t *testing.T) {
	noise := make([]byte, 9*frameSize+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := bytes.Repeat([]byte("columns "), frameSize/3)
	for method := LZ4; method <= None; method++ {
		for _, plain := range [][]byte{nil, {1}, noise, text} {
			frames := framed(t, method, plain)
			if got, err := unframed(frames); err != nil || !bytes.Equal(got, plain) {
				t.Errorf("%v: %d bytes came back as %d (%v)", method, len(plain), len(got), err)
			}
			if method != None && len(plain) == len(text) && len(frames) > len(text)/10 {
				t.Errorf("%v left %d bytes of %d", method, len(frames), len(text))
			}
		}
	}
}

func TestEverySizeAroundThatOfAStoredFrame(t *testing.T) {
	text := bytes.Repeat([]byte("columns "), maxStored)
	for method := LZ4; method < None; method++ {
		for size := 1; size < maxStored+20; size++ {
			frames := framed(t, method, text[:size])
			if got, err := unframed(frames); err != nil || !bytes.Equal(got, text[:size]) {
				t.Errorf("%v: %d bytes came back as %d (%v)", method, size, len(got), err)
			}
			if stored := bytes.HasSuffix(frames, text[:size]); stored != (size <= maxStored) {
				t.Errorf("%v: %d bytes make a frame of %d", method, size, len(frames))
			}
		}
	}
}

func TestDamagedFrames(t *testing.T) {
	for method := LZ4; method <= None; method++ {
		frame := framed(t, method, bytes.Repeat([]byte("ab"), 300))
		for i := range frame {
			if _, err := unframed(frame[:i]); i > 0 && !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%v cut to %d bytes: %v", method, i, err)
			}
			changed := bytes.Clone(frame)
			changed[i] ^= 0x10
			if got, err := unframed(changed); err == nil || len(got) > 0 || (i < checksumSize || i >= bodyStart) && !errors.Is(err, ErrChecksum) {
				t.Errorf("%v with byte %d changed: %v", method, i, err)
			}
		}
		for size, want := range map[uint32]string{599: "compress: ", 601: "declares 601", 50 << 20: "compress: ", 1 << 31: "MaxFrameSize"} {
			binary.LittleEndian.PutUint32(frame[checksumSize+5:], size)
			if _, err := unframed(sealed(frame)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%v declaring %d bytes: %v", method, size, err)
			}
		}
	}
}

func TestOtherMethodsAreRefusedByName(t *testing.T) {
	for method, name := range map[byte]string{0x92: "Delta", 0x9f: "ZXC", 0x99: "DeflateQpl", 0x01: "0x01 (unassigned)"} {
		frame := framed(t, None, []byte{1})
		frame[checksumSize] = method
		if _, err := unframed(sealed(frame)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("method %#x: %v", method, err)
		}
	}
}

// FuzzReader also seals each input, or few would get past the checksum.
func FuzzReader(f *testing.F) {
	for method := LZ4; method <= None; method++ {
		f.Add(framed(f, method, bytes.Repeat([]byte("abc"), 60)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		inputs := [][]byte{data}
		if len(data) >= bodyStart {
			frame := bytes.Clone(data)
			binary.LittleEndian.PutUint32(frame[checksumSize+1:], uint32(len(frame)-checksumSize))
			inputs = append(inputs, sealed(frame))
		}
		for _, input := range inputs {
			r := NewReader(bytes.NewReader(input))
			r.MaxFrameSize = 1 << 20
			if plain, err := r.Next(); err == nil && len(plain) > r.MaxFrameSize {
				t.Fatalf("a frame of %d bytes passed the limit", len(plain))
			}
		}
	})
}

// Servers from 19.1 to about 21.1 refuse a stream whose frames differ in their method.
func TestATinyFrameHasTheWritersMethod(t *testing.T) {
	for method, want := range map[Method]byte{LZ4: byteLZ4, LZ4HC: byteLZ4, ZSTD: byteZSTD, None: byteNone} {
		var frames bytes.Buffer
		if _, err := NewWriter(&frames, method).Write([]byte{7}); err != nil || frames.Bytes()[checksumSize] != want {
			t.Errorf("%v wrote %x (%v)", method, frames.Bytes(), err)
		}
		if plain, err := io.ReadAll(NewReader(&frames)); err != nil || string(plain) != "\x07" {
			t.Errorf("%v read back %x (%v)", method, plain, err)
		}
	}
}
