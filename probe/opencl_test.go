package probe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/probetest"
)

func TestOpenCLTimesAreThoseOfTheProgramsOwnEvents(t *testing.T) {
	t.Parallel()
	program, env := probetest.OpenCL(t)
	l := newListener(t, true).start()
	printed := l.run(env, program)
	l.stop()
	equal(t, "calls", l.calls(), counts{"single": 1, "each": 10, "grouped": 10, "plain": 2})

	launches := l.launches()
	equal(t, "timed on queues without profiling", len(launches["plain"]), 2)
	launches["grouped"] = launches["grouped"][9:]
	var seen strings.Builder
	for _, name := range []string{"single", "each", "grouped"} {
		for _, one := range launches[name] {
			queueTime := one.queued - one.submit
			totalTime := one.queued + one.duration
			fmt.Fprintf(&seen, "%s,%d,%d,%d,%d\n", name, queueTime, one.submit, one.duration, totalTime)
			equal(t, "grid and block", [][]int64{one.Grid, one.Block}, "[[65536 1 1] [256 1 1]]")
		}
	}
	equal(t, "queue, submit, execution and total times", seen.String(), printed)

	device := l.Devices[0]
	described := device.API == "opencl" && device.Name != nil && *device.Multiprocessors >= 1
	takenForAMD := device.NodeID != nil || device.WarpSize != nil
	if len(l.Devices) != 1 || !described || takenForAMD {
		t.Errorf("devices: %+v", l.Devices)
	}
	if runtime := l.Runtimes[0]; runtime.API != "opencl" || runtime.NodeIDs != nil {
		t.Errorf("PoCL's devices say nothing of AMD's, but: %+v", runtime)
	}
}
