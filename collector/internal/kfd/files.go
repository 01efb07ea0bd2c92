package kfd

import (
	"io/fs"
	"path/filepath"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
	"github.com/gpuledger/gpuledger/internal/text/optional"
)

// These patterns name all that this package reads, but for the topology's tree and the driver's clients.
var (
	hostFiles = []string{
		"sys/module/amdgpu/version", "sys/devices/system/node/node*/cpulist", "proc/cpuinfo",
		"proc/sys/kernel/osrelease", "sys/class/drm/card*/device/drm/renderD*",
		"sys/devices/platform/amdgpu_xcp*/drm/renderD*",
	}
	cardFiles = []string{
		"uevent", "device", "numa_node", "product_name", "vbios_version", "current_*_partition",
		"power/runtime_status", "mem_info_vram_used",
	}
	firmwareFiles = []string{
		"gpu_metrics", "gpu_busy_percent", "hwmon/*/power1_average", "hwmon/*/power1_input",
		"ras/*_err_count", "ras/aca_*", "ras/gpu_vram_bad_pages",
	}
)

// Files lists the files and directories that tell of the snapshot's hardware. None tells of a process.
func (root FS) Files(s *Snapshot) (paths []string) {
	add := func(dir string, patterns ...string) {
		for _, pattern := range patterns {
			paths = append(paths, sysfile.Glob(dir, pattern)...)
		}
	}

	_ = filepath.WalkDir(root.path(topologyDir), func(path string, _ fs.DirEntry, err error) error {
		if err == nil { // what cannot be read is missing, as it is for a collector
			paths = append(paths, path)
		}
		return nil
	})
	add(string(root), hostFiles...)
	for card, dir := range s.CardDirs {
		paths = append(paths, dir)
		add(dir, cardFiles...)
		if isAsleep(dir) {
			continue
		}
		add(dir, firmwareFiles...)
		for _, agent := range s.Partitions(card) {
			add(root.path("sys/class/drm/renderD%d", optional.OrZero(agent.DRMRenderMinor)), "device/xcp/xcp_metrics")
		}
	}
	return paths
}
