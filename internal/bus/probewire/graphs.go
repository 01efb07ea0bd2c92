package probewire

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gpuledger/gpuledger/schema"
)

type wireGraph struct {
	Counter wireCounter
	Sizes   int64
}

// A member is a kernel that a graph holds, by its counter.
type member struct{ Counter, Times uint32 }

const (
	memberSize = 8
	maxNodes   = 1 << 20 // of one graph
)

func (s *Session) graph(body []byte) error {
	w, tail, err := decode[wireGraph](body)
	if err != nil {
		return err
	}
	members, err := decodeAll[member](tail, maxCounters)
	if err != nil {
		return err
	}
	if s.members+len(members) > maxAllMembers {
		return fmt.Errorf("the graphs have more than %d members", maxAllMembers)
	}

	times := map[int64]int32{}
	nodes := 0
	for _, m := range members {
		if int(m.Counter) >= len(s.counters) {
			return fmt.Errorf("counter %d is unknown", m.Counter)
		}
		nodes += int(m.Times)
		if m.Times == 0 || nodes > maxNodes {
			return fmt.Errorf("it holds a kernel no times, or more than %d in all", maxNodes)
		}
		times[s.counters[m.Counter].kernel] += int32(m.Times)
	}

	graph := schema.Graph{Sizes: w.Sizes, Kernels: slices.AppendSeq([]int64{}, maps.Keys(times)), Times: []int32{}}
	slices.Sort(graph.Kernels)
	for _, kernel := range graph.Kernels {
		graph.Times = append(graph.Times, times[kernel])
	}
	if err := s.addCounter(w.Counter, graph.Name(), members); err != nil {
		return err
	}
	s.members += len(members)
	s.ready.Graphs = append(s.ready.Graphs, graph)
	s.nameBytes += 2 * len(tail)
	return nil
}

// countGraphCalls works out how often each kernel has run inside graphs.
func (s *Session) countGraphCalls() {
	if s.members == 0 {
		return
	}

	calls := make([]int64, len(s.counters))
	for _, graph := range s.counters {
		for _, m := range graph.members {
			replays := min(graph.calls, maxCount/int64(m.Times))
			calls[m.Counter] = min(calls[m.Counter]+replays*int64(m.Times), maxCount)
		}
	}
	for id := range s.counters {
		if c := &s.counters[id]; c.graphCalls != calls[id] {
			c.graphCalls = calls[id]
			s.dirty[id/schema.TotalsPerPart] = true
		}
	}
}
