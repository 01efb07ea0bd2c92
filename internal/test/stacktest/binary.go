package stacktest

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var build = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w",
		"-o", scratch+"/", "github.com/gpuledger/gpuledger/cmd/...")
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	return cmd.CombinedOutput()
})

// BinaryVariable names a binary that is built already, for a test that runs itself again.
const BinaryVariable = "GPULEDGER_TEST_BINARY"

// Binary returns the path of gpuledger, built once for all tests of the package.
func Binary(t testing.TB) string {
	t.Helper()
	if built := os.Getenv(BinaryVariable); built != "" {
		return built
	}
	if output, err := build(); err != nil {
		t.Fatalf("build gpuledger: %v\n%s", err, output)
	}
	return filepath.Join(scratch, "gpuledger")
}

// CollectorBinary returns the path of gpuledger-collect, which lies beside gpuledger.
func CollectorBinary(t testing.TB) string { return Binary(t) + "-collect" }
