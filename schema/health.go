package schema

import "time"

// HeartbeatEvery is how often a collector sends a heartbeat.
const HeartbeatEvery = 30 * time.Second

// Heartbeat says that a run has reported every change up to this reading.
type Heartbeat struct {
	SinceNS int64  `col:"since_ns"` // the uptime at the run's first reading
	Version string `col:"version"`  // of the collector
	// Messages lost to a full or damaged spool since the count named Tally began.
	// With no Tally, the count began with the run.
	Tally         *string `col:"tally"`
	DroppedFacts  int64   `col:"dropped_facts"`
	DroppedDetail int64   `col:"dropped_detail"`
	SpoolBytes    int64   `col:"spool_bytes"` // waiting for the broker
}

// Kind implements Record.
func (Heartbeat) Kind() string { return "heartbeat" }

// Failure is a stretch in which a collector could not read one of its sources.
// It is sent when it begins, and again when it ends. A change of code begins a new one.
type Failure struct {
	Source  string `col:"source"`
	SinceNS int64  `col:"since_ns"` // the uptime at which it began
	Error   string `col:"error"`    // for people; no rule reads it
	Over    bool   `col:"is_over"`
	// Code is unreadable; partial if the rest of the source was read; or too_many if the
	// source holds more than a collector follows. It is nil from collectors of release 0.1.
	Code *string `col:"code"`
}

// Kind implements Record.
func (Failure) Kind() string { return "failure" }
