package collector

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/gpuledger/gpuledger/collector/internal/gate"
	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	sampleScans   = 10
	windowSamples = 12 // a message holds this many, which keeps a row's fixed cost small
)

func newSampleSource(c *collector) source {
	return &sampleSource{collector: c, cardGates: map[string]*gate.Gate[kfd.Load]{}}
}

// sampleSource reads the load of every card and process, also between jobs.
type sampleSource struct {
	*collector
	hardware *kfd.Snapshot // of the window
	window   []sample
	// A card that hangs, as in a reset, has a gate of its own and leaves the others readable.
	cardGates map[string]*gate.Gate[kfd.Load]
	gate      gate.Gate[sample]
	errors    map[string]schema.ErrorCounts // as last sent, by card
	problem   error
}

type sample struct {
	uptime    time.Duration
	cards     []kfd.Load
	nodes     map[int32]*int64
	processes map[processOnNode][2]*int64 // VRAM and evicted time
}

type processOnNode struct {
	schema.ProcessID
	node int32
}

func (m *sampleSource) scan(s *scan) error {
	topology := m.topology.current
	if topology == nil {
		return nil
	}
	if s.fresh {
		m.errors = map[string]schema.ErrorCounts{}
	}
	if m.hardware == nil || m.hardware.Topology.Hash != topology.Topology.Hash || s.fresh {
		m.flush(s)
		m.hardware, m.problem = topology, nil
	}
	if s.every(sampleScans) && len(topology.Agents) > 0 {
		m.problem = m.take(s)
	}
	if len(m.window) == windowSamples || s.last {
		m.flush(s)
	}
	return m.problem
}

func (m *sampleSource) take(s *scan) error {
	var wanted []processOnNode
	for _, t := range m.processes.live {
		for _, node := range t.Used {
			wanted = append(wanted, processOnNode{t.ProcessID, node})
		}
	}
	hardware := m.hardware
	taken, problem := m.gate.Now(s.patience, func() (sample, error) { return m.readMemory(hardware, wanted), nil })
	loads, err := m.readCards(s.patience)
	taken.uptime, taken.cards = s.uptime, loads
	for i, dir := range hardware.CardDirs {
		if card, load := hardware.Topology.Cards[i], loads[i]; load.Correctable != nil {
			counts := schema.ErrorCounts{Domain: card.Domain, LocationID: card.LocationID, Correctable: *load.Correctable, Uncorrectable: *load.Uncorrectable}
			if sent, known := m.errors[dir]; !known || sent != counts {
				m.errors[dir] = counts
				emit(m.collector, schema.Facts, counts)
			}
		}
	}
	m.window = append(m.window, taken)
	return errors.Join(problem, err)
}

// readCards reads all cards at once. A hive resets as one, and their waits must not add up.
func (m *sampleSource) readCards(patience time.Duration) ([]kfd.Load, error) {
	dirs := m.hardware.CardDirs
	loads, problems := make([]kfd.Load, len(dirs)), make([]error, len(dirs))
	var readers sync.WaitGroup
	for i, dir := range dirs {
		cardGate := cmp.Or(m.cardGates[dir], new(gate.Gate[kfd.Load]))
		m.cardGates[dir] = cardGate
		readers.Go(func() {
			var err error
			if loads[i], err = cardGate.Now(patience, func() (kfd.Load, error) { return kfd.ReadLoad(dir), nil }); err != nil {
				problems[i] = fmt.Errorf("%s: %w", dir, err)
			}
		})
	}
	readers.Wait()
	return loads, errors.Join(problems...)
}

func (m *sampleSource) readMemory(hardware *kfd.Snapshot, wanted []processOnNode) sample {
	taken := sample{nodes: map[int32]*int64{}, processes: map[processOnNode][2]*int64{}}
	ids := map[int32]int32{}
	for _, node := range hardware.NodesWhere(func(a *schema.Agent) bool {
		if a.GPUID != nil {
			ids[a.NodeID] = int32(*a.GPUID)
		}
		return true
	}) {
		bytes := m.kfd.NodeVRAM(node)
		if bytes == nil && len(taken.nodes) == 0 {
			break // this driver tells it of no node
		} else if bytes != nil {
			taken.nodes[node] = bytes
		}
	}
	for _, w := range wanted {
		if bytes := m.kfd.VRAM(w.PID, ids[w.node]); bytes != nil {
			taken.processes[w] = [2]*int64{bytes, m.kfd.EvictedMS(w.PID, ids[w.node])}
		}
	}
	return taken
}

// flush turns the window's samples into series.
func (m *sampleSource) flush(s *scan) {
	window := m.window
	m.window = nil
	// After a reboot or a very long pause the window cannot be placed on this scan's clock.
	if len(window) == 0 || s.uptime < window[0].uptime || (s.uptime-window[0].uptime).Milliseconds() > math.MaxInt32 {
		return
	}
	record := schema.Samples{TopologyHash: &m.hardware.Topology.Hash}
	for i, card := range m.hardware.Topology.Cards {
		record.Cards = append(record.Cards, schema.CardSeries{
			Domain: card.Domain, LocationID: card.LocationID,
			BusyPercent: series[int16](window, 1, func(t sample) *int64 { return t.cards[i].BusyPercent }),
			VRAMBytes:   series[int64](window, 1, func(t sample) *int64 { return t.cards[i].VRAMBytes }),
			PowerWatts:  series[int16](window, 1e6, func(t sample) *int64 { return t.cards[i].Microwatts }),
		})
	}
	done := map[processOnNode]bool{}
	for _, taken := range window {
		record.AgoMS = append(record.AgoMS, int32((s.uptime - taken.uptime).Milliseconds()))
		for node := range taken.nodes {
			if key := (processOnNode{node: node}); !done[key] {
				done[key] = true
				record.Nodes = append(record.Nodes, schema.NodeSeries{NodeID: node, VRAMBytes: series[int64](window, 1, func(t sample) *int64 { return t.nodes[node] })})
			}
		}
		for key := range taken.processes {
			if !done[key] {
				done[key] = true
				record.Processes = append(record.Processes, schema.ProcessSeries{
					PID: key.PID, StartTicks: key.StartTicks, NodeID: key.node,
					VRAMBytes: series[int64](window, 1, func(t sample) *int64 { return t.processes[key][0] }),
					EvictedMS: series[int64](window, 1, func(t sample) *int64 { return t.processes[key][1] }),
				})
			}
		}
	}
	emit(m.collector, schema.Detail, record)
}

// series picks one figure from each sample, in the given unit, with -1 where it is unknown.
func series[T int16 | int64](window []sample, unit int64, figure func(sample) *int64) []T {
	values := make([]T, len(window))
	for i, taken := range window {
		values[i] = -1
		if value := figure(taken); value != nil && *value >= 0 {
			if scaled := (*value + unit/2) / unit; int64(T(scaled)) == scaled {
				values[i] = T(scaled)
			}
		}
	}
	return values
}
