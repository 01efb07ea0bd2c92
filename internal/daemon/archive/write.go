// Package archive packs some of a machine's files into a gzipped tar file, and unpacks one that came from anywhere.
package archive

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"
)

// A Writer keeps its first error for Close. What cannot be read is left out. Entries have no owner.
type Writer struct {
	root    string
	zipped  *gzip.Writer
	tar     *tar.Writer
	written map[string]bool
	err     error
}

// NewWriter names entries by their paths below root.
func NewWriter(out io.Writer, root string) *Writer {
	zipped := gzip.NewWriter(out)
	return &Writer{root: root, zipped: zipped, tar: tar.NewWriter(zipped), written: map[string]bool{}}
}

// Copy adds files, and directories without their content. It follows links, of which sysfs is full.
func (w *Writer) Copy(paths ...string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			w.add(tar.Header{Typeflag: tar.TypeDir, Name: w.nameOf(path) + "/", Mode: 0o755}, nil)
		} else if content, err := os.ReadFile(path); err == nil { // sysfs does not tell a file's size
			w.Put(w.nameOf(path), content)
		}
	}
}

// CopyLink adds a symbolic link, with only the last part of its target. It leaves out any other file.
func (w *Writer) CopyLink(path string) {
	if target, err := os.Readlink(path); err == nil {
		w.add(tar.Header{Typeflag: tar.TypeSymlink, Name: w.nameOf(path), Linkname: filepath.Base(target)}, nil)
	}
}

// Put adds a file that is not on the disk.
func (w *Writer) Put(name string, content []byte) {
	w.add(tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}, content)
}

func (w *Writer) nameOf(path string) string {
	name, err := filepath.Rel(w.root, path)
	w.err = cmp.Or(w.err, err)
	return name
}

func (w *Writer) add(header tar.Header, content []byte) {
	if w.err != nil || w.written[header.Name] {
		return
	}
	w.written[header.Name] = true

	header.ModTime = time.Now()
	if w.err = w.tar.WriteHeader(&header); w.err == nil {
		_, w.err = w.tar.Write(content)
	}
}

// Close ends the archive.
func (w *Writer) Close() error { return errors.Join(w.err, w.tar.Close(), w.zipped.Close()) }
