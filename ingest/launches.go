package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/schema"
)

// Totals travel in two lanes, whose sequences say nothing of each other, so the one that has counted more wins.
func adaptTotals(totals schema.KernelTotals, r row) error {
	var progress int64
	for _, total := range totals.Totals {
		progress += total.Calls + total.Timed
	}
	r["progress"] = progress
	return nil
}

func adaptKernel(kernel schema.Kernel, r row) error {
	r["kernel_key"] = kernel.Key()

	// Profilers name a kernel by its descriptor's symbol, which ends in .kd.
	name := strings.TrimSuffix(kernel.Name, " [clone .kd]")
	r["demangled"] = strings.TrimSuffix(name, ".kd")
	return nil
}

func adaptGraph(graph schema.Graph, r row) error {
	if len(graph.Kernels) != len(graph.Times) {
		return fmt.Errorf("a graph of %d kernels has %d counts", len(graph.Kernels), len(graph.Times))
	}
	r["graph_key"] = graph.Key()
	return nil
}

// demangle finishes the rows of adaptKernel.
func (in *ingester) demangle(m *message) {
	for _, r := range m.rows {
		name, err := in.demangler.Name(m.from.Origin(), r["demangled"].(string))
		r["demangled"] = schema.Text(name)
		if in.metrics.count("demangle", err) != nil {
			in.demangleLog.Do(func() {
				in.Logger.Warn("a kernel's name is kept mangled", "host", m.from.Host, "error", err)
			})
		}
	}
}

func adaptLaunches(launches schema.Launches, r row) error {
	for _, shape := range launches.Shape {
		if shape < 0 || int(shape) >= len(launches.Shapes) {
			return errors.New("a launch names a shape that is not there")
		}
	}
	r["launches"] = len(launches.Shape)
	r["shape"] = pack(launches.Shape, 2)

	timeColumns := map[string][]int64{
		"start_ns":      launches.StartNS,
		"duration_ns":   launches.DurationNS,
		"queued_ns":     launches.QueuedNS,
		"submit_ns":     launches.SubmitNS,
		"correction_ns": launches.CorrectionNS,
	}
	for name, times := range timeColumns {
		if times != nil && len(times) != len(launches.Shape) {
			return fmt.Errorf("%d launches have %d values of %s", len(launches.Shape), len(times), name)
		}
		width := 4
		if slices.ContainsFunc(times, func(ns int64) bool { return ns>>32 != 0 }) {
			width = 8
		}
		r[name] = pack(times, width)
	}
	return nil
}

// pack writes the first byte of every number, then every second byte, and so on. rules.packed_time reads it.
func pack[T int16 | int64](numbers []T, width int) []byte {
	if numbers == nil {
		return nil
	}
	packed := make([]byte, width*len(numbers))
	for place := range width {
		plane := packed[place*len(numbers):][:len(numbers)]
		shift := uint(8*place) & 63 // the mask spares the loop a check of the shift's range
		for i, n := range numbers {
			plane[i] = byte(n >> shift)
		}
	}
	return packed
}
