// Package slurmtext reads the values that Slurm's programs print.
package slurmtext

// Progress is how far a job has got. Stored rows depend on the numbers.
type Progress int

// Of two records of one run, the one that has got further is believed.
const (
	OnlySteps Progress = iota // nothing but its steps is known
	Waiting
	Started
	Interrupted
	Over
)

var progress = map[string]Progress{
	"PENDING": Waiting, "REQUEUE_HOLD": Waiting, "REQUEUE_FED": Waiting, "RESV_DEL_HOLD": Waiting,
	"SPECIAL_EXIT": Waiting, "EXPEDITING": Waiting,

	"RUNNING": Started, "SUSPENDED": Started, "CONFIGURING": Started, "COMPLETING": Started, "STOPPED": Started,
	"SIGNALING": Started, "STAGE_OUT": Started,

	"RESIZING": Interrupted, "REQUEUED": Interrupted,

	"COMPLETED": Over, "CANCELLED": Over, "FAILED": Over, "TIMEOUT": Over, "NODE_FAIL": Over, "PREEMPTED": Over,
	"BOOT_FAIL": Over, "DEADLINE": Over, "OUT_OF_MEMORY": Over, "REVOKED": Over,
}

// ProgressOf takes a state that it does not know to be final.
func ProgressOf(state string) (_ Progress, known bool) {
	if p, known := progress[state]; known {
		return p, true
	}
	return Over, false
}
