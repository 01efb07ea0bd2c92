package codeobject

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	maxMarker      = 64 << 10 // as in kpack's loader
	maxSearchPaths = 64
	maxContents    = 32 << 20
	maxEntries     = 1 << 15 // of one binary, in all its archives
)

// marker is what kpack leaves in a binary whose GPU code it moved to archives.
type marker struct {
	kernelName  string
	searchPaths []string
}

func parseMarker(section io.Reader) (*marker, error) {
	var found marker
	d := newDocument(io.LimitReader(section, maxMarker))
	err := d.fields(func(key string) (err error) {
		switch key {
		case "kernel_name":
			found.kernelName, err = d.text()
		case "kpack_search_paths":
			found.searchPaths, err = d.texts(maxSearchPaths)
		default:
			err = d.skip()
		}
		return err
	})
	if err == nil && (found.kernelName == "" || len(found.searchPaths) == 0) {
		err = errors.New("it names no binary or no archive")
	}
	if err != nil {
		return nil, fmt.Errorf("kpack marker: %w", err)
	}
	return &found, nil
}

// entry is an archive's code for one translation unit and target.
type entry struct {
	unit   int
	target string
}

// parseArchive lists what an archive's table of contents holds for one binary.
func parseArchive(file *io.SectionReader, kernelName string) ([]entry, error) {
	var header [16]byte
	if _, err := file.ReadAt(header[:], 0); err != nil {
		return nil, err
	}
	if string(header[:8]) != "KPAK\x01\x00\x00\x00" {
		return nil, errors.New("not a kpack archive of version 1")
	}
	start, size := binary.LittleEndian.Uint64(header[8:]), uint64(file.Size())
	if start >= size || size-start > maxContents {
		return nil, fmt.Errorf("no table of contents of up to %d MB", maxContents>>20)
	}

	var (
		listed  []string
		entries []entry
	)
	d := newDocument(from(file, int64(start)))
	readUnit := func(key string) error {
		index, ours := strings.CutPrefix(key, kernelName+"#")
		unit, err := strconv.Atoi(index)
		if !ours || err != nil {
			return d.skip()
		}
		return d.fields(func(target string) error {
			if len(entries) == maxEntries || !targetID.MatchString(target) {
				return fmt.Errorf("%.64q is not a target id, or comes after %d others", target, maxEntries)
			}
			entries = append(entries, entry{unit, target})
			return d.skip()
		})
	}
	err := d.fields(func(key string) (err error) {
		switch key {
		case "gfx_arches":
			listed, err = d.texts(maxTargets)
			return err
		case "toc":
			return d.fields(readUnit)
		}
		return d.skip()
	})
	if err != nil {
		return nil, fmt.Errorf("table of contents: %w", err)
	}
	// The loader looks only in an archive that lists the target.
	return slices.DeleteFunc(entries, func(e entry) bool { return !slices.Contains(listed, e.target) }), nil
}
