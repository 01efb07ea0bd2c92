package kube

import (
	"os"
	"path"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
	"github.com/gpuledger/gpuledger/internal/text/amdname"
)

// A cdiSpec is a file in which a DRA driver tells the container runtime what a claim's devices are. JSON is YAML too.
type cdiSpec struct {
	Kind    string
	Devices []struct {
		Name  string
		Edits struct {
			Nodes []struct{ Path string } `yaml:"deviceNodes"`
		} `yaml:"containerEdits"`
	}
}

// RenderNodes gives the minors of the render nodes behind each of AMD's CDI names, such as k8s.gpu.amd.com/gpu=NAME.
// A file goes when its claim is released, so one that cannot be read is skipped.
func RenderNodes(root string) map[string][]uint32 {
	minors := map[string][]uint32{}
	for _, dir := range []string{"etc/cdi", "run/cdi", "var/run/cdi"} {
		for _, file := range sysfile.Glob(root, dir+"/*"+amdname.DRADriver+"*") {
			var spec cdiSpec
			if text, err := os.ReadFile(file); err == nil && yaml.Unmarshal(text, &spec) == nil {
				spec.addTo(minors)
			}
		}
	}
	return minors
}

func (spec cdiSpec) addTo(minors map[string][]uint32) {
	for _, device := range spec.Devices {
		var own []uint32
		for _, node := range device.Edits.Nodes {
			digits, isRenderNode := strings.CutPrefix(path.Base(node.Path), "renderD")
			if minor, err := strconv.ParseUint(digits, 10, 32); isRenderNode && err == nil {
				own = append(own, uint32(minor))
			}
		}
		minors[spec.Kind+"="+device.Name] = own
	}
}
