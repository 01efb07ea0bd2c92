package formats

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
)

// scratch is a temporary file with no name, so that a killed import leaves nothing behind.
type scratch struct {
	*bufio.Writer
	file *os.File
}

func newScratch() (*scratch, error) {
	file, err := os.CreateTemp("", "gpuledger-import-")
	if err != nil {
		return nil, fmt.Errorf("make a scratch file: %w: set TMPDIR to a writable directory", err)
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return &scratch{bufio.NewWriterSize(file, 256<<10), file}, nil
}

// reader reads what has been flushed, from the start.
func (s *scratch) reader() *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(s.file, 0, math.MaxInt64), 256<<10)
}

func (s *scratch) close() { s.file.Close() }
