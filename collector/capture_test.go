package collector_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/daemon/archive"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// roundTrip returns the unpacked capture, which must describe the same hardware with no setting.
func roundTrip(t *testing.T, config collector.Config) (root string) {
	t.Helper()
	packed, err := collector.Capture(config)
	if err == nil {
		root, err = archive.Unpack(bytes.NewReader(packed))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(root) })

	topology, agents, _ := collector.Describe(config)
	copiedTopology, copiedAgents, err := collector.Describe(collector.Config{Root: root})
	if len(agents) == 0 || !reflect.DeepEqual([]any{topology, agents}, []any{copiedTopology, copiedAgents}) {
		t.Errorf("the node has %d agents and %+v; its capture %d and %+v: %v",
			len(agents), topology, len(copiedAgents), copiedTopology, err)
	}
	return root
}

func TestACaptureOfARealMachineGivesTheSameAgents(t *testing.T) {
	for _, machine := range []string{"mi210", "mi300x-cpx", "mi308x", "phoenix", "vega"} {
		roundTrip(t, collector.Config{Root: stacktest.Unpack(t, machine)})
	}
}

func TestACaptureKeepsSlurmsOrderAndNothingOfUsers(t *testing.T) {
	h := simulate.NewHost(t.TempDir(), "gpu1", simulate.MI300X, time.Now())
	h.Start(simulate.Process{
		Job: "7", Name: "secret", User: "secret", Command: "secret", Uses: []int{0},
		Env: simulate.Env{"HSA_X": "secret"},
	})
	h.Write("dev/kmsg", "6,1,1,-;amdgpu: in process secret\n")
	h.Write("opt/slurm/gres.conf", "Include gpus.conf\n")
	h.Write("opt/slurm/gpus.conf",
		"NodeName=alias Name=gpu File=/dev/first\nNodeName=alias Name=gpu File=/dev/renderD128")
	if err := os.Symlink("/dev/dri/renderD136", filepath.Join(h.Root, "dev/first")); err != nil || h.Err != nil {
		t.Fatal(err, h.Err)
	}

	root := roundTrip(t, collector.Config{Root: h.Root, Host: "alias", GresConf: "/opt/slurm/gres.conf"})
	if topology, _, _ := collector.Describe(collector.Config{Root: root}); len(topology.GresMinors) != 2 {
		t.Errorf("Slurm's GPUs are %v", topology.GresMinors)
	}
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		isOfProcess := strings.Contains(path, "kfd/proc") || strings.Contains(path, "/proc/2")
		if isOfProcess || bytes.Contains(content, []byte("secret")) {
			t.Errorf("the capture holds %s", path)
		}
		return nil
	})
}
