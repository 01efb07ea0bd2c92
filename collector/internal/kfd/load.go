package kfd

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
)

// Load is a card's figures at one instant. The driver has them only for the whole card.
type Load struct {
	BusyPercent, VRAMBytes, Microwatts *int64
	// RAS errors, summed over the card's blocks. nil unless every block could be read.
	Correctable, Uncorrectable *int64
}

// ReadLoad reads the card in a directory of Snapshot.CardDirs.
func ReadLoad(dir string) (load Load) {
	// On some kernels, asking a sleeping card for its figures wakes it.
	if state := sysfile.Text(dir + "/power/runtime_status"); state != nil && *state == "suspended" {
		return Load{BusyPercent: new(int64), VRAMBytes: sysfile.Number(dir + "/mem_info_vram_used")}
	}
	load.BusyPercent = sysfile.Number(dir + "/gpu_busy_percent")
	load.VRAMBytes = sysfile.Number(dir + "/mem_info_vram_used")
	if monitors, _ := sysfile.Names(dir + "/hwmon"); len(monitors) > 0 {
		monitor := filepath.Join(dir, "hwmon", monitors[0])
		load.Microwatts = sysfile.Number(monitor + "/power1_average")
		if load.Microwatts == nil {
			load.Microwatts = sysfile.Number(monitor + "/power1_input") // MI300 has only this one
		}
	}
	load.Correctable, load.Uncorrectable = errorCounts(dir + "/ras")
	return load
}

func errorCounts(dir string) (correctable, uncorrectable *int64) {
	var sums [2]int64
	names, _ := sysfile.Names(dir)
	for _, name := range names {
		if !strings.HasSuffix(name, "_err_count") && !strings.HasPrefix(name, "aca_") {
			continue
		}
		text, _ := sysfile.Read(dir + "/" + name)
		for i, key := range []string{"ce:", "ue:"} {
			count, err := strconv.ParseUint(sysfile.Field(text, key), 10, 48)
			if err != nil {
				return nil, nil // a partial sum would look like a fall, and the next whole one like a rise
			}
			sums[i] += int64(count)
		}
		correctable, uncorrectable = &sums[0], &sums[1]
	}
	return correctable, uncorrectable
}

// NodeVRAM returns the bytes in use on one node. Only AMD's own build of the driver has this figure.
func (root FS) NodeVRAM(node int32) *int64 {
	return sysfile.Number(root.path(topologyDir+"/nodes/%d/mem_banks/0/used_memory", node))
}
