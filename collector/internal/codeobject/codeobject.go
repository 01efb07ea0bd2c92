// Package codeobject lists the GPU targets that a process's executable and
// libraries were built for. It reads headers only, and trusts neither the files
// nor their paths: both belong to users, and the collector is root.
package codeobject

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

// Format is how a file carries its GPU code.
type Format string

// The formats. A file with both plain and compressed bundles counts as compressed.
const (
	Bundle           Format = "bundle"
	CompressedBundle Format = "compressed bundle"
	Bare             Format = "code object"
	Kpack            Format = "kpack"
)

// Code is the GPU code of one file. A file with none has no Format.
type Code struct {
	Format Format
	Groups []Group
	marker *marker // set for Kpack, whose Groups come from other files
}

// Group is the translation units of a file that were built for the same targets.
// The runtime picks a target for each unit on its own.
type Group struct {
	Targets []string // in file order, as gfx90a:xnack+
	Units   int
}

// Limits on one file, all well above what ROCm's and PyTorch's libraries need.
const (
	maxUnits   = 8192
	maxGroups  = 32
	maxTargets = 128 // of one unit
)

var targetID = regexp.MustCompile(`^[a-z][a-z0-9:+_-]{0,63}$`)

// add counts one translation unit.
func (c *Code) add(targets []string) error {
	if len(targets) == 0 {
		return nil
	}
	for i, group := range c.Groups {
		if slices.Equal(group.Targets, targets) {
			c.Groups[i].Units++
			return nil
		}
	}
	if len(c.Groups) == maxGroups {
		return fmt.Errorf("more than %d different lists of targets", maxGroups)
	}
	for _, target := range targets {
		if !targetID.MatchString(target) {
			return fmt.Errorf("%.64q is not a target id", target)
		}
	}
	c.Groups = append(c.Groups, Group{Targets: targets, Units: 1})
	return nil
}

// parse goes by a file's magic, since a .co or .hsaco file can be either a bundle or an ELF.
func parse(file *io.SectionReader) (Code, error) {
	var magic [len(plainMagic)]byte
	_, err := file.ReadAt(magic[:], 0)
	if errors.Is(err, io.EOF) {
		return Code{}, nil
	}
	if err != nil {
		return Code{}, err
	}

	switch {
	case bytes.HasPrefix(magic[:], []byte("\x7fELF")):
		return parseELF(file)
	case bundleFormat(magic[:]) != "":
		return parseBundles(file)
	}
	return Code{}, nil
}

// within returns a part of a file. The offset and the size come from the file itself, and so are checked.
func within(file *io.SectionReader, offset, size uint64) (*io.SectionReader, error) {
	if whole := uint64(file.Size()); offset > whole || size > whole-offset {
		return nil, fmt.Errorf("%d bytes at %d lie outside its %d bytes", size, offset, whole)
	}
	return io.NewSectionReader(file, int64(offset), int64(size)), nil
}

// from returns the rest of a file.
func from(file *io.SectionReader, offset int64) *io.SectionReader {
	return io.NewSectionReader(file, offset, max(file.Size()-offset, 0))
}
