package probewire

import (
	"fmt"

	"github.com/gpuledger/gpuledger/schema"
)

type wireEngine struct{ Engine, Device, Executions int64 }

type engineOnDevice struct{ engine, device int64 }

type engineCount struct {
	executions int64
	taken      int64 // the executions as they were last taken
}

func (s *Session) engine(body []byte) error {
	w, _, err := decode[wireEngine](body)
	if err != nil {
		return err
	}
	key := engineOnDevice{w.Engine, w.Device}
	count := s.engines[key]
	switch {
	case w.Device < 0 || w.Device > noDevice || w.Executions < 0 || w.Executions > maxCount:
		return fmt.Errorf("%d executions on device %d are impossible", w.Executions, w.Device)
	case !s.engineIDs[w.Engine] && len(s.engineIDs) >= maxEngines:
		return fmt.Errorf("there are more than %d engines", maxEngines)
	}
	s.engineIDs[w.Engine] = true
	count.executions = w.Executions
	s.engines[key] = count
	return nil
}

// Devices that match no node share one record.
func (s *Session) takeEngines() (uses []schema.EngineUse) {
	sums := map[schema.EngineUse]engineCount{}
	for key, count := range s.engines {
		use := schema.EngineUse{
			ProcessID: s.Process,
			Session:   s.status.Session,
			EngineID:  key.engine,
			NodeID:    s.nodeOrNone(uint32(key.device)),
		}
		sum := sums[use]
		sum.executions += count.executions
		sum.taken += count.taken
		sums[use] = sum

		count.taken = count.executions
		s.engines[key] = count
	}
	for use, sum := range sums {
		if sum.executions != sum.taken {
			use.Executions = sum.executions
			uses = append(uses, use)
		}
	}
	return uses
}
