package schema

// Samples is a few minutes of one host's readings, ending at the batch's own.
// Every series has one element for each of AgoMS, and -1 where there was no reading.
type Samples struct {
	TopologyHash *string         `col:"topology_hash"`
	AgoMS        []int32         `col:"ago_ms"` // how long before the batch's reading each was taken, oldest first
	Cards        []CardSeries    `col:"cards"`
	Nodes        []NodeSeries    `col:"nodes"`
	Processes    []ProcessSeries `col:"processes"`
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

// NodeSeries is the VRAM in use on one partition, where the driver tells.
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
}

// Kind implements Record.
func (ErrorCounts) Kind() string { return "error_counts" }
