package ingest

import (
	"errors"
	"fmt"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/text/slurmtext"
	"github.com/gpuledger/gpuledger/schema"
)

func adaptAccounting(a schema.Accounting, r row) error {
	if p := a.Placement; p != nil && p.GPUIndexes != nil && len(p.GPUIndexes) != len(p.Hosts) {
		return fmt.Errorf("job %.40q has %d hosts, and GPUs for %d", a.JobID, len(p.Hosts), len(p.GPUIndexes))
	}
	_, r["is_watched"] = r.watched()
	r["progress"] = int(progressOf(a))
	return nil
}

func progressOf(a schema.Accounting) slurmtext.Progress {
	switch {
	case a.State != nil:
		progress, _ := slurmtext.ProgressOf(*a.State)
		return progress
	case a.EndedAt != nil:
		return slurmtext.Over
	case a.SubmitUnknown:
		return slurmtext.OnlySteps
	case a.StartedAt != nil:
		return slurmtext.Started
	}
	return slurmtext.Waiting
}

// fromWatcher refuses any other sender. The credentials of release 0.1 let a node publish any kind that came later.
func fromWatcher[T schema.Record](_ T, r row) error {
	scheduler, isWatcher := r.watched()
	if !isWatcher {
		return errors.New("only a scheduler's watcher may send this")
	}
	r["scheduler"] = scheduler
	return nil
}

func (r row) watched() (scheduler string, isWatcher bool) {
	return bus.Watched(r["sender"].(string))
}

func adaptPoll(poll schema.Poll, r row) error {
	if poll.PolledAt != nil {
		r["polled_at"] = r.bounded(*poll.PolledAt)
	}
	r["claimed_poll_at"] = r["polled_at"]
	return fromWatcher(poll, r)
}
