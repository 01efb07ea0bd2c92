package main

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
	"github.com/gpuledger/gpuledger/probe"
)

// stackProbeSocket is where `up` listens.
func (s *shared) stackProbeSocket() string { return filepath.Join(s.DataDir(), "probe.sock") }

// runningProbeSocket prefers the local stack's socket, unless only the node's collector has one.
func (s *shared) runningProbeSocket() string {
	expectsNodeCollector := exists(filepath.Dir(probesocket.Default)) || s.NATS.URL != ""
	if expectsNodeCollector && !exists(s.stackProbeSocket()) {
		return probesocket.Default
	}
	return s.stackProbeSocket()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func probeLibrary(ctx context.Context, named string) (string, error) {
	if named != "" {
		library, err := elf.Open(named)
		if err != nil {
			return "", fmt.Errorf("read the probe %s: %w: `gpuledger build-probe FILE` builds one", named, err)
		}
		return named, library.Close()
	}

	if installed := installedProbe(); installed != "" {
		return installed, nil
	}

	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a place to build the probe: %w: "+
			"build it with `gpuledger build-probe FILE`, and give --probe-library", err)
	}
	return probe.Cached(ctx, filepath.Join(cache, "gpuledger"))
}

// installedProbe is the library beside this program, or where a package puts it. It is empty if there is none.
func installedProbe() string {
	if self, err := os.Executable(); err == nil {
		for _, dir := range []string{".", "../lib/gpuledger"} {
			if path := filepath.Join(filepath.Dir(self), dir, probe.LibraryName); exists(path) {
				return path
			}
		}
	}
	return ""
}
