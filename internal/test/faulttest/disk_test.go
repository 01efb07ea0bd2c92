package faulttest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// Each part has a file system of its own, so that it can really be filled. The tests run themselves again in a
// mount namespace for that, which takes its mounts with it however they end.
const namespaceVariable = "GPULEDGER_TEST_HAS_MOUNTS"

var hasDisks = os.Getenv(namespaceVariable) != ""

func TestMain(m *testing.M) {
	unshare, err := exec.LookPath("unshare")
	if !hasDisks && err == nil && exec.Command(unshare, "--mount", "true").Run() == nil {
		argv := append([]string{unshare, "--mount"}, os.Args...)
		panic(syscall.Exec(unshare, argv, append(os.Environ(), namespaceVariable+"=1")))
	}
	stacktest.Main(m)
}

func needDisks(t *testing.T) {
	if !hasDisks {
		testenv.Missing(t, "a disk that can be filled takes root and a mount namespace")
	}
}

const diskBytes = 4 << 30

func (w *world) mountDisk(dir string) string {
	w.must(os.MkdirAll(dir, 0o700))
	if hasDisks {
		w.must(unix.Mount("none", dir, "tmpfs", 0, fmt.Sprint("mode=700,size=", diskBytes)))
		w.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	}
	return dir
}

// fill takes up all the room on a disk, and any that is freed, until free is called.
func (w *world) fill(dir string) (free func()) {
	if !hasDisks {
		return func() {}
	}

	resize := func(bytes int64) error { return unix.Mount("", dir, "", unix.MS_REMOUNT, fmt.Sprint("size=", bytes)) }
	w.await("the disk to shrink", func() bool {
		var disk unix.Statfs_t
		return unix.Statfs(dir, &disk) == nil && resize(int64(disk.Blocks-disk.Bfree)*disk.Bsize+1<<20) == nil
	})
	filler, err := os.Create(filepath.Join(dir, "filler"))
	w.check(err)
	topUp := func() {
		for page := make([]byte, 4096); ; {
			if _, err := filler.Write(page); err != nil {
				return
			}
		}
	}
	topUp()

	ctx, stop := context.WithCancel(w.Context())
	var filling sync.WaitGroup
	filling.Go(func() {
		for outage.Sleep(ctx, 5*time.Millisecond) {
			topUp()
		}
	})
	return func() {
		stop()
		filling.Wait()
		w.check(filler.Close())
		w.check(os.Remove(filler.Name()))
		w.check(resize(diskBytes))
	}
}
