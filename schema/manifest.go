package schema

import "time"

// Manifest describes an imported file. The file's records travel in a run of their
// own, numbered from 1 across all its hosts, whose id is also their boot id.
// The manifest is sent before them, and again after them with Messages set.
type Manifest struct {
	ID       string `col:"import_id"` // that run's id, a hash of the records
	Messages *int64 `col:"messages"`
	File     string `col:"file"`
	Format   string `col:"format"`
	Launches int64  `col:"launches"`
	Jobs     int64  `col:"jobs"` // rows of accounting

	// A trace repeats another if their timings are equal, and so are their rows or else they differ in format.
	TimingsHash *string `col:"timings_hash"`
	RowsHash    *string `col:"rows_hash"`

	BootClock bool       `col:"boot_clock"` // whether the launches' times count from the host's boot
	BootedAt  *time.Time `col:"booted_at"`  // that boot, if the user gave it
	WrittenAt time.Time  `col:"written_at"` // the file's modification time
}

// Kind implements Record.
func (Manifest) Kind() string { return "manifest" }
