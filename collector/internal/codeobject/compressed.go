package codeobject

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// A zstd frame asks for a window as large as its content, up to hundreds of
// megabytes. The entry list lies in its first 128 KiB, where nothing can refer
// further back than that, so the frame is decoded under this header instead of its
// own: no stated size, no checksum, a window of 256 KiB.
var smallWindowHeader = []byte{0x28, 0xb5, 0x2f, 0xfd, 0, (18 - 10) << 3}

// Empty blocks make a decoder read without producing anything.
const maxCompressedHead = 512 << 10

// unpacker decompresses the heads of one file's bundles, reusing its buffers.
type unpacker struct {
	zstd *zstd.Decoder
}

func (u *unpacker) close() {
	if u.zstd != nil {
		u.zstd.Close()
	}
}

// readEntries returns a compressed bundle's targets and its length, which is 0 where the header has none.
func (u *unpacker) readEntries(bundle *io.SectionReader) (targets []string, length uint64, err error) {
	var header [16]byte
	if _, err := bundle.ReadAt(header[:], 0); err != nil {
		return nil, 0, err
	}
	var payload *io.SectionReader
	switch version := binary.LittleEndian.Uint16(header[4:]); version {
	case 1:
		payload = from(bundle, 20)
	case 2:
		payload = from(bundle, 24)
		length = uint64(binary.LittleEndian.Uint32(header[8:]))
	case 3:
		payload = from(bundle, 32)
		length = binary.LittleEndian.Uint64(header[8:])
	default:
		return nil, 0, fmt.Errorf("unknown version %d of compressed bundles", version)
	}
	payload = io.NewSectionReader(payload, 0, min(payload.Size(), maxCompressedHead))

	var plain io.Reader
	switch method := binary.LittleEndian.Uint16(header[6:]); method {
	case 0:
		plain, err = zlib.NewReader(payload)
	case 1:
		plain, err = u.openZstd(payload)
	default:
		err = fmt.Errorf("unknown compression method %d", method)
	}
	if err != nil {
		return nil, 0, err
	}
	targets, _, err = readEntries(plain)
	return targets, length, err
}

func (u *unpacker) openZstd(payload *io.SectionReader) (io.Reader, error) {
	var (
		start [zstd.HeaderMaxSize]byte
		frame zstd.Header
	)
	n, err := payload.ReadAt(start[:], 0)
	if n == 0 {
		return nil, err
	}
	if err := frame.Decode(start[:n]); err != nil {
		return nil, err
	}
	if u.zstd == nil {
		// With one decoder nothing reads ahead. The limit also binds any frame that follows the first.
		u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(256<<10))
		if err != nil {
			return nil, err
		}
	}
	blocks := from(payload, int64(frame.HeaderSize))
	return u.zstd, u.zstd.Reset(io.MultiReader(bytes.NewReader(smallWindowHeader), blocks))
}
