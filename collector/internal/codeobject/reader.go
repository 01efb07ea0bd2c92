package codeobject

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Process is whose files are read.
type Process struct {
	Root string // /proc/PID/root
	User User
	Env  map[string]string
}

// Reader parses each file once, whichever process maps it. Its zero value is ready, and safe for concurrent use.
type Reader struct {
	cache cache
}

// Session reads the files of one process. It is valid only inside the call that it was passed to.
type Session struct {
	cache   *cache
	process Process
	root    root
}

// As calls read inside the process's root and with no more access than its user has.
// It blocks for as long as a file system does.
func (r *Reader) As(process Process, read func(*Session)) (err error) {
	onOwnThread(func() {
		defer func() { // no user's file may stop the collector
			if fault := recover(); fault != nil {
				err = fmt.Errorf("the reader failed: %v", fault)
			}
		}()
		err = r.readOnThisThread(process, read)
	})
	return err
}

// readOnThisThread changes the calling thread's credentials for good.
func (r *Reader) readOnThisThread(process Process, read func(*Session)) error {
	fd, err := unix.Open(process.Root, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open %s: %w", process.Root, err)
	}
	defer unix.Close(fd)

	if err := process.User.become(); err != nil {
		return err
	}
	read(&Session{cache: &r.cache, process: process, root: root(fd)})
	return nil
}

// Code returns the GPU code of the file at an absolute path. With an error, it is what was read until then.
// The result is shared, and must not be changed.
func (s *Session) Code(path string) (Code, error) {
	found, err := s.parsed(path, "", func(file *io.SectionReader) (result parsed) {
		result.code, result.err = parse(file)
		return result
	})
	switch {
	case errors.Is(err, errNotRegular):
		return Code{}, nil
	case err == nil && found.code.marker != nil:
		return s.unpack(path, found.code.marker)
	}
	return found.code, err
}

// parsed opens a file even if it is cached: that is the check that this user may read it.
func (s *Session) parsed(path, kernelName string, parse func(*io.SectionReader) parsed) (parsed, error) {
	file, id, err := s.root.open(path)
	if err != nil {
		return parsed{}, err
	}
	defer file.Close()

	key := cacheKey{file: id, kernelName: kernelName}
	found, cached := s.cache.get(key)
	if !cached {
		// Headers lie far apart, and read-ahead would fetch the code between them.
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_RANDOM)
		found = parse(io.NewSectionReader(file, 0, id.size))
		if _, readFailed := errors.AsType[*fs.PathError](found.err); !readFailed {
			s.cache.put(key, found)
		}
	}
	return found, found.err
}
