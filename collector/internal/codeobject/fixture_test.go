package codeobject

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/vmihailenco/msgpack/v5"
)

// le lays out integers and byte strings end to end.
func le(values ...any) []byte {
	var out []byte
	for _, value := range values {
		if text, ok := value.(string); ok {
			value = []byte(text)
		}
		out, _ = binary.Append(out, binary.LittleEndian, value)
	}
	return out
}

// plainBundle gives each target the same code.
func plainBundle(code []byte, targets ...string) []byte {
	head := le(plainMagic, uint64(len(targets)))
	for _, target := range targets {
		id := "hipv4-amdgcn-amd-amdhsa--" + target
		head = append(head, le(uint64(bundleAlignment), uint64(len(code)), uint64(len(id)), id)...)
	}
	return append(padded(head), code...)
}

func padded(b []byte) []byte {
	return append(b, make([]byte, -len(b)&(bundleAlignment-1))...)
}

func compressedBundle(version, method uint16, plain []byte) []byte {
	var payload bytes.Buffer
	var w io.WriteCloser = zlib.NewWriter(&payload)
	if method == 1 {
		w, _ = zstd.NewWriter(&payload, zstd.WithWindowSize(32<<20), zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	_, _ = w.Write(plain)
	w.Close()
	sizes := map[uint16][]byte{
		1: le(uint32(len(plain))),
		2: le(uint32(24+payload.Len()), uint32(len(plain))),
		3: le(uint64(32+payload.Len()), uint64(len(plain))),
	}
	return le(compressedMagic, version, method, sizes[version], uint64(0), payload.Bytes())
}

// hostELF is the least x86-64 ELF with one section.
func hostELF(name string, content []byte) []byte {
	section := func(name uint32, offset, size int) []byte {
		return le(name, uint32(1), [2]uint64{}, uint64(offset), uint64(size), [3]uint64{})
	}
	names := "\x00" + name + "\x00"
	header := le("\x7fELF\x02\x01\x01", [9]byte{}, uint16(3), uint16(62), uint32(1), [2]uint64{}, uint64(64), uint32(0),
		[3]uint16{64}, uint16(64), uint16(2), uint16(0))
	return le(header, section(0, 192, len(names)), section(1, 192+len(names), len(content)), names, content)
}

func kpackBinary(kernelName string, searchPaths ...string) []byte {
	marker, _ := msgpack.Marshal(map[string]any{"kernel_name": kernelName, "kpack_search_paths": searchPaths})
	return hostELF(".rocm_kpack_ref", marker)
}

// kpackArchive holds one target for each of the keys.
func kpackArchive(target string, keys ...string) []byte {
	toc := map[string]any{}
	for i, key := range keys {
		toc[key] = map[string]any{target: map[string]any{"type": "hsaco", "ordinal": i, "original_size": 1 << 20}}
	}
	contents, _ := msgpack.Marshal(map[string]any{
		"format_version": 1, "group_name": "blas", "gfx_arches": []string{target}, "toc": toc,
		"compression_scheme": "none", "blobs": []any{map[string]int{"offset": 64, "size": 0}},
	})
	return le("KPAK", uint32(1), uint64(64), [48]byte{}, contents)
}

func section(b []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(b), 0, int64(len(b)))
}

func write(t testing.TB, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, content, 0o644))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func ownProcess(root string) Process {
	return Process{Root: root, User: User{UID: os.Getuid(), GID: os.Getgid()}}
}

func read(t testing.TB, r *Reader, process Process, path string) (code Code, err error) {
	t.Helper()
	must(t, r.As(process, func(s *Session) { code, err = s.Code(path) }))
	return code, err
}

func group(units int, targets ...string) Group { return Group{Targets: targets, Units: units} }

func expect(t *testing.T, got Code, err error, format Format, groups ...Group) {
	t.Helper()
	if err != nil || got.Format != format || !reflect.DeepEqual(got.Groups, groups) {
		t.Errorf("got %q %v, %v; want %q %v", got.Format, got.Groups, err, format, groups)
	}
}
