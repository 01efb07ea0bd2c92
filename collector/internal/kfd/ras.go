package kfd

import (
	"strconv"
	"strings"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
)

// Errors is a card's RAS counters, summed over its blocks.
type Errors struct {
	Correctable, Uncorrectable, Deferred int64
	HasDeferred                          bool // the driver counts deferred errors
	RetiredPages                         int64
	HasRetiredPages                      bool
}

// ReadErrors asks the firmware of the card in a directory of Snapshot.CardDirs. It returns nil if that does not tell.
func ReadErrors(dir string) *Errors {
	if isAsleep(dir) {
		return nil
	}
	sums := errorCounts(dir + "/ras")
	if sums == nil {
		return nil
	}

	// Each page has a line. The flag R means that it is retired, P that it is about to be, and F that this failed.
	pages, err := sysfile.Read(dir + "/ras/gpu_vram_bad_pages")
	sums.RetiredPages, sums.HasRetiredPages = int64(strings.Count(pages, "\n")), err == nil
	return sums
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
