package probesocket

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyTheNamedFileInMemoryIsOpened(t *testing.T) {
	must := func(fd int, err error) int {
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = unix.Close(fd) })
		return fd
	}
	open := func(fd, inodeOf int) (*os.File, error) {
		file, _ := identify(inodeOf)
		return OpenJournal(int32(os.Getpid()), int64(fd), file.Ino)
	}

	journal, other := must(unix.MemfdCreate("a", 0)), must(unix.MemfdCreate("b", 0))
	_, _ = unix.Write(journal, []byte("counts"))
	file, err := open(journal, journal)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if text, _ := io.ReadAll(file); string(text) != "counts" {
		t.Errorf("read %q", text)
	}

	// Opening the pipe to read it would wait for a writer.
	dir := t.TempDir()
	_ = unix.Mkfifo(filepath.Join(dir, "pipe"), 0o600)
	pipe := must(unix.Open(filepath.Join(dir, "pipe"), unix.O_PATH, 0))
	onDisk := must(unix.Open(filepath.Join(dir, "file"), unix.O_CREAT|unix.O_RDWR, 0o600))
	for _, fds := range [][2]int{{other, journal}, {pipe, pipe}, {onDisk, onDisk}, {-1, journal}} {
		if file, err := open(fds[0], fds[1]); err == nil {
			t.Errorf("descriptors %v gave %s", fds, file.Name())
		}
	}
}
