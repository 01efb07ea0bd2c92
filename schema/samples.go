package schema

// Samples is a few minutes of one host's readings, ending at the batch's own.
// Every series has one element for each of AgoMS, and -1 where there was no reading.
type Samples struct {
	TopologyHash *string         `col:"topology_hash"`
	AgoMS        []int32         `col:"ago_ms"` // how long before the batch's reading each was taken, oldest first
	Cards        []CardSeries    `col:"cards"`
	Nodes        []NodeSeries    `col:"nodes"`
	Processes    []ProcessSeries `col:"processes"`
	Sensors      []SensorSeries  `col:"sensors"` // one for each of Cards, in their order; nil if none has gpu_metrics
}

// Kind implements Record.
func (Samples) Kind() string { return "samples" }

// CardSeries holds the figures that amdgpu gives for a whole card only.
type CardSeries struct {
	Domain      uint32  `col:"domain"`
	LocationID  uint32  `col:"location_id"`
	BusyPercent []int16 `col:"busy_percent"`
	VRAMBytes   []int64 `col:"vram_bytes"`
	PowerWatts  []int16 `col:"power_watts"`
}

// SensorSeries holds what a card's gpu_metrics tells. A series that it never filled is nil.
type SensorSeries struct {
	HotspotCelsius    []int16 `col:"hotspot_celsius"`
	MemoryCelsius     []int16 `col:"memory_celsius"`
	ClockMHz          []int16 `col:"clock_mhz"` // the mean of its dies
	MemoryClockMHz    []int16 `col:"memory_clock_mhz"`
	MemoryBusyPercent []int16 `col:"memory_busy_percent"`
	Joules            []int32 `col:"joules"` // since the sample before

	// The percentage of that time in which it was held back, for each cause.
	ByPower         []int16 `col:"by_power"`
	ByChipHeat      []int16 `col:"by_chip_heat"`
	ByMemoryHeat    []int16 `col:"by_memory_heat"`
	ByRegulatorHeat []int16 `col:"by_regulator_heat"`
	ByProchot       []int16 `col:"by_prochot"`

	// PartitionBusy has, for each sample in turn, the percentage of each of a divided card's nodes.
	PartitionBusy []int16 `col:"partition_busy"`

	// These are sums over the samples.
	PCIeReplays   *int64 `col:"pcie_replays"`
	XGMIReadKB    *int64 `col:"xgmi_read_kb"`
	XGMIWrittenKB *int64 `col:"xgmi_written_kb"`
}

// NodeSeries is the VRAM in use on a node's whole card. It is sent only for a card that has no series of its own.
type NodeSeries struct {
	NodeID    int32   `col:"node_id"`
	VRAMBytes []int64 `col:"vram_bytes"`
}

// ProcessSeries is one process on one KFD node that it uses.
type ProcessSeries struct {
	PID        int32   `col:"pid"`
	StartTicks int64   `col:"start_ticks"`
	NodeID     int32   `col:"node_id"`
	VRAMBytes  []int64 `col:"vram_bytes"`
	EvictedMS  []int64 `col:"evicted_ms"` // cumulative
}

// ErrorCounts is a card's RAS counters, summed over its blocks. It is sent when they change.
type ErrorCounts struct {
	Domain        uint32 `col:"domain"`
	LocationID    uint32 `col:"location_id"`
	Correctable   int64  `col:"correctable"`
	Uncorrectable int64  `col:"uncorrectable"`
	// Deferred errors could not be corrected either, and left poisoned memory behind. The count
	// is nil where the driver keeps none, and from collectors of release 0.1.
	Deferred *int64 `col:"deferred"`
	// RetiredPages is how many pages of its memory the driver no longer uses. They outlast a reboot.
	RetiredPages *int64 `col:"retired_pages"`
	// UnchangedAtNS is the uptime of the run's reading before this one.
	// Release 0.1 read the counters every 10 s, and sent none.
	UnchangedAtNS *int64 `col:"unchanged_at_ns"`
}

// Kind implements Record.
func (ErrorCounts) Kind() string { return "error_counts" }
