// Package importer turns profiler traces and sacct output into the records that
// collectors send, and publishes them on the import lane.
package importer

import (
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

	// JobHosts returns the hosts that the ledger knows Job to have run on. It is nil if the ledger cannot be asked.
	JobHosts func(ctx context.Context) ([]string, error)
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
	jobHosts       []string // nil until the ledger has been asked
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
		return errors.New("import: --boot-time lies in the future: " +
			"if the host is in another time zone, add its offset, as in 2025-01-31T09:30:00+01:00")
	}
	inputs, err := findInputs(paths)
	if err != nil {
		return err
	}

	im := &importer{Config: config, bar: progressBar{out: config.Terminal}, usedAgentInfo: map[string]bool{}}
	began := time.Now()
	var files tally
	for _, in := range inputs {
		if im.usedAgentInfo[in.path] {
			continue
		}
		outcome, err := im.file(ctx, in)
		im.bar.clear()

		_, isUnsent := errors.AsType[publishError](err)
		switch {
		case err == nil:
			files.imported++
			say(im.Out, "%s: %s", in, outcome)
		case isUnsent || ctx.Err() != nil:
			name := terminal.Printable(in.String())
			return fmt.Errorf("import %s: %w; run the same command again to send the rest", name, err)
		case isSkipped(in, err):
			files.skipped++
			say(im.Out, "%s: skipped: %v", in, err)
		default:
			files.failed++
			say(im.Errors, "%s: %v", in, err)
		}
	}
	return im.summarize(files, time.Since(began))
}

// A tally counts files by their outcome.
type tally struct{ imported, skipped, failed int64 }

// isSkipped reports whether a file adds nothing and yet is no failure. One of an unknown format fails if it was named.
func isSkipped(in input, err error) bool {
	_, isRepeat := errors.AsType[skipped](err)
	isStray := errors.Is(err, formats.ErrUnknown) && !in.named
	return isRepeat || isStray || errors.Is(err, formats.ErrNoLaunches)
}

// summarize prints the totals, and returns the error that they amount to.
func (im *importer) summarize(files tally, took time.Duration) error {
	say(im.Out, "Imported %s with %s and %s in %.1f s; %d skipped, %d failed.",
		count(files.imported, "file", "files"),
		count(im.launches, "launch", "launches"),
		count(im.jobs, "accounting row", "accounting rows"),
		took.Seconds(), files.skipped, files.failed)

	switch {
	case files.failed > 0:
		failed := count(files.failed, "file that failed", "files that failed")
		return fmt.Errorf("import: nothing was taken from %s", failed)
	case files.imported == 0:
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
	im.warnOfDoubts(file, in)

	manifest := schema.Manifest{
		File:      in.absolute(),
		Format:    string(file.Format),
		Launches:  file.Launches,
		Jobs:      file.Jobs,
		WrittenAt: writtenAt,
	}
	if file.Format == formats.Sacct {
		return im.sendAccounting(ctx, file, manifest)
	}
	if file.Format == formats.RocprofV3CSV {
		if err := im.addAgents(ctx, file, in); err != nil {
			return "", err
		}
	}
	return im.sendTrace(ctx, file, manifest, in.String())
}

func (im *importer) warnOfDoubts(file *formats.File, in input) {
	if file.Unterminated {
		im.warn(in.String(), "the last line has no line break, so check that the file is whole")
	}
	if file.Untimed > 0 {
		im.warn(in.String(), "skipped %s with no time, or with times that cannot be real",
			count(file.Untimed, "launch", "launches"))
	}
	if file.UnsureHours > 0 {
		im.warn(in.String(), "%s in the hour that the clocks repeat in autumn, and may be an hour off: "+
			"run sacct with SLURM_TIME_FORMAT=%%s", count(file.UnsureHours, "job has a time", "jobs have times"))
	}
}

func (im *importer) warn(file, format string, args ...any) {
	im.bar.clear()
	say(im.Errors, "%s: warning: %s", file, fmt.Sprintf(format, args...))
}

// addAgents gives a trace's processes the topology in the agent_info.csv beside it, if there is one.
func (im *importer) addAgents(ctx context.Context, trace *formats.File, in input) error {
	path := agentInfoBeside(in.path)
	if path == "" {
		return nil
	}
	im.usedAgentInfo[path] = true

	agents, _, err := im.read(ctx, input{path: path})
	if err != nil {
		// It is not wrapped: whatever is wrong with that file, the trace fails and is not skipped.
		return fmt.Errorf("%s: %s", path, err.Error())
	}
	defer agents.Close()
	if agents.Format != formats.AgentInfo {
		return fmt.Errorf("%s: not a list of agents", path)
	}

	for _, p := range trace.Processes {
		p.Topology = agents.Processes[0].Topology
	}
	return nil
}

func (im *importer) read(ctx context.Context, in input) (*formats.File, time.Time, error) {
	im.bar.begin("reading", in.String())
	source := formats.Source{Reader: im.Stdin, Zone: time.Local, Progress: im.bar.show}
	writtenAt := time.Now()
	var size int64
	if in.path != stdin {
		opened, err := os.Open(in.path)
		if err != nil {
			return nil, writtenAt, err
		}
		defer opened.Close()
		source.Reader = opened
		if info, err := opened.Stat(); err == nil && info.Mode().IsRegular() {
			source.Path = in.path
			writtenAt = info.ModTime()
			size = info.Size()
		}
	}

	source.Reader = &progressReader{Reader: source.Reader, size: size, bar: &im.bar}
	file, err := formats.Read(ctx, source)
	return file, writtenAt, err
}
