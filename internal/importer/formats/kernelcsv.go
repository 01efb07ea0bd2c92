package formats

import (
	"fmt"
	"strconv"
	"strings"
)

var (
	startColumns = []string{"starttimestamp", "beginns"}
	endColumns   = []string{"endtimestamp", "endns"}
)

// readKernelCSV reads the kernel tables of rocprofv3, rocprof v1 and v2 and
// rocprof-compute, which differ only in their columns.
func (f *File) readKernelCSV(s *sheet) error {
	var (
		name, start, end = s.column("kernelname"), s.column(startColumns...), s.column(endColumns...)
		kind, counter    = s.column("kind"), s.column("countername")
		device, queue    = s.column("agentid", "gpuid"), s.column("streamid", "queueid")
		pid              = s.column("pid", "processid")
		process          = s.column("guid", "processid", "pid")
		grid             = [3]int{s.column("gridsizex", "gridsize", "grd"), s.column("gridsizey"), s.column("gridsizez")}
		block            = [3]int{s.column("workgroupsizex", "workgroupsize", "wgr"), s.column("workgroupsizey"), s.column("workgroupsizez")}
		processes        = map[string]int{}
		previous         Launch
		lastCell         string
		lastLine         int
	)
	for s.next() {
		if k := s.text(kind); k != "" && k != "KERNEL_DISPATCH" && !strings.Contains(strings.ToUpper(k), "KERNEL") {
			continue
		}
		l := Launch{Queue: s.number(queue), Grid: s.dim(grid), Block: s.dim(block)}
		var counted numbering
		l.Device, counted = s.device(device)

		var known bool
		var err error
		if l.Process, known = processes[s.text(process)]; !known {
			p := &Process{numbering: counted}
			if cell := s.text(pid); cell != "" && !strings.Contains(cell, "-") { // rocpd's converter puts a GUID under Pid.
				if n := s.number(pid); n < 1<<31 {
					p.PID = int(n)
				}
			}
			l.Process, err = f.addProcess(p)
			s.fail(err)
			processes[strings.Clone(s.text(process))] = l.Process
		}
		l.Kernel, err = f.kernel(s.row[name])
		s.fail(err)
		s.fail(l.span(s.number(start), s.number(end)))
		// A table of counters repeats each launch once a counter.
		if counter < 0 || l != previous {
			s.fail(f.add(&l))
		}
		previous, lastCell, lastLine = l, s.text(s.width-1), s.rowLine
	}
	if s.err == nil && f.Unterminated && lastLine == s.lastLine && isStump(s.keys[s.width-1], lastCell, previous) {
		return atLine(lastLine, fmt.Errorf("%s: the file ends in the middle of this value: it is cut short", s.titles[s.width-1]))
	}
	return s.err
}

// isStump says whether a row's last cell has fewer digits than the row's times call for.
func isStump(key, cell string, l Launch) bool {
	least, known := map[string]int64{"durationns": l.Duration, "completens": l.Start + l.Duration}[key]
	return known && len(cell) < len(strconv.FormatInt(least, 10))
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
	cell, counted := s.text(column), unspecified
	if s.format == RocprofV3CSV {
		counted = logicalNode
	}
	if word, number, ok := strings.Cut(cell, " "); ok && strings.EqualFold(word, "Agent") {
		cell = number
	} else if ok && strings.EqualFold(word, "GPU") {
		cell, counted = number, gpuIndex
	}
	n, err := wholeNumber(cell)
	if err != nil {
		s.fail(fmt.Errorf("%s: %w", s.titles[column], err))
	}
	return int64(n), counted
}
