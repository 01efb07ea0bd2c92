// Package formats reads profiler traces and Slurm accounting. A file is
// recognised by its content and streamed to a scratch file, so that its reader
// needs little memory and its caller sees all of it or an error.
package formats

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format names a kind of file.
type Format string

// The formats that Read knows.
const (
	Rocpd         Format = "rocpd"
	Rpd           Format = "rpd"
	RocprofV3JSON Format = "rocprofv3-json"
	RocprofV3CSV  Format = "rocprofv3-csv"
	RocprofCSV    Format = "rocprof-csv"
	AgentInfo     Format = "agent-info"
	PyTorch       Format = "pytorch"
	LedgerTrace   Format = "gpuledger-trace"
	Sacct         Format = "sacct"
)

var (
	// ErrUnknown marks a file in none of the formats.
	ErrUnknown = errors.New("not a profiler trace or sacct output")
	// ErrNoLaunches marks a profiler's file that is sound but has nothing to import.
	ErrNoLaunches = errors.New("no timed kernel launches")
)

// Limits, all far above what profilers and sacct write.
const (
	maxRecordBytes = 8 << 20 // a row or a JSON value
	maxKernelName  = 256 << 10
	maxNameBytes   = 48 << 20 // the distinct names of launched kernels together
	maxProcesses   = 4096
	maxAgents      = 1024
	headBytes      = 256 << 10 // where a table's header must be
)

// Source is a file to read.
type Source struct {
	Reader io.Reader
	// Path lets SQLite open the file in place. It is empty for a pipe.
	Path string
	// Zone is that of sacct's times where they name none.
	Zone *time.Location
	// Progress, if set, hears how far a database is read. Other files just drain Reader.
	Progress func(done, total int64)
}

// Read parses a whole file. The caller closes the result.
func Read(ctx context.Context, src Source) (*File, error) {
	stage, err := newScratch()
	if err != nil {
		return nil, err
	}
	f := &File{stage: stage, kernelIndex: map[string]int{}}
	if err := errors.Join(f.read(ctx, src), stage.Flush()); err != nil {
		f.Close()
		return nil, err
	}
	f.dropStrayClock()
	f.kernelIndex = nil
	if f.Launches > 0 || f.Format == Sacct || f.Format == AgentInfo {
		return f, nil
	}
	f.Close()
	if f.Untimed > 0 {
		return nil, fmt.Errorf("%w: of %d, none has a start and an end that can be real", ErrNoLaunches, f.Untimed)
	}
	return nil, ErrNoLaunches
}

func (f *File) read(ctx context.Context, src Source) error {
	in := bufio.NewReader(cancellable{ctx, src.Reader})
	if begins(in, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return fmt.Errorf("read gzip header: %w", err)
		}
		in = bufio.NewReader(gzipErrors{unzipped})
		src.Path = "" // SQLite cannot open it in place
	}
	if begins(in, "SQLite format 3\x00") {
		return f.readDatabase(ctx, in, src.Path, src.Progress)
	}

	text := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), headBytes)
	head, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return atLine(1+bytes.Count(head, []byte("\n")), err)
	}
	beginning := string(head) // Reading on overwrites head.
	switch content := bytes.TrimSpace(head); {
	case len(content) == 0:
		return fmt.Errorf("%w: the file is empty", ErrUnknown)
	case content[0] == '{':
		err = f.readJSON(text)
	default:
		err = f.readTable(text, head, src.Zone)
	}
	if err != nil && ctx.Err() == nil && f.Jobs == 0 {
		return explain(err, beginning)
	}
	return err
}

// readTable takes text of which nothing has been read yet, and its first bytes.
func (f *File) readTable(text *bufio.Reader, head []byte, zone *time.Location) error {
	if !bytes.Contains(head, []byte("\n")) { // as Excel saves "CSV (Macintosh)"
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
		text = bufio.NewReader(lineFeeds{text})
	}
	h, err := findHeader(head)
	if err != nil {
		return err
	}
	if _, err := text.Discard(h.end); err != nil {
		return err
	}

	f.Format = h.format
	f.Unterminated = head[h.end-1] != '\n'
	body := ending{text, &f.Unterminated}
	switch h.format {
	case Sacct:
		return f.readSacct(body, h, zone)
	case AgentInfo:
		return f.readAgentInfo(newSheet(body, h))
	default:
		return f.readKernelCSV(newSheet(body, h))
	}
}

// ending notes whether what has been read ends in the middle of a line.
type ending struct {
	io.Reader
	midLine *bool
}

func (e ending) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if n > 0 {
		*e.midLine = p[n-1] != '\n'
	}
	return n, err
}

func begins(in *bufio.Reader, magic string) bool {
	head, _ := in.Peek(len(magic)) // A failing reader fails again on the next read.
	return string(head) == magic
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}

// lineFeeds turns each CR into LF.
type lineFeeds struct{ io.Reader }

func (l lineFeeds) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	return copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n"))), err
}

// gzipErrors keeps a parser from taking a cut archive for the end of its input.
type gzipErrors struct{ io.Reader }

func (g gzipErrors) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the gzip data is cut short: copy the file again")
	}
	return n, err
}

var errTooLong = fmt.Errorf("a row or value is longer than %d MiB: is a closing quote missing?", maxRecordBytes>>20)
