// Package footprint keeps a daemon small on a node whose cores and memory are meant for jobs.
package footprint

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
)

// Keep holds the whole process to one core, and sheds what starting up left in memory, until ctx ends.
func Keep(ctx context.Context) {
	// Go keeps caches and a garbage-collection worker for each core, and a GPU node has hundreds.
	// With a second, each small read of a scan would also wake a thread.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	go func() {
		for pause := 2 * time.Second; outage.Sleep(ctx, pause); pause = min(4*pause, time.Hour) {
			debug.FreeOSMemory()
			unmapProgram()
		}
	}()
}

// unmapProgram gives up the pages of the program's own code and constants. The initialisers of the
// broker, SQLite and the rest touched most of them once. Those still in use come back from the page cache.
func unmapProgram() {
	program, err := os.Executable()
	if err != nil {
		return
	}
	smaps, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	var mode string
	for line := range strings.Lines(string(smaps)) {
		if strings.HasSuffix(line, " "+program+"\n") {
			_, _ = fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode)
		} else if private, found := strings.CutPrefix(line, "Anonymous:"); found {
			// A page that a loader or a debugger has patched exists only in memory, and must stay.
			isReadOnly := mode == "r-xp" || mode == "r--p"
			if isReadOnly && strings.TrimSpace(private) == "0 kB" {
				// A refusal costs only memory.
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			}
			mode = ""
		}
	}
}
