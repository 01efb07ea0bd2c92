package simulate

import (
	"fmt"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// endingScenes has jobs that ended in the last hour: three badly, and one well.
var endingScenes = []scene{{
	model: MI250X, hosts: []string{"sim-mi250x-ends"}, isNew: true,
	findings: map[string][]string{
		"4231": {"NEVER_STARTED"},
		"4232": {"IDLE_RANKS"},
		"4233": {"JOB_FAILED"},
		"4234": nil,
	},
	play: func(hosts []*Host) { playEndings(hosts[0]) },
}}

func playEndings(h *Host) {
	job := func(id, name string, minutesAgo, lasted time.Duration, gpus ...int) PastJob {
		from := h.Epoch.Add(-minutesAgo * time.Minute)
		return PastJob{
			ID: id, Name: name, User: "user3", Account: "vision",
			From: from, To: from.Add(lasted), Granted: gpus, Uses: gpus, VRAM: 20 << 30,
		}
	}

	// Its script stops at a missing data set.
	unstarted := job("4231", "train-unet", 50, 9*time.Second, 0, 1)
	unstarted.Uses = nil

	outOfMemory := job("4233", "tile-slides", 45, 20*time.Minute, 6)
	completed := job("4234", "tile-slides", 45, 30*time.Minute, 7)
	jobs := []PastJob{unstarted, outOfMemory, completed}

	// A wrapper leaves each rank one GPU, and the program then asks for the device of its local rank.
	for rank := range 4 {
		task := job("4232", "train-detr", 40, 40*time.Second, Span(2, 5)...)
		task.Rank = rank
		task.Uses = nil
		task.Env = Env{"ROCR_VISIBLE_DEVICES": fmt.Sprint(rank), "LOCAL_RANK": fmt.Sprint(rank)}
		if rank == 0 {
			task.Uses = []int{2}
		}
		jobs = append(jobs, task)
	}

	h.Replay(Run{From: h.Epoch.Add(-time.Hour), To: h.Epoch, Jobs: jobs})
	Report(h, schema.Facts, h.Epoch, outOfMemory.booked("OUT_OF_MEMORY", "0:125"), completed.booked("COMPLETED", "0:0"))
}

// booked is the job as sacct would give it.
func (j PastJob) booked(state, exitCode string) schema.Accounting {
	return schema.Accounting{
		Job:         schema.Job{Scheduler: "slurm", JobID: j.ID},
		SubmittedAt: j.From,
		StartedAt:   &j.From,
		EndedAt:     &j.To,
		State:       &state,
		ExitCode:    &exitCode,
	}
}
