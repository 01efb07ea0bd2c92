// Package kfd reads what the amdgpu driver shows in sysfs. It opens no device.
package kfd

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
	"github.com/gpuledger/gpuledger/internal/text/amdname"
	"github.com/gpuledger/gpuledger/internal/text/optional"
	"github.com/gpuledger/gpuledger/schema"
)

// FS is a root directory that holds sys/ and proc/.
type FS string

func (root FS) path(format string, args ...any) string {
	return filepath.Join(string(root), fmt.Sprintf(format, args...))
}

const topologyDir = "sys/class/kfd/kfd/topology"

// errNoDriver means that there is no KFD tree.
var errNoDriver = errors.New("/sys/class/kfd not found: is the amdgpu driver loaded?")

// A Snapshot is one consistent reading of a host's hardware.
type Snapshot struct {
	Topology   schema.Topology // not yet sealed
	Agents     []schema.Agent
	CardDirs   []string // the sysfs directory of each of Topology.Cards
	Generation string
	Problem    error // why it lacks some or all nodes
}

// Generation changes whenever the topology does, and is cheap to read. It is empty with no driver.
func (root FS) Generation() string {
	// The driver's own count may stay as it is when a node is removed.
	links := sysfile.Anywhere.Links(root.path(topologyDir + "/nodes"))
	if links == 0 {
		return ""
	}
	id, _ := sysfile.Read(root.path(topologyDir + "/generation_id")) // without one, the number of nodes has to do
	return fmt.Sprint(id, links)
}

// Read returns the topology. With no driver it has no agents, but still the cards on the bus.
func (root FS) Read() (*Snapshot, error) {
	for range 3 {
		s := &Snapshot{Generation: root.Generation()}
		s.Agents, s.Problem = root.agents()
		root.addCards(s)
		s.Topology.DriverVersion = sysfile.Text(root.path("sys/module/amdgpu/version"))
		s.Topology.KernelRelease = sysfile.Text(root.path("proc/sys/kernel/osrelease"))
		nodes, _ := sysfile.Numbered(root.path("sys/devices/system/node"), "node") // a kernel without NUMA has none
		for _, node := range nodes {
			if cpus := sysfile.Text(root.path("sys/devices/system/node/node%d/cpulist", node)); cpus != nil {
				s.Topology.NUMANodes = append(s.Topology.NUMANodes, schema.NUMANode{Node: node, CPUs: *cpus})
			}
		}
		if root.Generation() == s.Generation {
			return s, nil
		}
	}
	return nil, errors.New("it changed during each of three readings: is a GPU being repartitioned?")
}

// NodesWhere returns the GPU nodes for which match holds.
func (s *Snapshot) NodesWhere(match func(*schema.Agent) bool) []int32 {
	nodes := []int32{}
	for i := range s.Agents {
		if agent := &s.Agents[i]; isSet(agent.SIMDCount) && match(agent) {
			nodes = append(nodes, agent.NodeID)
		}
	}
	return nodes
}

// Address is a GPU node's PCI address. A partition's is a function that is not on the bus.
func Address(agent *schema.Agent) string {
	if agent.LocationID == nil {
		return ""
	}
	return amdname.PCIAddress(optional.OrZero(agent.Domain), *agent.LocationID)
}

func isSet(number *uint32) bool { return optional.OrZero(number) > 0 }
