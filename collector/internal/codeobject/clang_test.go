package codeobject

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

const kernelSource = `
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct ihipStream_t *);
__attribute__((global)) void KERNEL(float *p) { p[0] *= 2; }
`

func compile(t *testing.T, dir, name string, flags ...string) {
	t.Helper()
	write(t, dir, "k.hip", []byte(kernelSource))
	common := []string{
		"-x", "hip", "-nogpulib", "-nogpuinc", "-O1", "-fPIC", "-DKERNEL=" + name, "-c", "k.hip", "-o", name,
	}
	run(t, dir, testenv.Program(t, "clang-19"), append(common, flags...)...)
}

// checkAgainstBundler compares a file's first bundle with what clang's own tool lists, in any order.
func checkAgainstBundler(t *testing.T, path string, code Code) {
	t.Helper()
	var listed []string
	for id := range strings.FieldsSeq(run(t, "", testenv.Program(t, "clang-offload-bundler-19"), "--list", "--type=o",
		"--input="+path)) {
		if _, target, found := strings.Cut(id, "amdhsa--"); found {
			listed = append(listed, target)
		}
	}
	slices.Sort(listed)
	if len(code.Groups) == 0 || !slices.Equal(slices.Sorted(slices.Values(code.Groups[0].Targets)), listed) {
		t.Errorf("read %v, but clang-offload-bundler lists %v", code.Groups, listed)
	}
}

func TestBundlesBuiltByClang(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	targets := []string{"gfx10-3-generic", "gfx90a:xnack+", "gfx90a:xnack-", "gfx942:sramecc+"}
	flags := []string{"--offload-arch=" + strings.Join(targets, ","), "-mcode-object-version=6", "--cuda-device-only"}
	compile(t, dir, "plain", flags...)
	compile(t, dir, "packed", append(flags, "--offload-compress")...)
	for name, format := range map[string]Format{"plain": Bundle, "packed": CompressedBundle} {
		code, err := read(t, new(Reader), ownProcess(dir), "/"+name)
		expect(t, code, err, format, group(1, targets...))
		checkAgainstBundler(t, filepath.Join(dir, name), code)
	}
}

func TestLibraryOfUnitsWithDifferentTargets(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	compile(t, dir, "a", "--offload-arch=gfx90a,gfx942")
	compile(t, dir, "b", "--offload-arch=gfx942", "--offload-compress")
	compile(t, dir, "c", "--offload-arch=gfx90a,gfx942", "--offload-compress")
	run(t, dir, testenv.Program(t, "clang-19"), "-shared", "-s", "a", "b", "c", "-o", "lib.so")
	code, err := read(t, new(Reader), ownProcess(dir), "/lib.so")
	expect(t, code, err, CompressedBundle, group(2, "gfx90a", "gfx942"), group(1, "gfx942"))
}

func TestBareCodeObjectsBuiltByClang(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "k.cl", []byte("kernel void scale(global float *p) { p[0] *= 2; }"))
	for _, target := range []string{
		"gfx942:sramecc+:xnack-", "gfx90a:xnack+", "gfx908:sramecc-", "gfx1100", "gfx11-generic",
	} {
		run(t, dir, testenv.Program(t, "clang-19"), "--target=amdgcn-amd-amdhsa", "-mcpu="+target,
			"-mcode-object-version=6", "-nogpulib", "k.cl", "-o", "k.hsaco")
		code, err := read(t, new(Reader), ownProcess(dir), "/k.hsaco")
		expect(t, code, err, Bare, group(1, target))
	}
}

func TestDebianRocRAND(t *testing.T) {
	t.Parallel()
	found, _ := filepath.Glob("/usr/lib/*/librocrand.so.1")
	if len(found) == 0 {
		testenv.Missing(t, "librocrand1 is not installed")
	}
	code, err := read(t, new(Reader), ownProcess("/"), found[0])
	must(t, err)
	dir := t.TempDir()
	run(t, dir, testenv.Program(t, "objcopy"), "-O", "binary", "--only-section=.hip_fatbin", found[0], "fatbin")
	checkAgainstBundler(t, filepath.Join(dir, "fatbin"), code)
}

func TestProgramWithoutGPUCode(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	code, err := read(t, new(Reader), ownProcess("/"), self)
	expect(t, code, err, "")
}
