package codeobject

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const maxDirectory = 16384

var errNotRegular = errors.New("not a regular file with content")

// root is a descriptor of a process's root directory. No path, link or ".." leads out of it.
type root int

func (r root) resolve(path string, flags uint64) (int, error) {
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	for tries := 1; ; tries++ {
		// EAGAIN: a rename or mount somewhere on the host raced with a "..".
		fd, err := unix.Openat2(int(r), path, &how)
		if errors.Is(err, unix.ENOSYS) {
			return -1, errors.New("the kernel lacks openat2, which came with Linux 5.6")
		}
		mayPass := errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR)
		if !mayPass || tries == 8 {
			return fd, err
		}
	}
}

// identity tells one content of one file from any other.
type identity struct {
	device, inode     uint64
	size              int64
	modified, changed unix.Timespec
}

// open opens a regular file. Merely opening a device or a FIFO has effects, so the
// path is first pinned without opening it, and that very inode is then reopened.
func (r root) open(path string) (*os.File, identity, error) {
	pinned, err := r.resolve(path, unix.O_PATH)
	if err != nil {
		return nil, identity{}, err
	}
	defer unix.Close(pinned)

	var stat unix.Stat_t
	if err := unix.Fstat(pinned, &stat); err != nil {
		return nil, identity{}, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Size == 0 { // procfs calls its files regular and empty
		return nil, identity{}, errNotRegular
	}

	// With O_NONBLOCK it does not wait for the holder of a lease.
	fd, err := unix.Open("/proc/self/fd/"+strconv.Itoa(pinned), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, identity{}, err
	}
	// Go would hand a non-blocking file to its poller, which a FUSE server can hang.
	if err := unix.SetNonblock(fd, false); err != nil {
		unix.Close(fd)
		return nil, identity{}, err
	}

	id := identity{device: stat.Dev, inode: stat.Ino, size: stat.Size, modified: stat.Mtim, changed: stat.Ctim}
	return os.NewFile(uintptr(fd), path), id, nil
}

func (r root) list(path string) ([]string, error) {
	fd, err := r.resolve(path, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	names, err := dir.Readdirnames(maxDirectory + 1)
	if len(names) > maxDirectory {
		return nil, fmt.Errorf("more than %d files in one directory", maxDirectory)
	}
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}

func isMissing(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)
}
