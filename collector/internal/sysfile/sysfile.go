// Package sysfile reads the small text files of sysfs and procfs. What cannot be read is nil, never zero.
package sysfile

import (
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// open differs from os.Open in not offering the file to Go's poller, which would
// cost four more system calls on each of the thousands of files that a scan reads.
func open(path string) (*os.File, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// Read returns a file's content.
func Read(path string) (string, error) {
	file, err := open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	return string(content), err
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
func Number(path string) *int64 {
	content, _ := Read(path)
	number, err := strconv.ParseInt(strings.TrimSpace(content), 0, 64)
	if err != nil {
		return nil
	}
	return &number
}

// Names lists a directory, in no order.
func Names(dir string) ([]string, error) {
	file, err := open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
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
