package archive

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// A node of 63 partitions has some 8,300 entries, which come to 6.4 MB with their headers.
const (
	maxEntries = 500_000
	maxBytes   = 512 << 20
)

var errTooLarge = fmt.Errorf("it has more than %d files or %d MiB", maxEntries, maxBytes>>20)

// Unpack returns a new temporary directory, for the caller to remove. No entry or link can lead out of it.
func Unpack(packed io.Reader) (dir string, err error) {
	dir, err = os.MkdirTemp("", "gpuledger-capture-")
	if err != nil {
		return "", err
	}
	if err := unpackInto(dir, packed); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

func unpackInto(dir string, packed io.Reader) error {
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return fmt.Errorf("it is no .tar.gz: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	entries := tar.NewReader(unzipped)
	room := int64(maxBytes)
	for range maxEntries {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if header.Size > room {
			return errTooLarge
		}
		room -= header.Size
		if err := unpackEntry(root, header, entries); err != nil {
			return fmt.Errorf("%.100q: %w", header.Name, err)
		}
	}
	return errTooLarge
}

func unpackEntry(root *os.Root, header *tar.Header, entry io.Reader) error {
	name := filepath.Clean(header.Name)
	if header.Typeflag == tar.TypeDir {
		return root.MkdirAll(name, 0o700)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}

	switch {
	case header.Typeflag == tar.TypeReg:
		content, err := io.ReadAll(entry)
		if err != nil {
			return err
		}
		return root.WriteFile(name, content, 0o600)
	case header.Typeflag == tar.TypeSymlink && filepath.IsLocal(header.Linkname):
		return root.Symlink(filepath.Clean(header.Linkname), name)
	}
	return errors.New("it is neither a file, a directory nor a link to a neighbour")
}
