package ingest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gpuledger/gpuledger/schema"
)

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
	r["shape"] = packShapes(launches.Shape)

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
		r[name] = packTimes(times)
	}
	return nil
}

// packShapes writes the low byte of every index, and then every high one.
func packShapes(indexes []int16) []byte {
	if indexes == nil {
		return nil
	}
	packed := make([]byte, 2*len(indexes))
	low, high := packed[:len(indexes)], packed[len(indexes):][:len(indexes)]
	for i, n := range indexes {
		low[i], high[i] = byte(n), byte(n>>8)
	}
	return packed
}

// packTimes writes the first byte of every time, then every second byte, and so on. It stops after the fourth if
// that is the last that any of them needs. rules.packed_time reads it.
func packTimes(times []int64) []byte {
	if times == nil {
		return nil
	}
	packed, anyBits := fourPlanes(times, 0)
	if anyBits>>32 != 0 {
		upper, _ := fourPlanes(times, 32)
		return append(packed, upper...)
	}
	return packed
}

// fourPlanes packs four bytes of each number, from a bit on. It also returns the bits that are set in any number.
func fourPlanes(numbers []int64, from uint) (packed []byte, anyBits int64) {
	count := len(numbers)
	packed = make([]byte, 4*count)
	a, b, c, d := packed[:count], packed[count:][:count], packed[2*count:][:count], packed[3*count:][:count]
	for i, n := range numbers {
		anyBits |= n
		n >>= from & 63 // the mask spares the loop a check of the shift's range
		a[i], b[i], c[i], d[i] = byte(n), byte(n>>8), byte(n>>16), byte(n>>24)
	}
	return packed, anyBits
}
