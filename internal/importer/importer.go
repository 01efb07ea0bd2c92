// Package importer turns profiler traces and sacct output into the records that
// collectors send, and publishes them on the import lane.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gpuledger/gpuledger/internal/importer/formats"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
	"github.com/gpuledger/gpuledger/schema"
)

// MemoryBytes is the soft limit under which an import runs best. Its own bounds keep what it needs below that.
const MemoryBytes = 128 << 20

const maxNameBytes = 255

// ParseTime reads a time in the spellings that sacct's may have. One with no zone is local.
func ParseTime(text string) (time.Time, error) { return formats.ParseTime(text, time.Local) }

// Config holds what the files do not say, and where their records go.
type Config struct {
	Cluster   string
	Host, Job string    // overrule a trace's own
	BootedAt  time.Time // of the traced host; zero if unknown
	AllowList schema.AllowList

	// Publish returns when the broker has the message.
	Publish func(ctx context.Context, subject string, message []byte) error

	Stdin    io.Reader // the file named -
	Out      io.Writer // gets a line a file, and the summary
	Errors   io.Writer // gets a line for each file that fails, and warnings
	Terminal io.Writer // gets the progress bar; nil for none
}

type importer struct {
	Config
	bar            progressBar
	sent           []sentTrace
	usedAgentInfo  map[string]bool
	launches, jobs int64
}

type sentTrace struct {
	schema.Manifest
	name string
}

// skipped is why a sound file adds nothing.
type skipped struct{ error }

// Run imports files, and the files under directories. A damaged file is left out whole and does not stop the others.
func Run(ctx context.Context, config Config, paths []string) error {
	switch {
	case max(len(config.Job), len(config.Host)) > maxNameBytes:
		return fmt.Errorf("import: --job and --host take at most %d bytes", maxNameBytes)
	case config.BootedAt.After(time.Now()):
		return errors.New("import: --boot-time lies in the future: if the host is in another time zone, add its offset, as in 2025-01-31T09:30:00+01:00")
	}
	inputs, err := findInputs(paths)
	if err != nil {
		return err
	}
	im := &importer{Config: config, bar: progressBar{out: config.Terminal}, usedAgentInfo: map[string]bool{}}
	began := time.Now()
	var imported, passed, failed int
	for _, in := range inputs {
		if im.usedAgentInfo[in.path] {
			continue
		}
		outcome, err := im.file(ctx, in)
		im.bar.clear()
		_, isSkipped := errors.AsType[skipped](err)
		_, unsent := errors.AsType[publishError](err)
		switch {
		case err == nil:
			imported++
			say(im.Out, "%s: %s", in, outcome)
		case unsent || ctx.Err() != nil:
			return fmt.Errorf("import %s: %w; run the same command again to send the rest", terminal.Printable(in.String()), err)
		case isSkipped, errors.Is(err, formats.ErrNoLaunches), errors.Is(err, formats.ErrUnknown) && !in.named:
			passed++
			say(im.Out, "%s: skipped: %v", in, err)
		default:
			failed++
			say(im.Errors, "%s: %v", in, err)
		}
	}
	say(im.Out, "Imported %s with %s and %s in %.1f s; %d skipped, %d failed.", count(int64(imported), "file", "files"),
		count(im.launches, "launch", "launches"), count(im.jobs, "accounting row", "accounting rows"), time.Since(began).Seconds(), passed, failed)
	switch {
	case failed > 0:
		return fmt.Errorf("import: nothing was taken from %s", count(int64(failed), "file that failed", "files that failed"))
	case imported == 0:
		return errors.New("import: found no kernel launches, agents or sacct output")
	}
	return nil
}

func say(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, terminal.Printable(fmt.Sprintf(format, args...)))
}

func count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// file parses all of a file before it publishes any of it.
func (im *importer) file(ctx context.Context, in input) (outcome string, err error) {
	file, writtenAt, err := im.read(ctx, in)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if file.Unterminated {
		im.bar.clear()
		say(im.Errors, "%s: warning: the last line has no line break, so check that the file is whole", in)
	}
	manifest := schema.Manifest{File: in.absolute(), Format: string(file.Format), Launches: file.Launches, Jobs: file.Jobs, WrittenAt: writtenAt}
	if file.Format == formats.Sacct {
		return im.sendAccounting(ctx, file, manifest)
	}
	if path := agentInfoBeside(in.path); file.Format == formats.RocprofV3CSV && path != "" {
		im.usedAgentInfo[path] = true
		agents, _, err := im.read(ctx, input{path: path})
		if err == nil {
			defer agents.Close()
		}
		if err != nil || agents.Format != formats.AgentInfo {
			// Not wrapped: whatever is wrong with that file, this one fails and is not skipped.
			return "", fmt.Errorf("%s: %s", path, cmp.Or(err, errors.New("not a list of agents")).Error())
		}
		for _, p := range file.Processes {
			p.Topology = agents.Processes[0].Topology
		}
	}
	return im.sendTrace(ctx, file, manifest, in.String())
}

func (im *importer) read(ctx context.Context, in input) (*formats.File, time.Time, error) {
	im.bar.begin("reading", in.String())
	source := formats.Source{Reader: im.Stdin, Zone: time.Local, Progress: im.bar.show}
	writtenAt, size := time.Now(), int64(0)
	if in.path != stdin {
		opened, err := os.Open(in.path)
		if err != nil {
			return nil, writtenAt, err
		}
		defer opened.Close()
		source.Reader = opened
		if info, err := opened.Stat(); err == nil && info.Mode().IsRegular() {
			source.Path, writtenAt, size = in.path, info.ModTime(), info.Size()
		}
	}
	source.Reader = &watched{Reader: source.Reader, size: size, bar: &im.bar}
	file, err := formats.Read(ctx, source)
	return file, writtenAt, err
}
