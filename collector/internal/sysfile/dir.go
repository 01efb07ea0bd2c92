package sysfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// A Dir is an open directory. The kernel finds a file in it without walking the whole path again,
// which is most of the cost of reading a number.
type Dir int

// Anywhere takes whole paths. It is never closed.
const Anywhere Dir = unix.AT_FDCWD

// Open opens a directory, which the caller must close.
func Open(path string) (Dir, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return Dir(fd), nil
}

// Close gives the directory up.
func (d Dir) Close() { _ = unix.Close(int(d)) } // nothing was written, so nothing can be lost

// Links is a directory's count of links, which rises and falls with the directories in it. It is 0 if that is gone.
// It costs one system call, where a listing costs four.
func (d Dir) Links(path string) int {
	var info unix.Stat_t
	_ = unix.Fstatat(int(d), path, &info, 0) // an error leaves it at 0
	return int(info.Nlink)
}
