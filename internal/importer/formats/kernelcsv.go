package formats

import (
	"fmt"
	"strconv"
	"strings"
)

var (
	startColumns = []string{"starttimestamp", "beginns"}
	endColumns   = []string{"endtimestamp", "endns", "stoptimestamp"}
)

// kernelColumns holds the position of each column of a kernel table, or -1 where it has none.
type kernelColumns struct {
	name, start, end int
	kind, counter    int
	device, queue    int
	pid              int
	process          int // what tells one process from another
	grid, block      [3]int
}

func findKernelColumns(h *header) kernelColumns {
	return kernelColumns{
		name:    h.column("kernelname"),
		start:   h.column(startColumns...),
		end:     h.column(endColumns...),
		kind:    h.column("kind", "operation"),
		counter: h.column("countername"),
		device:  h.column("agentid", "gpuid"),
		queue:   h.column("streamid", "queueid"),
		pid:     h.column("pid", "processid"),
		process: h.column("guid", "processid", "pid"),
		grid: [3]int{
			h.column("gridsizex", "gridsize", "grd"),
			h.column("gridsizey"),
			h.column("gridsizez"),
		},
		block: [3]int{
			h.column("workgroupsizex", "workgroupsize", "wgr"),
			h.column("workgroupsizey"),
			h.column("workgroupsizez"),
		},
	}
}

// readKernelCSV reads the kernel tables of rocprofv3, rocprof v1 and v2 and
// rocprof-compute, which differ only in their columns.
func (f *File) readKernelCSV(s *sheet) error {
	columns := findKernelColumns(s.header)
	processes := map[string]int{}
	var previous Launch
	var isTimed bool
	var lastCell string
	var lastLine int

	for s.next() {
		if !isKernelKind(s.text(columns.kind)) {
			continue
		}
		l := Launch{Queue: s.number(columns.queue), Grid: s.dim(columns.grid), Block: s.dim(columns.block)}
		var counted numbering
		l.Device, counted = s.device(columns.device)

		var err error
		process := s.text(columns.process)
		l.Process, err = processOf(f, processes, process, Process{PID: s.pid(columns.pid), numbering: counted})
		s.fail(err)

		isTimed = l.span(s.timestamp(columns.start), s.timestamp(columns.end))
		if isTimed {
			l.Kernel, err = f.kernel(s.row[columns.name])
			s.fail(err)
		}
		switch {
		case columns.counter >= 0 && l == previous: // A table of counters repeats each launch once a counter.
		case isTimed:
			s.fail(f.add(&l))
		default:
			f.Untimed++
		}

		previous = l
		lastCell = s.text(s.width - 1)
		lastLine = s.rowLine
	}

	endsInLaunch := f.Unterminated && lastLine == s.lastLine
	isCutInTime := !isTimed && columns.end == s.width-1
	if s.err == nil && endsInLaunch && (isCutInTime || isCutShort(s.keys[s.width-1], lastCell, previous)) {
		title := s.titles[s.width-1]
		return atLine(lastLine, fmt.Errorf("%s: the file ends in the middle of this value: it is cut short", title))
	}
	return s.err
}

// isKernelKind tests the usual value first, which spares nearly every row a change of case.
// To roctracer, a kernel is a KernelExecution or a Task.
func isKernelKind(kind string) bool {
	return kind == "" || kind == "KERNEL_DISPATCH" ||
		strings.Contains(strings.ToUpper(kind), "KERNEL") || strings.EqualFold(kind, "Task")
}

// timestamp returns 0 for a cell that holds no time.
func (s *sheet) timestamp(column int) uint64 {
	if cell := s.text(column); cell == "" || cell[0] == '-' || strings.EqualFold(cell, "NaN") {
		return 0
	}
	return s.number(column)
}

// isCutShort says whether a row's last cell has fewer digits than the row's times call for.
func isCutShort(key, cell string, l Launch) bool {
	least, known := map[string]int64{"durationns": l.Duration, "completens": l.Start + l.Duration}[key]
	return known && len(cell) < len(strconv.FormatInt(least, 10))
}

// pid returns 0 if the cell holds none.
func (s *sheet) pid(column int) int {
	cell := s.text(column)
	if cell == "" || strings.Contains(cell, "-") { // rocpd's converter puts a GUID under Pid.
		return 0
	}
	if n := s.number(column); n < 1<<31 {
		return int(n)
	}
	return 0
}

// dim reads a size. Tables with one column for it give the product of the three dimensions.
func (s *sheet) dim(columns [3]int) Dim {
	switch {
	case columns[0] < 0:
		return Dim{}
	case columns[1] < 0 || columns[2] < 0:
		return Dim{s.number(columns[0])}
	}
	return Dim{s.number(columns[0]), s.number(columns[1]), s.number(columns[2])}
}

// device reads "2", "Agent 2" or "GPU 0".
func (s *sheet) device(column int) (int64, numbering) {
	if column < 0 {
		return NoDevice, unspecified
	}
	counted := unspecified
	if s.format == RocprofV3CSV {
		counted = logicalNode
	}

	cell := s.text(column)
	word, number, ok := strings.Cut(cell, " ")
	if ok && strings.EqualFold(word, "Agent") {
		cell = number
	} else if ok && strings.EqualFold(word, "GPU") {
		cell = number
		counted = gpuIndex
	}

	n, err := wholeNumber(cell)
	if err != nil {
		s.fail(fmt.Errorf("%s: %w", s.titles[column], err))
	}
	return int64(n), counted
}
