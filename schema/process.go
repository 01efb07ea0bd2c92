package schema

// ProcessID tells a process from every other of the same boot.
type ProcessID struct {
	PID        int32 `col:"pid"`         // in the host's pid namespace
	StartTicks int64 `col:"start_ticks"` // hundredths of a second since boot
}

// Process is the whole state of a process that opened the GPU driver, ran under
// the probe, or leads a task or container of a scheduler. The latest reading wins.
type Process struct {
	ProcessID
	TopologyHash *string           `col:"topology_hash"` // the topology in force when it was first seen
	ParentPID    *int32            `col:"parent_pid"`
	Command      *string           `col:"command"` // the kernel's short name, never the arguments
	UID          *uint32           `col:"uid"`
	User         *string           `col:"user_name"`
	Env          map[string]string `col:"env"`     // allow-listed variables at exec
	EnvCut       []string          `col:"env_cut"` // see AllowList.Filter
	CPUs         *string           `col:"cpus"`    // affinity, as 0-15,64-79
	ROCmRelease  *string           `col:"rocm_release"`
	OpenedKFD    bool              `col:"opened_kfd"`
	Accessible   []int32           `col:"accessible"` // KFD nodes that its cgroup let it open
	Used         []int32           `col:"used"`       // KFD nodes on which it ever had a queue or over 16 MiB
	EndedNS      *int64            `col:"ended_ns"`   // once it is gone, the uptime at which it was last seen

	Job
	Step      *string `col:"step"`      // Slurm's step: a number, batch, extern or interactive
	Task      *int32  `col:"task"`      // Slurm's task number in the cgroup path
	Container *string `col:"container"` // the container's name, or else its id
	Granted   []int32 `col:"granted"`   // KFD nodes that the kubelet gave its pod

	// ClaimedBy is the uid whose variable names its job. It is nil where the kernel names the job.
	ClaimedBy *uint32 `col:"claimed_by"`
	// Role is monitor for a process that the site's settings name as one, and slurm_node for one that is in no
	// Slurm job, in a pod that runs Slurm. Otherwise it is nil.
	Role *string `col:"role"`
	// PodGPUs is, for a Slurm job inside a pod, the KFD nodes that the kubelet gave that pod.
	PodGPUs []int32 `col:"pod_gpus"`
	// AskedForProbe says that its environment at exec preloaded the probe, or came from `gpuledger run`.
	AskedForProbe bool `col:"asked_for_probe"`
}

// Kind implements Record.
func (Process) Kind() string { return "process" }

// Job is the job that something belongs to.
type Job struct {
	// Scheduler is slurm, kubernetes or a site's own; outside any scheduler it is
	// container, user or import.
	Scheduler string  `col:"scheduler"`
	JobID     string  `col:"job_id"`
	Attempt   int32   `col:"attempt"` // how often it was requeued
	JobName   *string `col:"job_name"`
	Account   *string `col:"account"` // Slurm's account, or the pod's namespace
	Partition *string `col:"partition"`
}
