package schema

import "time"

// Accounting is the scheduler's own record of one attempt of a job.
// Attempt is -1 where that does not count requeues.
type Accounting struct {
	Job
	SubmittedAt time.Time  `col:"submitted_at"` // tells jobs with one id apart
	StartedAt   *time.Time `col:"started_at"`
	EndedAt     *time.Time `col:"ended_at"`
	ArrayID     *string    `col:"array_id"` // ARRAY_TASK, as people name an array's job
	User        *string    `col:"user_name"`
	State       *string    `col:"state"`
	ExitCode    *string    `col:"exit_code"` // STATUS:SIGNAL
	GPUCount    *int32     `col:"gpu_count"`
	// SubmitUnknown says that SubmittedAt is a stand-in: the start, or else the Unix epoch.
	SubmitUnknown bool `col:"submit_unknown"`
}

// Kind implements Record.
func (Accounting) Kind() string { return "accounting" }
