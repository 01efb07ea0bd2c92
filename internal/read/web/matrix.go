package web

import (
	"slices"

	"github.com/gpuledger/gpuledger/internal/read/report"
)

const (
	maxProcesses = 128 // rows of a matrix
	roomyColumns = 8   // up to so many, a cell has room for words and every GPU of the host is drawn
)

// A matrix is the chain of each of a job's processes on one host, for each GPU there.
type matrix struct {
	Columns   []column
	Rows      [][]cell
	Processes int // of which Rows may be only the first
	Omitted   int // GPUs that the job was not granted and did not see
	Dense     bool
	HasMarks  bool
}

type column struct {
	NodeID  int
	Granted *bool
	GPU     *report.GPU // if it is one of the job's
	Marks   []gpuMark
}

type cell struct {
	ProcessKey, Step, State, HiddenBy string
	PID, Rank, HIPIndex               *int
	NodeID, Processes                 int
	Granted                           *bool
	Wasted                            bool // the process could open the GPU but not see it, and no other used it
	IsMarked                          bool // the process used the GPU, and that has a mark
}

// newMatrix takes cells in order of process, and returns nil if there are none.
func newMatrix(cells []cell, host jobHost, gpus []report.GPU) *matrix {
	if len(cells) == 0 {
		return nil
	}
	m := &matrix{Processes: cells[0].Processes}
	m.chooseColumns(cells, host, gpus)
	if len(m.Columns) == 0 {
		return nil
	}
	m.fillRows(cells)
	return m
}

// chooseColumns takes every GPU where there is room, and otherwise those that are the job's or that it saw.
func (m *matrix) chooseColumns(cells []cell, host jobHost, gpus []report.GPU) {
	columns := map[int]*column{}
	seen := map[int]bool{}
	for _, c := range cells {
		columns[c.NodeID] = &column{NodeID: c.NodeID, Granted: c.Granted}
		if c.HIPIndex != nil {
			seen[c.NodeID] = true
		}
	}
	for i, gpu := range gpus {
		if c := columns[gpu.NodeID]; c != nil && gpu.Host == host.Host {
			c.GPU = &gpus[i]
		}
	}
	for _, mark := range host.Marks {
		if c := columns[mark.NodeID]; c != nil {
			c.Marks, m.HasMarks = append(c.Marks, mark), true
		}
	}

	for node, c := range columns {
		if c.GPU != nil || seen[node] || len(columns) <= roomyColumns {
			m.Columns = append(m.Columns, *c)
		}
	}
	slices.SortFunc(m.Columns, func(a, b column) int { return a.NodeID - b.NodeID })
	m.Omitted = len(columns) - len(m.Columns)
	m.Dense = len(m.Columns) > roomyColumns
}

func (m *matrix) fillRows(cells []cell) {
	for i, c := range cells {
		if i == 0 || c.ProcessKey != cells[i-1].ProcessKey {
			// A process from before a repartition has no cell for the nodes that came after.
			blank := cell{PID: c.PID, Rank: c.Rank, Step: c.Step, State: "absent"}
			m.Rows = append(m.Rows, slices.Repeat([]cell{blank}, len(m.Columns)))
		}
		if n := slices.IndexFunc(m.Columns, func(col column) bool { return col.NodeID == c.NodeID }); n >= 0 {
			c.Wasted = (c.State == "hip" || c.State == "rocr") && m.Columns[n].State() == "idle"
			c.IsMarked = c.State == "used" && m.Columns[n].Marks != nil
			m.Rows[len(m.Rows)-1][n] = c
		}
	}
}

// Has tells whether the legend needs a state.
func (m *matrix) Has(state string) bool {
	for _, row := range m.Rows {
		if slices.ContainsFunc(row, func(c cell) bool { return c.State == state }) {
			return true
		}
	}
	return slices.ContainsFunc(m.Columns, func(c column) bool { return c.State() == state })
}

// State says what became of the GPU in the job as a whole.
func (c column) State() string {
	useIsKnown := c.GPU != nil && c.GPU.Used != nil
	used := useIsKnown && *c.GPU.Used
	granted := c.Granted != nil && *c.Granted
	switch {
	case used && c.Granted != nil && !granted:
		return "outside"
	case used:
		return "used"
	case granted && useIsKnown:
		return "idle"
	case granted:
		return "unknown"
	}
	return ""
}

// A chainLink is one step of a folded chain, with how many GPUs were lost at it.
type chainLink struct {
	*report.Link
	Name string
	Lost int
}

// Which names the link's nodes, to follow their number.
func (l chainLink) Which() string {
	noun := "GPUs"
	if l.Each == 1 {
		noun = "GPU"
	}
	switch {
	case l.Each == 0:
		return noun
	case l.Each < len(l.Nodes):
		return noun + " of " + l.NodeList
	}
	return noun + ": " + l.NodeList
}

var linkNames = []string{"Granted", "Allowed by the cgroup", "After ROCR_VISIBLE_DEVICES", "Listed by HIP", "Used"}

func chainLinks(c report.Chain) (links []chainLink) {
	var before *report.Link
	for i, link := range []*report.Link{c.Links.Granted, c.Links.Accessible, c.Links.ROCR, c.Links.HIP, c.Links.Used} {
		step := chainLink{Link: link, Name: linkNames[i]}
		if link != nil && before != nil {
			step.Lost = max(before.Each-link.Each, 0)
		}
		links = append(links, step)
		before = link
	}
	return links
}
