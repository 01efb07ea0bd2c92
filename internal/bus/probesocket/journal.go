package probesocket

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// OpenJournal opens a file in memory that a probe's process holds. The process chooses the descriptor, so nothing is
// opened until it is known to be such a file: a device or a network file system could do harm, or never answer.
// For the same reason the probe does not pass the descriptor through the socket, where even closing it could hang.
func OpenJournal(pid int32, fd int64, inode uint64) (*os.File, error) {
	path, err := unix.Open(fmt.Sprintf("/proc/%d/fd/%d", pid, fd), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(path) }()

	found, err := identify(path)
	if err != nil {
		return nil, err
	}
	memory, err := fileInMemory()
	if err != nil {
		return nil, err
	}
	if found.Dev_major != memory.Dev_major || found.Dev_minor != memory.Dev_minor || found.Ino != inode {
		return nil, errors.New("the descriptor is no longer that of the probe's journal")
	}
	return os.Open(fmt.Sprint("/proc/self/fd/", path))
}

// identify asks the kernel alone, and not the file system.
func identify(fd int) (file unix.Statx_t, err error) {
	err = unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &file)
	return file, err
}

// fileInMemory describes one of our own. The kernel keeps all such files on one device, which cannot be mounted.
var fileInMemory = sync.OnceValues(func() (unix.Statx_t, error) {
	fd, err := unix.MemfdCreate("gpuledger", unix.MFD_CLOEXEC)
	if err != nil {
		return unix.Statx_t{}, err
	}
	defer func() { _ = unix.Close(fd) }()
	return identify(fd)
})
