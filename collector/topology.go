package collector

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gpuledger/gpuledger/collector/internal/gate"
	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/collector/internal/slurm"
	"github.com/gpuledger/gpuledger/schema"
)

// The generation is checked at every scan. A full reading also catches what it does not
// cover, such as a card that left the bus or an edited gres.conf.
const (
	rereadTopologyScans = 900
	retryTopologyScans  = 30
)

type topologySource struct {
	*collector
	gate    gate.Gate[*kfd.Snapshot]
	current *kfd.Snapshot // nil until the first reading; never changed in place
	sent    string        // the hash that this run last sent
}

func (t *topologySource) scan(s *scan) error {
	known := t.current
	isRetryDue := known != nil && known.Problem != nil && s.every(retryTopologyScans)
	reread := known == nil || s.every(rereadTopologyScans) || isRetryDue
	read, err := t.gate.Do(5*s.timeout, func() (*kfd.Snapshot, error) {
		if !reread && t.kfd.Generation() == known.Generation {
			return known, nil
		}
		return t.read(known)
	})
	if s.fresh {
		t.sent = ""
	}
	if err != nil {
		return err // the last good reading stands
	}

	t.current = read
	if read.Topology.Hash != t.sent {
		t.sent = read.Topology.Hash
		emit(t.collector, schema.Facts, read.Agents...)
		emit(t.collector, schema.Facts, read.Topology)
	}
	return partial(read.Problem)
}

func (t *topologySource) read(known *kfd.Snapshot) (*kfd.Snapshot, error) {
	snapshot, err := t.kfd.Read()
	if err != nil {
		return nil, err
	}

	snapshot.Topology.GresMinors, err = t.gresMinors()
	if err != nil {
		// An empty list maps no index, where nil would mean the default order.
		snapshot.Topology.GresMinors = []int32{}
		snapshot.Problem = errors.Join(snapshot.Problem, err)
	}

	snapshot.Topology.Seal(snapshot.Agents)
	if known != nil && known.Topology.Hash == snapshot.Topology.Hash {
		snapshot.Agents = known.Agents // each process holds on to the reading that it was first seen under
	}
	return snapshot, nil
}

// gresMinors gives the render node behind each of Slurm's GPU indexes.
func (t *topologySource) gresMinors() (minors []int32, err error) {
	gpus, err := t.gresFiles()
	for _, files := range gpus {
		minors = append(minors, t.renderMinor(files))
	}
	return minors, err
}

// gresFiles returns the device files of each GPU. Only a gres.conf that the settings name must exist.
func (t *topologySource) gresFiles() ([][]string, error) {
	if t.GresConf != "" {
		return slurm.GresFiles(t.Root, t.GresConf, t.Host)
	}
	for _, path := range []string{"/etc/slurm/gres.conf", "/run/slurm/conf/gres.conf", "/etc/slurm-llnl/gres.conf"} {
		gpus, err := slurm.GresFiles(t.Root, path, t.Host)
		if !errors.Is(err, fs.ErrNotExist) {
			return gpus, err
		}
	}
	return nil, nil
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
