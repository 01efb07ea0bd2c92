package formats

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// File is a parsed file: a trace with its processes and launches, or sacct's jobs.
type File struct {
	Format    Format
	Processes []*Process
	Kernels   []string // distinct names, in order of first launch
	Launches  int64
	Jobs      int64
	// Untimed counts the launches that were skipped, as they have no times that can be real.
	Untimed int64
	// UnsureHours counts the jobs with a time in a repeated hour that has two readings.
	UnsureHours int64
	// WallClock says that launches start in Unix time. Otherwise they count from the host's boot.
	WallClock bool
	// Unterminated says that a table's last line has no line break. No tool writes that, but an editor may.
	Unterminated bool

	stage                *scratch
	kernelIndex          map[string]int
	nameBytes            int
	lastStart            int64
	staged, unixLaunches int64 // the launches in stage, and those of them in Unix time
	// finish completes a staged launch with what the file said only after it.
	finish func(*Launch)
}

// Process is one traced process. Zero values mean that the file does not say.
type Process struct {
	Host     string
	PID      int
	Env      map[string]string // unfiltered; nil if unknown
	Topology *Topology

	numbering numbering       // what Launch.Device counts
	handles   map[int64]int32 // the KFD node of each agent handle
}

// Launch is one run of a kernel.
type Launch struct {
	Process  int // index into File.Processes
	Kernel   int // index into File.Kernels
	Device   int64
	Queue    uint64 // the HIP stream where the file has it, else the hardware queue
	Start    int64  // ns
	Duration int64  // ns
	Grid     Dim    // in work-items
	Block    Dim    // a workgroup, in work-items

	callCountsItems bool // PyTorch: the launch call takes its grid in work-items
}

// Dim is a size in three dimensions. It is all zero if unknown, and has only
// its first number where the file gives only the product.
type Dim [3]uint64

func (d Dim) volume() float64 { return float64(d[0]) * float64(d[1]) * float64(d[2]) }

func (d Dim) times(other Dim) Dim { return Dim{d[0] * other[0], d[1] * other[1], d[2] * other[2]} }

// Close frees the file's scratch space.
func (f *File) Close() { f.stage.close() }

func (f *File) addProcess(p *Process) (int, error) {
	if len(f.Processes) == maxProcesses {
		return 0, fmt.Errorf("more than %d processes in one file", maxProcesses)
	}
	f.Processes = append(f.Processes, p)
	return len(f.Processes) - 1, nil
}

// processOf returns the index of the process that a file knows by key, and adds it as described if it is new.
func processOf[K comparable](f *File, known map[K]int, key K, described Process) (index int, err error) {
	index, isKnown := known[key]
	if !isKnown {
		index, err = f.addProcess(new(described))
		known[key] = index
	}
	return index, err
}

// kernel returns the index of a name. The tools mark a kernel's descriptor
// symbol each in their own way, and the mark is no part of its name.
func (f *File) kernel(name string) (int, error) {
	name = strings.TrimSpace(name)
	for _, mark := range [...]string{" [clone .kd]", " (.kd)", ".kd"} {
		name = strings.TrimSuffix(name, mark)
	}
	if name == "" {
		name = "(unnamed)"
	}
	if index, ok := f.kernelIndex[name]; ok {
		return index, nil
	}
	if len(name) > maxKernelName {
		return 0, fmt.Errorf("a kernel's name is longer than %d KiB", maxKernelName>>10)
	}

	const entryBytes = 96
	f.nameBytes += len(name) + entryBytes
	if f.nameBytes > maxNameBytes {
		return 0, fmt.Errorf("the distinct kernel names take more than %d MiB: split the trace", maxNameBytes>>20)
	}
	name = strings.Clone(name)
	f.kernelIndex[name] = len(f.Kernels)
	f.Kernels = append(f.Kernels, name)
	return len(f.Kernels) - 1, nil
}

const launchFields = 13

// add stages a launch as varints, in the order in which EachLaunch reads them.
func (f *File) add(l *Launch) error {
	var inItems int64
	if l.callCountsItems {
		inItems = 1
	}
	b := f.stage.AvailableBuffer()
	for _, v := range [launchFields]int64{
		int64(l.Process), int64(l.Kernel), l.Device, int64(l.Queue), l.Start - f.lastStart, l.Duration, inItems,
		int64(l.Grid[0]), int64(l.Grid[1]), int64(l.Grid[2]), int64(l.Block[0]), int64(l.Block[1]), int64(l.Block[2]),
	} {
		b = binary.AppendVarint(b, v)
	}
	f.lastStart = l.Start
	f.Launches++
	f.staged++
	if l.Start >= LeastUnixNS {
		f.unixLaunches++
	}
	_, err := f.stage.Write(b)
	return err
}

// Sum is a hash of what was parsed of the launches or jobs. It is the same
// however the file was compressed, or saved again by a spreadsheet.
func (f *File) Sum() ([]byte, error) {
	hash := sha256.New()
	if f.Format == Sacct { // Gob's bytes depend on what else the program has encoded.
		err := f.EachJob(func(job Job) error {
			_, err := fmt.Fprintf(hash, "%#v", job)
			return err
		})
		return hash.Sum(nil), err
	}
	_, err := f.stage.reader().WriteTo(hash)
	return hash.Sum(nil), err
}

// EachLaunch calls yield with every launch in the file's order. It reuses the launch.
func (f *File) EachLaunch(yield func(*Launch) error) error {
	in := f.stage.reader()
	var l Launch
	var start int64
	for range f.staged {
		b, err := in.Peek(launchFields * binary.MaxVarintLen64)
		if err != nil && (len(b) == 0 || !errors.Is(err, io.EOF)) {
			return fmt.Errorf("read the scratch file: %w", err)
		}
		var v [launchFields]int64
		used := 0
		for i := range v {
			value, n := binary.Varint(b[used:])
			v[i] = value
			used += n
		}
		if _, err := in.Discard(used); err != nil {
			return err
		}

		start += v[4]
		l = Launch{
			Process:         int(v[0]),
			Kernel:          int(v[1]),
			Device:          v[2],
			Queue:           uint64(v[3]),
			Start:           start,
			Duration:        v[5],
			callCountsItems: v[6] == 1,
			Grid:            Dim{uint64(v[7]), uint64(v[8]), uint64(v[9])},
			Block:           Dim{uint64(v[10]), uint64(v[11]), uint64(v[12])},
		}
		if f.isOfStrayClock(&l) {
			continue
		}
		if f.finish != nil {
			f.finish(&l)
		}
		if err := yield(&l); err != nil {
			return err
		}
	}
	return nil
}
