package kfd

import (
	"path/filepath"
	"slices"

	"github.com/gpuledger/gpuledger/collector/internal/gpumetrics"
	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
	"github.com/gpuledger/gpuledger/internal/text/optional"
	"github.com/gpuledger/gpuledger/schema"
)

// Load is a card's figures at one instant.
type Load struct {
	BusyPercent, VRAMBytes, Microwatts *int64
	Metrics                            *gpumetrics.Reading // nil if the card has no gpu_metrics that can be read
}

// On some kernels, asking a sleeping card for its figures wakes it.
func isAsleep(dir string) bool {
	state := sysfile.Text(dir + "/power/runtime_status")
	return state != nil && *state == "suspended"
}

// ReadLoad reads one of the snapshot's cards. Each of the older files is a further request to its firmware,
// so they are read only for what gpu_metrics does not tell.
func (root FS) ReadLoad(s *Snapshot, card int) (load Load) {
	dir := s.CardDirs[card]
	load.VRAMBytes = sysfile.Number(dir + "/mem_info_vram_used")
	if isAsleep(dir) {
		load.BusyPercent = new(int64)
		return load
	}

	file, _ := sysfile.Read(dir + "/gpu_metrics")
	m := gpumetrics.Parse([]byte(file))
	if m != nil {
		m.PartitionBusy = root.partitionBusy(m.PartitionBusy, s.Partitions(card))
		load.Metrics = m
	}

	if m != nil && m.BusyPercent != gpumetrics.Unknown {
		load.BusyPercent = &m.BusyPercent
	} else {
		load.BusyPercent = sysfile.Number(dir + "/gpu_busy_percent")
	}
	if m != nil && m.Watts != gpumetrics.Unknown {
		load.Microwatts = new(m.Watts * 1e6)
	} else {
		load.Microwatts = microwatts(dir)
	}
	return load
}

func microwatts(dir string) *int64 {
	monitors, _ := sysfile.Names(dir + "/hwmon")
	if len(monitors) == 0 {
		return nil
	}
	monitor := filepath.Join(dir, "hwmon", monitors[0])
	if average := sysfile.Number(monitor + "/power1_average"); average != nil {
		return average
	}
	return sysfile.Number(monitor + "/power1_input") // MI300 has only this one
}

// partitionBusy has a figure for each of a divided card's partitions that KFD lists, or is nil. It takes them from
// the card's own list, or else from each partition's file.
func (root FS) partitionBusy(ofCard []int64, partitions []*schema.Agent) (percents []int64) {
	if len(partitions) < 2 {
		return nil
	}
	for _, agent := range partitions {
		percent := int64(gpumetrics.Unknown)
		if number := int(*agent.LocationID & 7); number < len(ofCard) {
			percent = ofCard[number]
		}
		if percent == gpumetrics.Unknown {
			file, _ := sysfile.Read(
				root.path("sys/class/drm/renderD%d/device/xcp/xcp_metrics", optional.OrZero(agent.DRMRenderMinor)))
			percent = gpumetrics.PartitionBusy([]byte(file))
		}
		if percent == gpumetrics.Unknown {
			return nil
		}
		percents = append(percents, percent)
	}
	return percents
}

// Partitions returns the GPU nodes of one of the snapshot's cards, in KFD's order.
func (s *Snapshot) Partitions(card int) (agents []*schema.Agent) {
	place := s.Topology.Cards[card]
	for i := range s.Agents {
		if a := &s.Agents[i]; isSet(a.SIMDCount) && isOn(place, a) {
			agents = append(agents, a)
		}
	}
	return agents
}

func isOn(card schema.Card, a *schema.Agent) bool {
	return a.LocationID != nil && *a.LocationID&^7 == card.LocationID && optional.OrZero(a.Domain) == card.Domain
}

// NodesWithNoCard returns the GPU nodes whose card has no directory, and so tells nothing of its memory.
func (s *Snapshot) NodesWithNoCard() []int32 {
	return s.NodesWhere(func(a *schema.Agent) bool {
		return !slices.ContainsFunc(s.Topology.Cards, func(card schema.Card) bool { return isOn(card, a) })
	})
}

// NodeVRAM returns the bytes in use on a node's whole card. Only AMD's own build of the driver has this figure.
func (root FS) NodeVRAM(node int32) *int64 {
	return sysfile.Number(root.path(topologyDir+"/nodes/%d/mem_banks/0/used_memory", node))
}
