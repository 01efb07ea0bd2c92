package collector

import (
	"errors"

	"github.com/gpuledger/gpuledger/collector/internal/gate"
	"github.com/gpuledger/gpuledger/collector/internal/kfd"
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

	snapshot.Problem = errors.Join(snapshot.Problem, t.addGres(snapshot))
	snapshot.Topology.Seal(snapshot.Agents)
	if known != nil && known.Topology.Hash == snapshot.Topology.Hash {
		snapshot.Agents = known.Agents // each process holds on to the reading that it was first seen under
	}
	return snapshot, nil
}
