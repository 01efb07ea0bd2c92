package formats

import (
	"strings"

	"github.com/go-json-experiment/json"
)

// torchGrids finds a PyTorch kernel's grid in work-items. Kineto copies it from
// the launch call, whose unit depends on the call, and some versions on
// rocprofiler-sdk write the grid as "block" and the workgroup as "grid".
type torchGrids struct {
	calls  map[uint64]uint32 // correlation id → index in shapes, until the kernel is seen
	shapes []shape
	index  map[shape]uint32

	maySwap    bool // the trace came from rocprofiler-sdk
	hugeBlock  bool // some "block" is too large for a workgroup
	hugeGrid   bool // some "grid" is
	notInItems bool // some "block" of a call that counts workgroups is no multiple of its "grid"
}

type shape struct {
	grid, block Dim
	inItems     bool
}

const (
	maxWorkgroup = 1024
	// Past these, further kernels that do not carry their own grid have none.
	maxWaitingCalls = 1 << 20
	maxShapes       = 1 << 16
)

// shape fails quietly: a launch is worth keeping without its sizes.
func (e *torchEvent) shape() (s shape, ok bool) {
	if e.Args.Grid == nil {
		return shape{}, false
	}
	if json.Unmarshal(e.Args.Grid, &s.grid) != nil || json.Unmarshal(e.Args.Block, &s.block) != nil {
		return shape{}, false
	}
	return s, true
}

func (g *torchGrids) noteCall(e *torchEvent) {
	s, ok := e.shape()
	id, hasID := trailingNumber(e.Args.Correlation)
	if !ok || !hasID || len(g.calls) == maxWaitingCalls {
		return
	}
	if g.calls == nil {
		g.calls = map[uint64]uint32{}
		g.index = map[shape]uint32{}
	}

	s.inItems = takesItems(e.Name)
	i, known := g.index[s]
	if !known {
		if len(g.shapes) == maxShapes {
			return
		}
		i = uint32(len(g.shapes))
		g.index[s] = i
		g.shapes = append(g.shapes, s)
	}
	g.calls[id] = i
}

// takesItems says whether a HIP call takes its grid in work-items. The others count workgroups.
func takesItems(call string) bool {
	return strings.Contains(call, "ExtModuleLaunch") || strings.Contains(call, "HccModuleLaunch")
}

// noteKernel gives a launch its sizes as the file has them.
func (g *torchGrids) noteKernel(e *torchEvent, l *Launch) {
	s, _ := e.shape()
	if id, ok := trailingNumber(e.Args.Correlation); ok {
		if i, ok := g.calls[id]; ok {
			s = g.shapes[i]
			delete(g.calls, id)
		}
	}
	l.Grid, l.Block, l.callCountsItems = s.grid, s.block, s.inItems

	g.hugeBlock = g.hugeBlock || s.block.volume() > maxWorkgroup
	g.hugeGrid = g.hugeGrid || s.grid.volume() > maxWorkgroup
	for i, size := range s.grid {
		if !s.inItems && size > 0 && s.block[i]%size != 0 {
			g.notInItems = true
		}
	}
}

// settle converts the sizes once the whole file has shown what they mean.
func (g *torchGrids) settle(l *Launch) {
	inItems := l.callCountsItems
	switch {
	case g.hugeBlock && !g.hugeGrid:
		l.Grid, l.Block = l.Block, l.Grid
		inItems = inItems || !g.notInItems
	case g.maySwap && g.hugeBlock == g.hugeGrid:
		l.Grid, l.Block = Dim{}, Dim{}
	}
	if !inItems {
		l.Grid = l.Grid.times(l.Block)
	}
}
