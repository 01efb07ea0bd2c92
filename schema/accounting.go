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
	State       *string    `col:"state"`     // in Slurm's words, also for a pod
	ExitCode    *string    `col:"exit_code"` // STATUS:SIGNAL
	GPUCount    *int32     `col:"gpu_count"`
	// SubmitUnknown says that SubmittedAt is a stand-in: the start, or else the Unix epoch.
	SubmitUnknown bool `col:"submit_unknown"`

	QOS        *string    `col:"qos"`
	AskedGPUs  *int32     `col:"asked_gpus"`
	AskedNodes *int32     `col:"asked_nodes"`
	GPUType    *string    `col:"gpu_type"`
	TimeLimit  *int64     `col:"time_limit_s"`
	Tasks      *int32     `col:"tasks"`       // of an array, where one record stands for all that wait
	EligibleAt *time.Time `col:"eligible_at"` // from when no hold or dependency kept it back
	Reason     *string    `col:"reason"`      // why it waits, or why it ended
	Placement  *Placement `col:"placement"`
	// LastListedAt is set once the scheduler has stopped listing the job, and has not said that it ended.
	LastListedAt *time.Time `col:"last_listed_at"`

	// The rest is for pods.
	Restarts      *int32  `col:"restarts"`
	Image         *string `col:"image"`
	ImageDigest   *string `col:"image_digest"`
	WorkloadKind  *string `col:"workload_kind"` // of its owner, such as Job or PyTorchJob
	Workload      *string `col:"workload"`
	WorkloadID    *string `col:"workload_id"` // tells owners with one name apart
	WorkloadRole  *string `col:"workload_role"`
	WorkloadIndex *int32  `col:"workload_index"` // among the pods of its role
}

// Kind implements Record.
func (Accounting) Kind() string { return "accounting" }

// Placement is where the scheduler put a job.
type Placement struct {
	Hosts []string `col:"hosts"`
	// GPUIndexes has Slurm's numbers for each of the hosts, such as 0-3, or "" for none. It is nil if they are unknown.
	GPUIndexes []string `col:"gpu_indexes"`
}
