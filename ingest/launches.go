package ingest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/gpuledger/gpuledger/schema"
)

// Where kernel timings go.
func init() {
	register(adaptKernel, table{name: "ledger.kernel", key: []string{"kernel_key"}})
	register(adaptLaunches, table{name: "ledger.launches"})
	register(adaptTotals,
		table{name: "ledger.kernel_totals", key: []string{"process_key", "session", "part"}, order: append([]string{"progress"}, byReading...)}, marks)
}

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
	name := strings.TrimSuffix(strings.TrimSuffix(kernel.Name, " [clone .kd]"), ".kd")
	r["demangled"] = schema.Text(demangle.Filter(name, demangle.MaxLength(14)))
	return nil
}

func adaptLaunches(launches schema.Launches, r row) error {
	for _, shape := range launches.Shape {
		if shape < 0 || int(shape) >= len(launches.Shapes) {
			return errors.New("a launch names a shape that is not there")
		}
	}
	for name, times := range map[string][]int64{
		"start": launches.StartNS, "duration": launches.DurationNS, "queued": launches.QueuedNS, "submit": launches.SubmitNS,
	} {
		if times == nil {
			continue
		}
		if len(times) != len(launches.Shape) {
			return fmt.Errorf("%d launches have %d %s times", len(launches.Shape), len(times), name)
		}
		r[name+"_low"], r[name+"_high"] = split(times)
	}
	return nil
}

// split gives each time as high × 2^32 + low. high is nil if all times fit 32 bits.
func split(times []int64) (low, high []int32) {
	low = make([]int32, len(times))
	for i, time := range times {
		low[i] = int32(time)
		if rest := time - int64(low[i]); rest != 0 {
			if high == nil {
				high = make([]int32, len(times))
			}
			high[i] = int32(rest >> 32)
		}
	}
	return low, high
}
