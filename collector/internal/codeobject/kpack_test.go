package codeobject

import (
	"bytes"
	"strings"
	"testing"
)

func TestKpackArchives(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"rocm/lib/libblas.so": kpackBinary("lib/libblas.so", "../.kpack/blas_@GFXARCH@.kpack"),
		"rocm/lib/libwheel.so": kpackBinary("wheel", "/site/device_@GFXARCH@/wheel.kpack",
			"../.kpack/none.kpack"),
		"rocm/lib/libfft.so": kpackBinary("lib/libfft.so", "../missing/fft_@GFXARCH@.kpack"),
		"rocm/.kpack/blas_gfx942.kpack": kpackArchive("gfx942", "lib/libblas.so#0", "lib/libblas.so#1",
			"lib/libother.so#2"),
		"rocm/.kpack/blas_gfx942:xnack+.kpack": kpackArchive("gfx942:xnack+", "lib/libblas.so#1"),
		// a name that no GPU asks for
		"rocm/.kpack/blas_gfx95X.kpack":   kpackArchive("gfx950", "lib/libblas.so#0"),
		"site/device_gfx1100/wheel.kpack": kpackArchive("gfx1100", "wheel#0"),
		"home/mine.kpack":                 kpackArchive("gfx90a", "lib/libblas.so#0", "lib/libblas.so#1"),
		"home/damaged.kpack":              kpackArchive("gfx90a", "lib/libblas.so#0")[:90],
	} {
		write(t, dir, name, content)
	}
	var reader Reader
	with := func(binary, variable, value string) (Code, error) {
		process := ownProcess(dir)
		process.Env = map[string]string{variable: value}
		return read(t, &reader, process, "/rocm/lib/"+binary)
	}

	code, err := with("libblas.so", "ROCM_KPACK_PATH", "")
	expect(t, code, err, Kpack, group(1, "gfx942"), group(1, "gfx942", "gfx942:xnack+"))
	code, err = with("libblas.so", "ROCM_KPACK_PATH", "/gone.kpack::/home:/home/mine.kpack")
	expect(t, code, err, Kpack, group(2, "gfx90a"))
	code, err = with("libblas.so", "ROCM_KPACK_PATH_PREFIX", "/home/mine.kpack")
	expect(t, code, err, Kpack, group(1, "gfx90a", "gfx942"), group(1, "gfx90a", "gfx942", "gfx942:xnack+"))
	code, err = with("libwheel.so", "", "")
	expect(t, code, err, Kpack, group(1, "gfx1100"))
	code, err = with("libfft.so", "", "")
	expect(t, code, err, Kpack)

	for _, path := range []string{"/home/damaged.kpack", "mine.kpack"} {
		if _, err := with("libblas.so", "ROCM_KPACK_PATH", path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: want an error that names it, got %v", path, err)
		}
	}
}

func TestDeepNestingIsSkippedWithoutRecursion(t *testing.T) {
	nested := le("\x82\xa1x", bytes.Repeat([]byte{0x91}, 1<<20), "\xc0\xa1y\xc0")
	var keys string
	d := newDocument(bytes.NewReader(nested))
	must(t, d.fields(func(key string) error { keys += key; return d.skip() }))
	if keys != "xy" {
		t.Errorf("read the keys %q", keys)
	}
}
