package ingest

import "github.com/gpuledger/gpuledger/schema"

// The values of ledger.accounting.progress.
const (
	onlySteps = iota
	waiting
	started
	interrupted
	over
)

// Slurm's states of a job that goes on. Every other one is final.
var unfinished = map[string]int{
	"PENDING": waiting, "REQUEUE_HOLD": waiting, "REQUEUE_FED": waiting, "RESV_DEL_HOLD": waiting,
	"RUNNING": started, "SUSPENDED": started, "CONFIGURING": started, "COMPLETING": started, "STOPPED": started,
	"SIGNALING": started, "STAGE_OUT": started, "RESIZING": interrupted, "REQUEUED": interrupted,
}

// Of two records of one run, the one that has got further wins, whenever it was imported.
func adaptAccounting(a schema.Accounting, r row) error {
	switch {
	case a.State != nil && unfinished[*a.State] > 0:
		r["progress"] = unfinished[*a.State]
	case a.State != nil, a.EndedAt != nil:
		r["progress"] = over
	case a.SubmitUnknown:
		r["progress"] = onlySteps
	case a.StartedAt != nil:
		r["progress"] = started
	default:
		r["progress"] = waiting
	}
	return nil
}
