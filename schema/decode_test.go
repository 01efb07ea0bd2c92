package schema

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
)

// seal gives a stream the checksum that a faulty sender would.
func seal(stream []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(stream), crc32.Checksum(stream, castagnoli))
}

func unsealed(message []byte) []byte { return slices.Clone(message[:len(message)-crc32.Size]) }

func TestTheChecksumCatchesEveryFlipAndCut(t *testing.T) {
	message := encodeOne(t, randomRecords[Process](1, 3)...)
	for at := range message {
		flipped := slices.Clone(message)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, message[:at]} {
			if _, _, err := Decode[Process](damaged); err == nil || !strings.HasPrefix(err.Error(), "corrupt") {
				t.Fatalf("damage at byte %d gave %v", at, err)
			}
		}
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// decodeBounded fails if decoding takes far more memory than the message could fill.
func decodeBounded[T Record](t *testing.T, stream []byte) error {
	before := allocated()
	_, _, err := Decode[T](seal(stream))
	if taken := allocated() - before; taken > uint64(16<<20+200*len(stream)) {
		t.Fatalf("%d bytes took %d to decode", len(stream), taken)
	}
	return err
}

func TestDamageUnderAGoodChecksumIsHarmless(t *testing.T) {
	stream := unsealed(encodeOne(t, randomRecords[Launches](2, 2)...))
	for at := range stream {
		flipped := slices.Clone(stream)
		flipped[at] ^= 0x40
		_ = decodeBounded[Launches](t, flipped) // it may be another valid message
		if _, _, err := Decode[Launches](seal(stream[:at])); err == nil {
			t.Fatalf("the first %d bytes passed for a message", at)
		}
	}
}

type retyped struct {
	Name int64 `col:"name"`
}

func (retyped) Kind() string { return "kernel" }

func TestRefusalsSayWhy(t *testing.T) {
	kernel := encodeOne(t, Kernel{"gemm"})
	for want, message := range map[string][]byte{
		"oversized":                  seal(make([]byte, MaxMessageBytes)),
		"not an Arrow IPC stream":    seal([]byte(`{"name": "gemm"}`)),
		`it holds "failure" records`: encodeOne(t, Failure{}),
		"run_id is": seal(bytes.Replace(unsealed(kernel),
			[]byte("02000000-"), []byte("0200000g-"), 1)),
		"the end marker is missing":     seal(append(unsealed(kernel), unsealed(kernel)...)),
		"*array.Int64, not *array.Stri": encodeOne(t, retyped{1}),
	} {
		_, records, err := Decode[Kernel](message)
		if records != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestBytesThatAreNotTextAreEscaped(t *testing.T) {
	expectDecoded(t, encodeOne(t, Kernel{"a\x00é\xff\uFFFD"}), Kernel{`a\x00é\xff` + "\uFFFD"})
	// Another program's writer may not escape them.
	raw := bytes.Replace(unsealed(encodeOne(t, Kernel{"gemm"})), []byte("gemm"), []byte("g\x00\xc3m"), 1)
	expectDecoded(t, seal(raw), Kernel{`g\x00\xc3m`})
}

func FuzzDecode(f *testing.F) {
	f.Add(unsealed(encodeOne(f, randomRecords[Process](1, 2)...)))
	f.Add(unsealed(encodeOne(f, randomRecords[Launches](2, 2)...)))
	f.Add(unsealed(encodeOne(f, randomRecords[Accounting](3, 2)...)))
	f.Fuzz(func(t *testing.T, stream []byte) {
		_ = decodeBounded[Process](t, stream)
		_ = decodeBounded[Launches](t, stream)
		_ = decodeBounded[Accounting](t, stream)
	})
}
