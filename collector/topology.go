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
	reread := known == nil || s.every(rereadTopologyScans) || known.Problem != nil && s.every(retryTopologyScans)
	read, err := t.gate.Do(5*s.patience, func() (*kfd.Snapshot, error) {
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
	if snapshot.Topology.GresMinors, err = t.gresMinors(); err != nil {
		// An empty list maps no index, where nil would mean the default order.
		snapshot.Topology.GresMinors, snapshot.Problem = []int32{}, errors.Join(snapshot.Problem, err)
	}
	snapshot.Topology.Seal(snapshot.Agents)
	if known != nil && known.Topology.Hash == snapshot.Topology.Hash {
		snapshot.Agents = known.Agents // each process holds on to the reading that it was first seen under
	}
	return snapshot, nil
}

// gresMinors gives the render node behind each of Slurm's GPU indexes.
func (t *topologySource) gresMinors() (minors []int32, err error) {
	paths := []string{"/etc/slurm/gres.conf", "/run/slurm/conf/gres.conf", "/etc/slurm-llnl/gres.conf"}
	if t.GresConf != "" {
		paths = []string{t.GresConf}
	}
	var gpus [][]string
	for _, path := range paths {
		if gpus, err = slurm.GresFiles(t.Root, path, t.Host); !errors.Is(err, fs.ErrNotExist) || t.GresConf != "" {
			break
		}
		err = nil
	}
	for _, files := range gpus {
		minor := int32(-1)
		for _, file := range files {
			if target, err := os.Readlink(filepath.Join(t.Root, file)); err == nil {
				file = target // as under /dev/dri/by-path
			}
			if ofCard, found := t.kfd.RenderMinor("class/drm/" + filepath.Base(file) + "/device"); found {
				minor = int32(ofCard)
			}
			_, _ = fmt.Sscanf(filepath.Base(file), "renderD%d", &minor) // leaves it alone for any other name
		}
		minors = append(minors, minor)
	}
	return minors, err
}
