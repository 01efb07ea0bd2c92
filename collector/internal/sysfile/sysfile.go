// Package sysfile reads the small text files of sysfs and procfs. What cannot be read is nil, never zero.
package sysfile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// consume passes a file to use, piece by piece. It makes the system calls itself: package os
// would add four more to each of the thousands of files that a scan can read.
func (d Dir) consume(path string, read func(int, []byte) (int, error), use func([]byte) (wantsMore bool)) error {
	fd, err := syscall.Openat(int(d), path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer syscall.Close(fd)
	buffer := buffers.Get().(*[8192]byte)
	defer buffers.Put(buffer)

	for {
		n, err := read(fd, buffer[:])
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return &os.PathError{Op: "read", Path: path, Err: err}
		case n == 0 || !use(buffer[:n]):
			return nil
		}
	}
}

var buffers = sync.Pool{New: func() any { return new([8192]byte) }}

// Read returns a file's content.
func Read(path string) (string, error) {
	var content strings.Builder
	err := Anywhere.consume(path, syscall.Read, func(piece []byte) bool {
		content.Write(piece)
		return true
	})
	return content.String(), err
}

// Text returns a file's words, with one space between them.
func Text(path string) *string {
	content, err := Read(path)
	if err != nil {
		return nil
	}
	return new(strings.Join(strings.Fields(content), " "))
}

// Number returns the decimal or 0x number that a file holds.
func Number(path string) *int64 { return Anywhere.Number(path) }

// Number is the same for a path from the directory.
func (d Dir) Number(path string) *int64 {
	var content string
	_ = d.consume(path, syscall.Read, func(piece []byte) bool { // an error leaves no number
		content = string(piece)
		return false // the kernel gives a number in one piece
	})
	number, err := strconv.ParseInt(strings.TrimSpace(content), 0, 64)
	if err != nil {
		return nil
	}
	return &number
}

// Names lists a directory, in no order.
func Names(dir string) (names []string, err error) {
	err = Anywhere.consume(dir, syscall.ReadDirent, func(piece []byte) bool {
		_, _, names = syscall.ParseDirent(piece, -1, names)
		return true
	})
	return names, err
}

// Glob lists, sorted, the paths under dir that match a pattern. The name of dir is no part of the pattern.
func Glob(dir, pattern string) (paths []string) {
	first, rest, goesOn := strings.Cut(pattern, "/")
	if goesOn && !strings.Contains(first, "*") {
		return Glob(dir+"/"+first, rest)
	}
	names, _ := Names(dir)
	slices.Sort(names)
	for _, name := range names {
		matched, _ := filepath.Match(first, name)
		if matched && goesOn {
			paths = append(paths, Glob(dir+"/"+name, rest)...)
		} else if matched {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// Numbered lists, in ascending order, the numbers N for which a directory has an entry prefixN.
func Numbered(dir, prefix string) ([]int32, error) {
	names, err := Names(dir)
	if err != nil {
		return nil, err
	}
	numbers := []int32{}
	for _, name := range names {
		if digits, found := strings.CutPrefix(name, prefix); found {
			if number, err := strconv.ParseUint(digits, 10, 31); err == nil {
				numbers = append(numbers, int32(number))
			}
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

// Field returns the rest of the first line of text that starts with key, trimmed.
func Field(text, key string) string {
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, key); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
