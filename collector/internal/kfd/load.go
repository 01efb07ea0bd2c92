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
	Errors                             *Errors
}

// Errors is a card's RAS counters, summed over its blocks.
type Errors struct {
	Correctable, Uncorrectable, Deferred int64
	HasDeferred                          bool // the driver counts deferred errors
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
	load.Errors = errorCounts(dir + "/ras")
	return load
}

// errorCounts returns nil unless every block can be read. A partial sum would look like a fall,
// and the next whole one like a rise.
func errorCounts(dir string) *Errors {
	var sums *Errors
	names, _ := sysfile.Names(dir)
	for _, name := range names {
		if !strings.HasSuffix(name, "_err_count") && !strings.HasPrefix(name, "aca_") {
			continue
		}
		text, _ := sysfile.Read(dir + "/" + name)
		if sums == nil {
			sums = &Errors{}
		}
		if !addCount(&sums.Correctable, text, "ce:") || !addCount(&sums.Uncorrectable, text, "ue:") {
			return nil
		}

		// Only some blocks have this line, and only on newer drivers.
		if sysfile.Field(text, "de:") == "" {
			continue
		}
		sums.HasDeferred = true
		if !addCount(&sums.Deferred, text, "de:") {
			return nil
		}
	}
	return sums
}

// addCount adds the number on one line of a block's file to a sum, and reports whether there was one.
func addCount(sum *int64, text, key string) bool {
	count, err := strconv.ParseUint(sysfile.Field(text, key), 10, 48)
	*sum += int64(count)
	return err == nil
}

// NodeVRAM returns the bytes in use on one node. Only AMD's own build of the driver has this figure.
func (root FS) NodeVRAM(node int32) *int64 {
	return sysfile.Number(root.path(topologyDir+"/nodes/%d/mem_banks/0/used_memory", node))
}
