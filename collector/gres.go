package collector

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/collector/internal/slurm"
	"github.com/gpuledger/gpuledger/schema"
)

var gresPlaces = []string{"/etc/slurm/gres.conf", "/run/slurm/conf/gres.conf", "/etc/slurm-llnl/gres.conf"}

// addGres adds to a topology what gres.conf says of the host.
func (t *topologySource) addGres(snapshot *kfd.Snapshot) error {
	if len(snapshot.Agents) == 0 {
		return nil // a host with no driver has no GPUs to number
	}

	topology := &snapshot.Topology
	gres, path, err := t.readGres()
	if gres.AutoDetect != "" {
		topology.GresAutoDetect = &gres.AutoDetect
	}
	if gres.Sharing != "" {
		topology.GresSharing = &gres.Sharing
	}

	if err == nil {
		topology.GresMinors, err = t.gresMinors(gres, path, snapshot)
	}
	if err != nil {
		topology.GresMinors = []int32{} // an empty list maps no index, where nil would mean the default order
	}
	return err
}

// readGres finds gres.conf. Only one that the settings name must exist.
func (t *topologySource) readGres() (gres slurm.Gres, path string, err error) {
	if t.GresConf != "" {
		gres, err = slurm.ReadGres(t.Root, t.GresConf, t.Host)
		return gres, t.GresConf, err
	}
	for _, path := range gresPlaces {
		gres, err = slurm.ReadGres(t.Root, path, t.Host)
		if !errors.Is(err, fs.ErrNotExist) {
			return gres, path, err
		}
	}
	return slurm.Gres{}, "", nil
}

// gresMinors gives the render node of each GPU that gres.conf lists. In a plain list, a file that is no GPU keeps its
// place and leaves the others theirs. Under rsmi, its place in PCI order is unknown, and so are those of the others.
func (t *topologySource) gresMinors(gres slurm.Gres, path string, snapshot *kfd.Snapshot) ([]int32, error) {
	var minors []int32
	var strangers []string
	for _, files := range gres.GPUs {
		minor := t.renderMinor(files)
		minors = append(minors, minor)

		hasMinor := func(a *schema.Agent) bool { return a.DRMRenderMinor != nil && int32(*a.DRMRenderMinor) == minor }
		if len(snapshot.NodesWhere(hasMinor)) == 0 {
			strangers = append(strangers, files[0])
		}
	}

	losesOrder := len(strangers) == len(minors) || gres.AutoDetect == slurm.RSMI
	if len(strangers) > 0 && losesOrder {
		return nil, fmt.Errorf("%s: %.80q is no GPU that KFD lists, so Slurm's GPU numbers are unknown",
			path, strangers[0])
	}
	return minors, nil
}

// renderMinor returns -1 if none of a GPU's device files leads to a render node.
func (t *topologySource) renderMinor(files []string) int32 {
	minor := int32(-1)
	for _, file := range files {
		if target, err := os.Readlink(filepath.Join(t.Root, file)); err == nil {
			file = target // as under /dev/dri/by-path
		}
		name := filepath.Base(file)
		if ofCard, found := t.kfd.RenderMinor("class/drm/" + name + "/device"); found {
			minor = int32(ofCard)
		}
		_, _ = fmt.Sscanf(name, "renderD%d", &minor) // leaves it alone for any other name
	}
	return minor
}
