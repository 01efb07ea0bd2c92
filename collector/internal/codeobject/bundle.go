package codeobject

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
)

const (
	plainMagic      = "__CLANG_OFFLOAD_BUNDLE__"
	compressedMagic = "CCOB"

	bundleAlignment = 4096
	maxEntryID      = 256
	// Pages that start no bundle: padding, or the body of a compressed bundle that states no length.
	maxSkippedPages = 1 << 16
)

// An entry's id is its kind, a triple with or without an environment, and the target.
var entryID = regexp.MustCompile(`(?s)^(?:hipv4|hip|hcc)-(?:amdgcn|spirv64)-amd-amdhsa-(?:unknown)?-?(.+)$`)

func bundleFormat(magic []byte) Format {
	switch {
	case bytes.HasPrefix(magic, []byte(plainMagic)):
		return Bundle
	case bytes.HasPrefix(magic, []byte(compressedMagic)):
		return CompressedBundle
	}
	return ""
}

// parseBundles steps through the offload bundles that the linker laid end to end, one per translation unit.
func parseBundles(section *io.SectionReader) (Code, error) {
	var (
		code           Code
		unpacker       unpacker
		magic          [len(plainMagic)]byte
		units, skipped int
	)
	defer unpacker.close()
	buffered := bufio.NewReaderSize(nil, 1024)
	for at := int64(0); at <= section.Size()-int64(len(magic)); {
		if units > maxUnits || skipped > maxSkippedPages {
			return code, fmt.Errorf("more than %d bundles, or %d pages between them", maxUnits, maxSkippedPages)
		}
		if _, err := section.ReadAt(magic[:], at); err != nil {
			return code, err
		}
		var (
			targets []string
			length  uint64
			err     error
		)
		rest := from(section, at)
		switch bundleFormat(magic[:]) {
		case Bundle:
			if code.Format == "" {
				code.Format = Bundle
			}
			buffered.Reset(rest)
			targets, length, err = readEntries(buffered)
		case CompressedBundle:
			code.Format = CompressedBundle
			targets, length, err = unpacker.readEntries(rest)
		default:
			skipped++
			at += bundleAlignment
			continue
		}
		if err == nil && length > uint64(rest.Size()) {
			err = errors.New("it is cut short")
		}
		if err == nil {
			err = code.add(targets)
		}
		if err != nil {
			return code, fmt.Errorf("bundle at %d: %w", at, err)
		}
		units++
		pages := (int64(length) + bundleAlignment - 1) / bundleAlignment
		at += max(pages, 1) * bundleAlignment // a compressed bundle may state no length
	}
	if len(code.Groups) == 0 {
		return Code{}, nil
	}
	return code, nil
}

// readEntries reads the list at the head of a plain bundle, which ends where its last entry does.
func readEntries(r io.Reader) (targets []string, length uint64, err error) {
	var buffer [maxEntryID]byte
	head := buffer[:len(plainMagic)+8]
	if _, err := io.ReadFull(r, head); err != nil {
		return nil, 0, err
	}
	count := binary.LittleEndian.Uint64(head[len(plainMagic):])
	if bundleFormat(head) != Bundle || count > maxTargets {
		return nil, 0, fmt.Errorf("not a list of up to %d entries", maxTargets)
	}

	for range count {
		if _, err := io.ReadFull(r, buffer[:24]); err != nil {
			return nil, 0, err
		}
		offset := binary.LittleEndian.Uint64(buffer[:])
		size := binary.LittleEndian.Uint64(buffer[8:])
		idLength := binary.LittleEndian.Uint64(buffer[16:])
		if idLength > maxEntryID || size > math.MaxUint64-offset {
			return nil, 0, errors.New("an entry is too long")
		}
		if _, err := io.ReadFull(r, buffer[:idLength]); err != nil {
			return nil, 0, err
		}
		length = max(length, offset+size)
		if id := entryID.FindSubmatch(buffer[:idLength]); id != nil {
			targets = append(targets, string(id[1]))
		}
	}
	return targets, length, nil
}
