package check

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/probetest"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
	"github.com/gpuledger/gpuledger/schema"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func gpusOf(root string) (schema.Topology, []schema.Agent) {
	return new(Report).driver(Node{Config: collector.Config{Root: root}})
}

// install puts a script first on the path.
func install(t *testing.T, program, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func expect(t *testing.T, test func(*Report), want result, words string) {
	t.Helper()
	var r Report
	test(&r)
	if len(r.lines) != 1 || r.lines[0].Result != want || !strings.Contains(r.lines[0].Found, words) {
		t.Errorf("got %+v, want %s and %q", r.lines, want, words)
	}
}

// The real rocminfo and runtime read a real machine's topology through a mock of the driver.
func TestRealRocminfoAgrees(t *testing.T) {
	rocminfo := testenv.Program(t, "rocminfo")
	mock, rocm := probetest.MockDriver(t)

	t.Setenv("ROCR_VISIBLE_DEVICES", "1") // the caller's own must not count
	root := stacktest.Unpack(t, "mi308x")
	install(t, "lsmod", "echo amdgpu") // it asks whether the driver is loaded
	install(t, "rocminfo", fmt.Sprintf("MOCK_TOPOLOGY=%s/sys/class/kfd/kfd/topology LD_PRELOAD=%s "+
		"LD_LIBRARY_PATH=%s/lib exec %s", root, mock, rocm, rocminfo))

	_, gpus := gpusOf(root)
	expect(t, func(r *Report) { r.rocminfo(t.Context(), gpus) }, passed, "32 GPUs")
	expect(t, func(r *Report) { r.rocminfo(t.Context(), gpus[:2]) }, failed, "and we have 2")
	slices.Reverse(gpus)
	expect(t, func(r *Report) { r.rocminfo(t.Context(), gpus) }, failed, "its GPU 0 is")
}

// A stand-in prints amd-smi's list.
func TestAMDSMIIsComparedByCard(t *testing.T) {
	gpus := []schema.Agent{
		{LocationID: new(uint32(0xc500))}, {LocationID: new(uint32(0xc501))}, {LocationID: new(uint32(0x0a00))},
	}
	list := func(addresses ...string) (script string) {
		for i, address := range addresses {
			script += fmt.Sprintf("printf 'GPU: %d\\n    BDF: %s\\n    KFD_ID: 1\\n\\n'\n", i, address)
		}
		return script
	}
	for _, c := range []struct {
		script string
		want   result
		words  string
	}{
		{list("0000:0a:00.0", "0000:c5:00.0", "0000:c5:00.1"), passed, "3 GPUs"},
		{list("0000:0A:00.0", "0000:C5:00.0", "0000:C5:00.0"), passed, "3 GPUs"},
		{list("0000:c5:00.0", "0000:c5:00.1", "0000:0a:00.0"), failed, "its GPU 0 is 0000:c5:00.0"},
		{list("0000:0a:00.0"), failed, "it has 1 GPUs"},
		{"echo another format", warned, "no GPU was found"},
		{"echo Drivers not loaded; exit 1", warned, "Drivers not loaded"},
	} {
		install(t, "amd-smi", c.script)
		expect(t, func(r *Report) { r.amdSMI(t.Context(), gpus) }, c.want, c.words)
	}
}

func TestOurOrdersAreThoseOfTheSQL(t *testing.T) {
	s := stacktest.New(t)
	for name, gres := range map[string]string{
		"none":     "",
		"listed":   "Name=gpu File=/dev/dri/renderD[131,129,128]",
		"detected": "AutoDetect=rsmi",
		"both":     "AutoDetect=rsmi\nName=gpu File=/dev/dri/renderD[128-131]",
	} {
		h := simulate.OnCapture(stacktest.Unpack(t, "mi210"), name, time.Now())
		h.Write("etc/slurm/gres.conf", "%s", gres)
		s.Collect(h)

		topology, gpus := gpusOf(h.Root)
		var bySlurm, bySMI []string
		for _, minor := range gresOrder(topology, gpus) {
			bySlurm = append(bySlurm, fmt.Sprint("renderD", minor))
		}
		for _, gpu := range inPCIOrder(gpus) {
			bySMI = append(bySMI, fmt.Sprint(gpu.NodeID))
		}
		ofHost := " FROM gpu_nodes WHERE host = '" + name + "'"
		s.Expect("SELECT render_node"+ofHost+" AND gres_index IS NOT NULL ORDER BY gres_index", bySlurm...)
		s.Expect("SELECT node_id"+ofHost+" ORDER BY smi_index", bySMI...)
	}
}
