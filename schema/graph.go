package schema

import (
	"crypto/sha256"
	"fmt"
)

// Graph gives the kernels that one launch of a HIP graph runs. Totals and launches treat the graph as a kernel
// with the name that Name gives.
type Graph struct {
	Sizes   int64   `col:"sizes"`       // a hash of its kernels' grids and blocks; 0 where those are not told apart
	Kernels []int64 `col:"kernel_keys"` // ascending
	Times   []int32 `col:"times"`       // how often it holds each
}

// Kind implements Record.
func (Graph) Kind() string { return "graph" }

// Name follows from the contents alone. So it is the same in every rank and run,
// and no sender can give other contents to a graph that others use.
func (g Graph) Name() string {
	var held int64
	for _, times := range g.Times {
		held += int64(times)
	}
	noun := "kernels"
	if held == 1 {
		noun = "kernel"
	}
	sum := sha256.Sum256(fmt.Append(nil, g.Sizes, g.Kernels, g.Times))
	return fmt.Sprintf("(graph %x of %d %s)", sum[:6], held, noun)
}

// Key is the key of the kernel that stands for the graph.
func (g Graph) Key() int64 { return Kernel{Name: g.Name()}.Key() }
