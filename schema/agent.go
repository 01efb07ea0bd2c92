package schema

// Agent is a KFD node as rocprofiler-sdk's rocprofiler_agent_t describes it, under
// the same names. Fields with no comment are copied from the node's properties file.
type Agent struct {
	TopologyHash string `col:"topology_hash"` // the Topology that it belongs to

	NodeID            int32   `col:"node_id"`              // the number of the node's directory
	LogicalNodeID     int32   `col:"logical_node_id"`      // position among the readable nodes
	LogicalNodeTypeID int32   `col:"logical_node_type_id"` // position among those of its type
	Type              string  `col:"type"`                 // CPU, GPU or NONE
	GPUID             *uint32 `col:"gpu_id"`               // KFD's checksum of the GPU; 0 on a CPU
	Name              *string `col:"name"`                 // the processor, such as gfx942, or the CPU's model
	VendorName        *string `col:"vendor_name"`          // AMD or CPU
	ProductName       *string `col:"product_name"`         // the card's product name, or the CPU's model
	ModelName         *string `col:"model_name"`           // the node's name file
	FamilyID          *uint32 `col:"family_id"`            // a CPU's family; sysfs has none for a GPU

	CPUCoresCount          *uint32 `col:"cpu_cores_count"`
	SIMDCount              *uint32 `col:"simd_count"`
	MemBanksCount          *uint32 `col:"mem_banks_count"`
	CachesCount            *uint32 `col:"caches_count"`
	IOLinksCount           *uint32 `col:"io_links_count"`
	P2PLinksCount          *uint32 `col:"p2p_links_count"`
	CPUCoreIDBase          *uint32 `col:"cpu_core_id_base"`
	SIMDIDBase             *uint32 `col:"simd_id_base"`
	MaxWavesPerSIMD        *uint32 `col:"max_waves_per_simd"`
	LDSSizeInKB            *uint32 `col:"lds_size_in_kb"`
	GDSSizeInKB            *uint32 `col:"gds_size_in_kb"`
	NumGWS                 *uint32 `col:"num_gws"`
	WaveFrontSize          *uint32 `col:"wave_front_size"`
	NumXCC                 *uint32 `col:"num_xcc"`
	ArrayCount             *uint32 `col:"array_count"`
	SIMDArraysPerEngine    *uint32 `col:"simd_arrays_per_engine"`
	CUPerSIMDArray         *uint32 `col:"cu_per_simd_array"`
	SIMDPerCU              *uint32 `col:"simd_per_cu"`
	MaxSlotsScratchCU      *uint32 `col:"max_slots_scratch_cu"`
	GFXTargetVersion       *uint32 `col:"gfx_target_version"`
	VendorID               *uint32 `col:"vendor_id"`
	DeviceID               *uint32 `col:"device_id"`
	LocationID             *uint32 `col:"location_id"`
	Domain                 *uint32 `col:"domain"`
	DRMRenderMinor         *uint32 `col:"drm_render_minor"`
	NumSDMAEngines         *uint32 `col:"num_sdma_engines"`
	NumSDMAXGMIEngines     *uint32 `col:"num_sdma_xgmi_engines"`
	NumSDMAQueuesPerEngine *uint32 `col:"num_sdma_queues_per_engine"`
	NumCPQueues            *uint32 `col:"num_cp_queues"`
	MaxEngineClkCCompute   *uint32 `col:"max_engine_clk_ccompute"`
	MaxEngineClkFCompute   *uint32 `col:"max_engine_clk_fcompute"`
	Capability             *uint32 `col:"capability"`
	LocalMemSize           *uint64 `col:"local_mem_size"`
	HiveID                 *uint64 `col:"hive_id"`
	UniqueID               *uint64 `col:"unique_id"`

	// Derived or constant, as in rocprofiler-sdk. A dim is x, y, z.
	FWVersion        *uint32  `col:"fw_version"`
	SDMAFWVersion    *uint32  `col:"sdma_fw_version"`
	CUCount          *uint32  `col:"cu_count"`
	NumShaderBanks   *uint32  `col:"num_shader_banks"`
	CUPerEngine      *uint32  `col:"cu_per_engine"`
	MaxWavesPerCU    *uint32  `col:"max_waves_per_cu"`
	WorkgroupMaxSize *uint32  `col:"workgroup_max_size"`
	GridMaxSize      *uint32  `col:"grid_max_size"`
	WorkgroupMaxDim  []uint32 `col:"workgroup_max_dim"`
	GridMaxDim       []uint32 `col:"grid_max_dim"`

	MemBanks []MemBank `col:"mem_banks"`
	Caches   []Cache   `col:"caches"`
	IOLinks  []Link    `col:"io_links"`
	P2PLinks []Link    `col:"p2p_links"`
}

// Kind implements Record.
func (Agent) Kind() string { return "agent" }

// MemBank is one of an agent's memory banks.
type MemBank struct {
	Index       int32   `col:"index"`
	HeapType    *uint32 `col:"heap_type"` // 0 system, 1 and 2 VRAM
	SizeInBytes *uint64 `col:"size_in_bytes"`
	Flags       *uint32 `col:"flags"`
	Width       *uint32 `col:"width"`
	MemClkMax   *uint32 `col:"mem_clk_max"`
}

// Cache is one of an agent's caches.
type Cache struct {
	Index            int32   `col:"index"`
	ProcessorIDLow   *uint32 `col:"processor_id_low"`
	Level            *uint32 `col:"level"`
	Size             *uint32 `col:"size"` // KiB
	CacheLineSize    *uint32 `col:"cache_line_size"`
	CacheLinesPerTag *uint32 `col:"cache_lines_per_tag"`
	Association      *uint32 `col:"association"`
	Latency          *uint32 `col:"latency"`
	Type             *uint32 `col:"type"`
}

// Link is a direct (io) or indirect (p2p) route between two agents.
type Link struct {
	Index                   int32   `col:"index"`
	Type                    *uint32 `col:"type"` // 2 PCIe, 11 XGMI
	VersionMajor            *uint32 `col:"version_major"`
	VersionMinor            *uint32 `col:"version_minor"`
	NodeFrom                *uint32 `col:"node_from"`
	NodeTo                  *uint32 `col:"node_to"`
	Weight                  *uint32 `col:"weight"`
	MinLatency              *uint32 `col:"min_latency"`
	MaxLatency              *uint32 `col:"max_latency"`
	MinBandwidth            *uint32 `col:"min_bandwidth"`
	MaxBandwidth            *uint32 `col:"max_bandwidth"`
	RecommendedTransferSize *uint32 `col:"recommended_transfer_size"`
	Flags                   *uint32 `col:"flags"`
}
