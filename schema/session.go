package schema

// ProbeSession is one load of the probe in one process image, and what it could not deliver.
// The counts are since it began.
type ProbeSession struct {
	ProcessID
	Session int64 `col:"session"`
	All     bool  `col:"times_all"` // whether it times and keeps every launch
	// Finished says that the process reported its own exit or exec, so the counts are final.
	Finished        bool  `col:"finished"`
	LostTimings     int64 `col:"lost_timings"`     // launches chosen for timing, counted, but never timed
	DroppedLaunches int64 `col:"dropped_launches"` // timed and in the totals, but not delivered one by one
	DroppedMasks    int64 `col:"dropped_masks"`
	// Recovered says that it did not finish, and that the collector read its last counts from its memory.
	Recovered bool `col:"recovered"`
}

// Kind implements Record.
func (ProbeSession) Kind() string { return "probe_session" }

// Device is what HIP or OpenCL told a process about one of its devices.
type Device struct {
	ProcessID
	API     string  `col:"api"`
	Number  int32   `col:"number"`  // tells apart the process's devices
	Ordinal *int32  `col:"ordinal"` // its place in the list of AMD's runtime
	NodeID  *int32  `col:"node_id"`
	Name    *string `col:"name"`
	Arch    *string `col:"arch"` // the target id, as gfx90a:sramecc+:xnack-

	PCIDomain   *int32 `col:"pci_domain"`
	PCIBus      *int32 `col:"pci_bus"`
	PCIDevice   *int32 `col:"pci_device"`
	PCIFunction *int32 `col:"pci_function"` // the partition, on a partitioned card

	GlobalMemory            *int64  `col:"global_memory"` // bytes, as the next two
	SharedPerBlock          *int64  `col:"shared_per_block"`
	SharedPerMultiprocessor *int64  `col:"shared_per_multiprocessor"`
	WarpSize                *int64  `col:"warp_size"`
	ThreadsPerBlock         *int64  `col:"threads_per_block"`
	MaxBlock                []int64 `col:"max_block"` // x, y, z
	MaxGrid                 []int64 `col:"max_grid"`  // OpenCL has none
	ClockKHz                *int64  `col:"clock_khz"`
	Multiprocessors         *int64  `col:"multiprocessors"`
}

// Kind implements Record.
func (Device) Kind() string { return "device" }
