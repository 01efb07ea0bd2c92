package schema

import "time"

// Offer is what a scheduler says of one of its nodes. It is sent when it changes.
type Offer struct {
	Node       string     `col:"node"`
	GPUs       *int32     `col:"gpus"` // nil where the scheduler does not count them
	GPUType    *string    `col:"gpu_type"`
	Partitions []string   `col:"partitions"`
	Flags      []string   `col:"flags"` // the scheduler's words for what keeps work off it, such as DRAIN
	Reason     *string    `col:"reason"`
	Since      *time.Time `col:"since"` // when the reason was given
}

// Kind implements Record.
func (Offer) Kind() string { return "offer" }

// Poll is a watcher's heartbeat. It says that its run has reported every change up to PolledAt.
type Poll struct {
	PolledAt *time.Time `col:"polled_at"` // when the last poll began that was answered
	Error    *string    `col:"error"`     // what went wrong in the latest poll, for people
	Version  string     `col:"version"`
}

// Kind implements Record.
func (Poll) Kind() string { return "poll" }
