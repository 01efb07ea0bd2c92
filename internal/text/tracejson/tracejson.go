// Package tracejson declares the file that `gpuledger trace` writes and `gpuledger import` reads.
// It is in the Trace Event Format, which Perfetto opens.
package tracejson

import (
	"encoding/json"
	"fmt"
)

// Key names the file's first member, which holds its Header. The events follow, under EventsKey.
const (
	Key       = "gpuledger"
	EventsKey = "traceEvents"
	Version   = 1
)

// Header tells the file from other traces.
type Header struct {
	Version int    `json:"version"`
	Cluster string `json:"cluster"`
	JobID   string `json:"job_id"`
}

// The phases of events.
const (
	Metadata = "M"
	Span     = "X"
	Instant  = "i"
)

// A metadata event named ProcessName comes before a process's launches, which are spans of the category Kernel.
const (
	ProcessName = "process_name"
	ThreadName  = "thread_name"
	Kernel      = "kernel"
)

// An Event is one element of the trace. PID and TID only number its tracks.
type Event[Args any] struct {
	Phase    string          `json:"ph"`
	Category string          `json:"cat,omitzero"`
	Name     string          `json:"name"`
	PID      int             `json:"pid"`
	TID      int             `json:"tid,omitzero"`
	TS       json.RawMessage `json:"ts,omitzero"`
	Dur      json.RawMessage `json:"dur,omitzero"`
	Args     Args            `json:"args"`
}

// Microseconds writes a time as TS and Dur have it, to the nanosecond. It must not be negative.
func Microseconds(ns int64) json.RawMessage {
	return fmt.Appendf(nil, "%d.%03d", ns/1000, ns%1000)
}

// Process is the arguments of ProcessName.
type Process struct {
	Name string `json:"name"`
	Host string `json:"host,omitzero"`
	PID  int    `json:"host_pid,omitzero"`
	Rank *int   `json:"rank,omitzero"`
	// OriginNS is the start_ns of a launch whose TS is 0. It is text, as a viewer's numbers cannot hold it.
	OriginNS int64 `json:"origin_ns,string,omitzero"`
}

// Launch is the arguments of a kernel's span.
type Launch struct {
	Symbol       string   `json:"symbol,omitzero"` // if it differs from the event's name
	NodeID       *int32   `json:"node_id,omitzero"`
	Stream       *uint64  `json:"stream,omitzero"`
	Grid         []uint64 `json:"grid_work_items,omitzero"`
	Block        []uint64 `json:"block_work_items,omitzero"`
	WaitedNS     *int64   `json:"waited_ns,omitzero"` // between its launch and its start
	CorrectionNS *int64   `json:"correction_ns,omitzero"`
	EngineID     *int64   `json:"engine_id,string,omitzero"`
}
