// Package probetest builds the probe and the C programs in probe/testdata for tests.
package probetest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
	"github.com/gpuledger/gpuledger/probe"
)

// Builds are kept by the hash of their sources, so that test packages share them.
var cache = filepath.Join(os.TempDir(), fmt.Sprint("gpuledger-test-", os.Getuid()))

var building sync.Mutex

// Library returns the path of the built probe.
func Library(t testing.TB) string {
	t.Helper()
	testenv.Program(t, "cc")
	building.Lock()
	defer building.Unlock()
	path, err := probe.Cached(t.Context(), cache)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Compile builds probe/testdata/NAME.c with further arguments for cc, and returns the path of the result.
func Compile(t testing.TB, name string, args ...string) string {
	t.Helper()
	dir := filepath.Join(testenv.Repository(t), "probe", "testdata")
	strict := strings.Fields("-O2 -Wall -Wextra -Werror -Wno-unused-parameter -pthread")
	headers, _ := filepath.Glob(filepath.Join(dir, "*.h"))
	headers = append(headers, filepath.Join(dir, "../src/libraries/functions.h"))
	return CompileFile(t, filepath.Join(dir, name+".c"), append(strict, args...), headers...)
}

// CompileFile builds any C file, again whenever it or one of its headers has changed.
func CompileFile(t testing.TB, source string, args []string, headers ...string) string {
	t.Helper()
	cc := testenv.Program(t, "cc")
	sum := sha256.New()
	fmt.Fprintln(sum, args)
	for _, file := range append(headers, source) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		sum.Write(text)
	}
	path := filepath.Join(cache, fmt.Sprintf("%x", sum.Sum(nil)[:8]), strings.TrimSuffix(filepath.Base(source), ".c"))
	building.Lock()
	defer building.Unlock()
	if _, err := os.Stat(path); err == nil {
		return path
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	partial := fmt.Sprint(path, ".", os.Getpid())
	compile := exec.Command(cc, slices.Concat([]string{source}, args, []string{"-ldl", "-o", partial})...)
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("compile %s: %v\n%s", source, err, output)
	}
	if err := os.Rename(partial, path); err != nil {
		t.Fatal(err)
	}
	return path
}

// StandIn returns the path of the stand-in for libamdhip64.
func StandIn(t testing.TB) string { return Compile(t, "standin_hip", "-shared", "-fPIC") }

// Job returns the path of the program whose scenarios run on the stand-ins.
func Job(t testing.TB) string {
	return Compile(t, "job", Compile(t, "standin_hipdnn", "-shared", "-fPIC", StandIn(t)), StandIn(t))
}

// OpenCL returns the path of the program that launches real kernels, and the variables that make it run on PoCL alone.
func OpenCL(t testing.TB) (program string, env []string) {
	t.Helper()
	const pocl = "/etc/OpenCL/vendors/pocl.icd"
	for _, file := range []string{pocl, "/usr/include/CL/cl.h"} {
		if _, err := os.Stat(file); err != nil {
			testenv.Missing(t, "pocl-opencl-icd and ocl-icd-opencl-dev are not both installed")
		}
	}
	env = []string{"OCL_ICD_VENDORS=" + pocl, "POCL_CACHE_DIR=" + filepath.Join(cache, "pocl")}
	return Compile(t, "opencl", "-lOpenCL"), env
}

// MockDriver builds the library that stands in for the kernel's driver under the real ROCm runtime, and returns it
// with that runtime's directory.
func MockDriver(t testing.TB) (mock, rocm string) {
	t.Helper()
	rocm = os.Getenv("GPULEDGER_TEST_ROCM")
	if rocm == "" {
		testenv.Missing(t, "GPULEDGER_TEST_ROCM does not name a directory with conda-forge's hip-runtime-amd 6.3.3")
	}
	headers := t.TempDir()
	if err := os.Symlink(rocm+"/include/libdrm", filepath.Join(headers, "drm")); err != nil {
		t.Fatal(err)
	}
	return CompileFile(t, testenv.Shared(t, "oracle/mock_kfd.c"), []string{
		"-O1", "-shared", "-fPIC", "-pthread",
		"-I" + headers, "-I" + rocm + "/include", "-I" + rocm + "/include/libdrm",
	}), rocm
}
