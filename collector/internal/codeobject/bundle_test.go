package codeobject

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// machineCode compresses about as well as GPU code does.
func machineCode(size int) []byte {
	code := make([]byte, size)
	random := rand.New(rand.NewPCG(1, 2))
	for i := 0; i < size; i += 4 {
		code[i] = byte(random.Uint32())
	}
	return code
}

func TestEveryCompressedVersionAndMethod(t *testing.T) {
	code := machineCode(40 << 10)
	for version := uint16(1); version <= 3; version++ {
		for method := range uint16(2) {
			first := padded(compressedBundle(version, method, plainBundle(code, "gfx90a:xnack+", "gfx942")))
			second := compressedBundle(version, method, plainBundle(code, "gfx950"))
			got, err := parse(section(hostELF(".hip_fatbin", slices.Concat(first, second))))
			expect(t, got, err, CompressedBundle, group(1, "gfx90a:xnack+", "gfx942"), group(1, "gfx950"))
		}
	}
}

func TestStepsByLengthOverPaddingAndNestedMagic(t *testing.T) {
	outer := plainBundle(padded(plainBundle(nil, "gfx803")), "gfx942")
	got, err := parse(section(slices.Concat(outer, padded([]byte{0}), outer, []byte{0})))
	expect(t, got, err, Bundle, group(2, "gfx942"))
}

func TestEntryIDs(t *testing.T) {
	for id, want := range map[string][]string{
		"hipv4-amdgcn-amd-amdhsa--gfx9-4-generic:xnack-": {"gfx9-4-generic:xnack-"},
		"hip-amdgcn-amd-amdhsa-gfx906":                   {"gfx906"},
		"hcc-amdgcn-amd-amdhsa--gfx900":                  {"gfx900"},
		"hip-spirv64-amd-amdhsa--amdgcnspirv":            {"amdgcnspirv"},
		"hipv4-spirv64-amd-amdhsa-unknown-amdgcnspirv":   {"amdgcnspirv"},
		"host-x86_64-unknown-linux-gnu-":                 nil,
	} {
		got, _, err := readEntries(bytes.NewReader(le(plainMagic, [4]uint64{1, 0, 0, uint64(len(id))}, id)))
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", id, got, err)
		}
	}
}

func TestDamagedFilesAreErrors(t *testing.T) {
	whole := plainBundle(make([]byte, 100), "gfx942")
	var varied []byte
	for n := range maxGroups + 1 {
		varied = append(varied, plainBundle(nil, "gfx"+strings.Repeat("9", n))...)
	}
	for want, file := range map[string][]byte{
		"cut short":           whole[:len(whole)-1],
		"up to 128 entries":   le(plainMagic, uint64(1<<60)),
		"too long":            le(plainMagic, [4]uint64{1, 0, 0, 1 << 40}),
		"not a target id":     plainBundle(nil, "gfx\x1b[2J"),
		"unknown version 4":   compressedBundle(4, 1, whole),
		"compression method":  compressedBundle(3, 2, whole),
		"lie outside":         hostELF(".hip_fatbin", whole)[:1000],
		"different lists":     varied,
		"kpack marker":        kpackBinary("lib/libx.so"),
		"longer than 4096":    hostELF(".rocm_kpack_ref", le("\x81\xdb", uint32(1<<32-1))),
		"unknown processor n": le("\x7fELF\x02\x01", [12]byte{}, uint16(224), [44]byte{}),
	} {
		if _, err := parse(section(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

type countingReader struct {
	io.ReaderAt
	bytes int
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.bytes += len(p)
	return c.ReaderAt.ReadAt(p, offset)
}

func TestOnlyTheHeadOfALargeBundleIsReadOrHeld(t *testing.T) {
	file := compressedBundle(3, 1, plainBundle(bytes.Repeat(machineCode(8<<20), 2), "gfx942"))
	counted := &countingReader{ReaderAt: bytes.NewReader(file)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := parse(io.NewSectionReader(counted, 0, int64(len(file))))
	runtime.ReadMemStats(&after)
	expect(t, got, err, CompressedBundle, group(1, "gfx942"))
	if allocated := after.TotalAlloc - before.TotalAlloc; counted.bytes > 256<<10 || allocated > 3<<20 {
		t.Errorf("read %d of %d bytes and allocated %d", counted.bytes, len(file), allocated)
	}
}

func FuzzParse(f *testing.F) {
	bundle := plainBundle(nil, "gfx90a:xnack+", "gfx942")[:200]
	f.Add(hostELF(".hip_fatbin", compressedBundle(3, 1, bundle)))
	f.Add(compressedBundle(1, 0, bundle))
	f.Add(compressedBundle(2, 1, bundle))
	f.Add(bundle)
	f.Add(kpackBinary("lib/libx.so", "../.kpack/x_@GFXARCH@.kpack"))
	f.Add(kpackArchive("gfx942", "lib/libx.so#0"))
	f.Add(le("\x7fELF\x02\x01\x01\x40\x03", [9]byte{}, uint16(224), [28]byte{}, uint32(0xe4c), [12]byte{}))
	f.Fuzz(func(t *testing.T, file []byte) {
		code, _ := parse(section(file))
		entries, _ := parseArchive(section(file), "lib/libx.so")
		var targets []string
		for _, g := range code.Groups {
			targets = append(targets, g.Targets...)
		}
		for _, e := range entries {
			targets = append(targets, e.target)
		}
		for _, target := range targets {
			if !targetID.MatchString(target) {
				t.Errorf("let %q through", target)
			}
		}
	})
}

// A gigabyte in 256 translation units, first seen, from the page cache.
func BenchmarkGigabyteLibrary(b *testing.B) {
	const units, unitSize = 256, 4 << 20
	packed := compressedBundle(3, 1, plainBundle(machineCode(1<<20), "gfx90a", "gfx942"))
	copy(packed[8:], le(uint64(unitSize)))
	plain := plainBundle(make([]byte, unitSize-bundleAlignment), "gfx90a", "gfx942")[:bundleAlignment]
	for name, head := range map[string][]byte{"plain": plain, "compressed": packed} {
		b.Run(name, func(b *testing.B) {
			dir := b.TempDir()
			file, err := os.Create(dir + "/lib")
			must(b, err)
			defer file.Close()
			must(b, file.Truncate(units*unitSize))
			for unit := range int64(units) {
				_, err := file.WriteAt(head, unit*unitSize)
				must(b, err)
			}
			b.ReportAllocs()
			for b.Loop() {
				code, err := read(b, new(Reader), ownProcess(dir), "/lib")
				if err != nil || code.Groups[0].Units != units {
					b.Fatal(code, err)
				}
			}
		})
	}
}
