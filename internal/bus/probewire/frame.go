// Package probewire turns what a probe writes to the collector's socket into records.
// probe/src/wire.h declares the bytes. Any user can write them, so nothing is trusted.
package probewire

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
)

// The limits of wire.h.
const (
	version      = 2
	maxFrame     = 256 << 10
	maxDevices   = 256
	noDevice     = maxDevices
	maxCounters  = 8192
	maxName      = 16 << 10
	maxBuckets   = 256
	maxMasks     = 1024
	maxMaskWords = 32
	maxEngines   = 64
	// The probe's allowance, and each counter's first.
	maxAllBuckets = 256<<10 + maxCounters
	maxAllMembers = 1 << 20

	maxJournal       = 20 << 20
	journalAlignment = 8
)

// firstVersion is that of release 0.1. Its totals and launches lack the correction, and it has no later frame types.
const firstVersion = 1

const (
	frameJournalEnd = iota // the zeros after a journal's last frame
	frameHello
	frameDevice
	frameRuntime
	frameCounter
	frameTotal
	frameLaunch
	frameMask
	frameEngine
	frameStatus
	frameGraph
	frameJournal
	frameCount
)

const (
	apiHIP = iota
	apiOpenCL
)

const headerSize = 8

var (
	order = binary.NativeEndian
	apis  = [...]string{apiHIP: "hip", apiOpenCL: "opencl"}
)

// A Frame is one message of a probe.
type Frame struct {
	kind      uint32
	body      []byte
	inJournal bool
}

// Size is the number of bytes that the frame took.
func (f Frame) Size() int { return headerSize + len(f.body) }

// ReadFrame reads a frame, which is valid until the next read. It returns io.EOF only between frames.
func ReadFrame(r *bufio.Reader) (Frame, error) {
	header, err := r.Peek(headerSize)
	if err != nil {
		return Frame{}, cutShort(err, len(header) > 0)
	}
	size, kind := order.Uint32(header), order.Uint32(header[4:])
	if size > maxFrame {
		return Frame{}, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, maxFrame)
	}
	_, _ = r.Discard(headerSize)
	if int(size) > r.Size() {
		body := make([]byte, size)
		_, err := io.ReadFull(r, body)
		return Frame{kind: kind, body: body}, cutShort(err, true)
	}
	body, err := r.Peek(int(size))
	_, _ = r.Discard(len(body))
	return Frame{kind: kind, body: body}, cutShort(err, true)
}

func cutShort(err error, inFrame bool) error {
	if err == io.EOF && inFrame { //nolint:errorlint // readers return io.EOF itself
		return io.ErrUnexpectedEOF
	}
	return err
}

// word reads a frame's 64-bit word i, for the frames that are too frequent for decode.
func word(body []byte, i int) int64 { return int64(order.Uint64(body[8*i:])) }

// decode reads the fixed head of a frame, and returns what follows it.
func decode[Head any](body []byte) (head Head, tail []byte, err error) {
	n, err := binary.Decode(body, order, &head)
	return head, body[n:], err
}

// decodeAll reads at most limit items that fill tail.
func decodeAll[Item any](tail []byte, limit int) ([]Item, error) {
	size := binary.Size(new(Item))
	if len(tail)%size != 0 || len(tail)/size > limit {
		return nil, fmt.Errorf("%d bytes are not up to %d items of %d bytes", len(tail), limit, size)
	}
	items := make([]Item, len(tail)/size)
	_, err := binary.Decode(tail, order, items)
	return items, err
}

// known turns the wire's negative numbers into unknowns.
func known[T int32 | int64](n T) *T {
	if n < 0 {
		return nil
	}
	return &n
}
