package probe_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/probetest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
	"github.com/gpuledger/gpuledger/schema"
)

// The real HIP runtime runs over a mock of the kernel driver, on a captured host of partitioned MI308X cards.
// The mock marks GPU work as done without running it, so nothing here checks a duration.
func TestRealHIP(t *testing.T) {
	t.Parallel()
	mock, rocm := probetest.MockDriver(t)
	dir := t.TempDir()
	must := func(stdin string, argv ...string) {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Stdin = strings.NewReader(stdin)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", argv, err, output)
		}
	}
	must("", "tar", "xzf", testenv.Shared(t, "data/machines/mi308x.tar.gz"), "--wildcards", "*sys/class/kfd*")
	must("kernel void empty(void) {}", testenv.Program(t, "clang-19"),
		"-xcl", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib", "-o", "empty.co", "-")
	program := probetest.Compile(t, "real_hip", rocm+"/lib/libamdhip64.so.6", "-Wl,--allow-shlib-undefined")
	topology := filepath.Join(dir, "sys/class/kfd/kfd/topology")

	run := func(env ...string) (*listener, []string) {
		l := newListener(t, true)
		l.agents = readAgents(t, topology)
		env = append(env, "MOCK_TOPOLOGY="+topology, "LD_PRELOAD="+mock, "LD_LIBRARY_PATH="+rocm+"/lib", "TMPDIR="+dir)
		printed := l.start().run(env, program, filepath.Join(dir, "empty.co"))
		l.stop()
		return l, strings.Fields(printed)
	}

	l, nodes := run("ROCR_VISIBLE_DEVICES=9,2,3,0", "HIP_VISIBLE_DEVICES=2,0,1")
	equal(t, "devices that the driver saw", len(nodes), 3)
	runtime := l.Runtimes[len(l.Runtimes)-1]
	equal(t, "device order", runtime.NodeIDs, nodes)
	equal(t, "the moment of the environment", runtime.Env["HSA_TEST_MOMENT"], "before")
	for i, node := range nodes {
		total := l.totals()["empty@"+node]
		equal(t, "calls", total.Calls, 3)
		equal(t, "mask", []any{*l.Masks[i].NodeID, l.Masks[i].Words}, []any{node, []int{0xf0 + i}})
		for _, one := range l.launches()["empty@"+node] {
			equal(t, "grid and stream", []any{one.Grid, *one.Stream}, []any{[]int{256, 6, 2}, *l.Masks[i].Stream})
		}
	}
	untimed := int64(0)
	for _, total := range l.totals() {
		untimed += total.Calls - total.Timed
	}
	equal(t, "lost timings", l.Sessions[0].LostTimings, untimed)
	equal(t, "replays", l.replays(), "[1×empty+empty+empty 2×empty+empty+empty+empty]")
	d := l.Devices[0]
	equal(t, "name and target", []string{*d.Name, *d.Arch}, "[mock GPU gfx942:sramecc+:xnack-]")
	equal(t, "CUs, warp and threads", []int64{*d.Multiprocessors, *d.WarpSize, *d.ThreadsPerBlock}, "[20 64 1024]")
	equal(t, "largest block and grid", [][]int64{d.MaxBlock, d.MaxGrid}, "[[1024 1024 1024] [2147483647 65536 65536]]")
	equal(t, "shared memory", []int64{*d.SharedPerBlock, *d.SharedPerMultiprocessor}, "[65536 65536]")
	equal(t, "clock and memory", []int64{*d.ClockKHz, *d.GlobalMemory}, "[1420000 51522830336]")

	l, _ = run("HIP_VISIBLE_DEVICES=99")
	if nodes := l.Runtimes[len(l.Runtimes)-1].NodeIDs; nodes == nil || len(nodes) > 0 {
		t.Errorf("a process that sees no GPU reported %#v", nodes)
	}
}

func readAgents(t *testing.T, topology string) (agents []schema.Agent) {
	for node := int32(0); ; node++ {
		text, err := os.ReadFile(fmt.Sprintf("%s/nodes/%d/properties", topology, node))
		if os.IsNotExist(err) {
			return agents
		}
		if err != nil {
			t.Fatal(err)
		}
		properties := map[string]*uint32{}
		for line := range strings.Lines(string(text)) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			number, _ := strconv.ParseUint(value, 10, 32)
			properties[name] = new(uint32(number))
		}
		if *properties["simd_count"] > 0 {
			agents = append(agents, schema.Agent{
				Type: "GPU", NodeID: node, Domain: properties["domain"], LocationID: properties["location_id"],
			})
		}
	}
}
