package collector

import (
	"errors"
	"math"
	"time"

	"github.com/gpuledger/gpuledger/collector/internal/gate"
	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	sampleScans   = 10
	windowSamples = 12 // a message holds this many, which keeps a row's fixed cost small
)

// sampleSource reads the load of every card and process, also between jobs.
type sampleSource struct {
	*collector
	hardware *kfd.Snapshot // of the window
	window   []sample
	last     sample // the zero value after a change of run or hardware
	cards    cardReaders[kfd.Load]
	gate     gate.Gate[sample]
	links    map[cardBus]linkCounts // as last sent
	problem  error
}

type sample struct {
	uptime    time.Duration
	cards     []kfd.Load
	sensors   []sensors // for each of the cards
	nodes     map[int32]*int64
	processes map[processOnNode]processMemory
}

type processMemory struct{ vramBytes, evictedMS *int64 }

type processOnNode struct {
	schema.ProcessID
	node int32
}

func (m *sampleSource) scan(s *scan) error {
	topology := m.topology.current
	if topology == nil {
		return nil
	}
	if m.hardware == nil || m.hardware.Topology.Hash != topology.Topology.Hash || s.fresh {
		m.flush(s)
		m.hardware, m.last, m.links = topology, sample{}, map[cardBus]linkCounts{}
		m.problem = nil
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
		for _, node := range t.held {
			wanted = append(wanted, processOnNode{t.ProcessID, node})
		}
	}

	hardware := m.hardware
	taken, memoryErr := m.gate.Now(s.timeout, func() (sample, error) { return m.readMemory(hardware, wanted), nil })
	loads, cardErr := m.cards.read(hardware, s.timeout, func(i int) kfd.Load { return m.kfd.ReadLoad(hardware, i) })
	taken.uptime, taken.cards = s.uptime, loads
	taken.sensors = senseAll(taken, m.last)

	m.sendLinks(taken.sensors)
	m.window, m.last = append(m.window, taken), taken
	return errors.Join(memoryErr, cardErr)
}

func (m *sampleSource) readMemory(hardware *kfd.Snapshot, wanted []processOnNode) sample {
	taken := sample{nodes: map[int32]*int64{}, processes: map[processOnNode]processMemory{}}

	for _, node := range hardware.NodesWithNoCard() {
		if bytes := m.kfd.NodeVRAM(node); bytes != nil {
			taken.nodes[node] = bytes
		}
	}

	gpuIDs := map[int32]int32{} // by node
	for i := range hardware.Agents {
		if a := &hardware.Agents[i]; a.GPUID != nil {
			gpuIDs[a.NodeID] = int32(*a.GPUID)
		}
	}
	for _, w := range wanted {
		id := gpuIDs[w.node]
		if bytes := m.kfd.VRAM(w.PID, id); bytes != nil {
			taken.processes[w] = processMemory{vramBytes: bytes, evictedMS: m.kfd.EvictedMS(w.PID, id)}
		}
	}
	return taken
}

// flush turns the window's samples into series.
func (m *sampleSource) flush(s *scan) {
	window := m.window
	m.window = nil
	if len(window) == 0 {
		return
	}
	// After a reboot or a very long pause the window cannot be placed on this scan's clock.
	age := s.uptime - window[0].uptime
	if age < 0 || age.Milliseconds() > math.MaxInt32 {
		return
	}

	record := schema.Samples{
		TopologyHash: &m.hardware.Topology.Hash,
		Cards:        cardSeries(window, m.hardware.Topology.Cards),
		Sensors:      sensorSeries(window),
		Nodes:        nodeSeries(window),
		Processes:    processSeries(window),
	}
	for _, taken := range window {
		record.AgoMS = append(record.AgoMS, int32((s.uptime - taken.uptime).Milliseconds()))
	}
	emit(m.collector, schema.Detail, record)
}

func cardSeries(window []sample, cards []schema.Card) (all []schema.CardSeries) {
	for i, card := range cards {
		all = append(all, schema.CardSeries{
			Domain:      card.Domain,
			LocationID:  card.LocationID,
			BusyPercent: series[int16](window, 1, func(t sample) *int64 { return t.cards[i].BusyPercent }),
			VRAMBytes:   series[int64](window, 1, func(t sample) *int64 { return t.cards[i].VRAMBytes }),
			PowerWatts:  series[int16](window, 1e6, func(t sample) *int64 { return t.cards[i].Microwatts }),
		})
	}
	return all
}

func nodeSeries(window []sample) (all []schema.NodeSeries) {
	seen := map[int32]bool{}
	for _, taken := range window {
		for node := range taken.nodes {
			if seen[node] {
				continue
			}
			seen[node] = true
			all = append(all, schema.NodeSeries{
				NodeID:    node,
				VRAMBytes: series[int64](window, 1, func(t sample) *int64 { return t.nodes[node] }),
			})
		}
	}
	return all
}

func processSeries(window []sample) (all []schema.ProcessSeries) {
	seen := map[processOnNode]bool{}
	for _, taken := range window {
		for key := range taken.processes {
			if seen[key] {
				continue
			}
			seen[key] = true
			all = append(all, schema.ProcessSeries{
				PID:        key.PID,
				StartTicks: key.StartTicks,
				NodeID:     key.node,
				VRAMBytes:  series[int64](window, 1, func(t sample) *int64 { return t.processes[key].vramBytes }),
				EvictedMS:  series[int64](window, 1, func(t sample) *int64 { return t.processes[key].evictedMS }),
			})
		}
	}
	return all
}

// series picks one figure from each sample, in the given unit, with -1 where it is unknown.
func series[T int16 | int32 | int64, S any](window []S, unit int64, figure func(S) *int64) []T {
	values := make([]T, len(window))
	for i, taken := range window {
		values[i] = -1
		value := figure(taken)
		if value == nil || *value < 0 {
			continue
		}
		rounded := (*value + unit/2) / unit
		if int64(T(rounded)) == rounded { // one that does not fit stays unknown
			values[i] = T(rounded)
		}
	}
	return values
}
