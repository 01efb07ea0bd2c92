package schema

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Topology says which hardware a host has from this reading on. Its agents travel
// as records of their own, because together they can outgrow a message.
type Topology struct {
	Hash          string     `col:"topology_hash"` // set by Seal
	AgentCount    int32      `col:"agent_count"`   // 0 when the driver is gone
	DriverVersion *string    `col:"driver_version"`
	KernelRelease *string    `col:"kernel_release"`
	Cards         []Card     `col:"cards"`
	NUMANodes     []NUMANode `col:"numa_nodes"`
	// GresMinors is the render minor of each GPU that gres.conf lists for the host, or -1 where it has none.
	// It is nil if gres.conf lists no files, and empty if Slurm's order cannot be told.
	GresMinors []int32 `col:"gres_minors"`

	// These are left out of the hash when nil, so that an upgrade alone makes no new topology.
	GresAutoDetect *string `col:"gres_autodetect" json:",omitempty"` // the host's AutoDetect, in lower case
	GresSharing    *string `col:"gres_sharing" json:",omitempty"`    // shard or mps, if gres.conf offers either
}

// Kind implements Record.
func (Topology) Kind() string { return "topology" }

// Seal names the topology and its agents by a hash of their content.
func (t *Topology) Seal(agents []Agent) {
	t.Hash = ""
	t.AgentCount = int32(len(agents))

	content := sha256.New()
	encoder := json.NewEncoder(content)
	_ = encoder.Encode(t) // neither these types nor a hash can fail
	for _, agent := range agents {
		agent.TopologyHash = ""
		agent.MaxEngineClkCCompute = nil // the driver reads this from the first CPU's governor, which moves it
		_ = encoder.Encode(agent)
	}

	t.Hash = hex.EncodeToString(content.Sum(nil)[:16])
	for i := range agents {
		agents[i].TopologyHash = t.Hash
	}
}

// Card is an AMD GPU on the PCI bus, whether or not KFD lists it.
type Card struct {
	Domain           uint32  `col:"domain"`
	LocationID       uint32  `col:"location_id"` // bus × 256 + device × 8
	DeviceID         *uint32 `col:"device_id"`
	Driver           *string `col:"driver"` // the kernel driver bound to it
	ProductName      *string `col:"product_name"`
	ComputePartition *string `col:"compute_partition"` // SPX to CPX
	MemoryPartition  *string `col:"memory_partition"`  // NPS1 to NPS8
	NUMANode         *int32  `col:"numa_node"`
	VBIOSVersion     *string `col:"vbios_version"`
}

// NUMANode lists the CPUs of one NUMA node.
type NUMANode struct {
	Node int32  `col:"node"`
	CPUs string `col:"cpus"` // as the kernel prints it: 0-63,128-191
}
