package collector

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gpuledger/gpuledger/schema"
)

// maxJobID keeps an id that a user chose within what an index holds.
const maxJobID = 200

// attribute sets a process's job. What the kernel says comes before what its environment claims.
func (p *processSource) attribute(t *tracked, siblings slurmJobs) {
	variable := func(name string) *string {
		if value := t.Env[name]; value != "" {
			return &value
		}
		return nil
	}
	if t.containerID != "" {
		t.Container = new(cmp.Or(p.kube.containers[t.containerID], orEmpty(t.Container), t.containerID[:12]))
	}
	switch job, inSlurm := p.slurm.jobOf(t, siblings); {
	case inSlurm:
		t.Job, t.Step, t.Task = job, cmp.Or(t.slurm.Step, variable("SLURM_STEP_ID")), t.slurm.Task
		if claimed, _ := claimedJob(t); claimed != "" && claimed != job.JobID {
			break // it has another job's variables, as from a tmux session that outlived that job
		}
		t.JobName, t.Account, t.Partition = variable("SLURM_JOB_NAME"), variable("SLURM_JOB_ACCOUNT"), variable("SLURM_JOB_PARTITION")
		if t.UID != nil && *t.UID != 0 {
			t.User = cmp.Or(t.User, variable("SLURM_JOB_USER")) // for users that only a directory service knows
		}
	case t.podUID != "":
		p.kube.attribute(t)
	case variable(p.JobVariable) != nil:
		scheduler, _, _ := strings.Cut(strings.ToLower(p.JobVariable), "_")
		id := t.Env[p.JobVariable]
		t.Job = schema.Job{Scheduler: cmp.Or(scheduler, "site"), JobID: id[:min(len(id), maxJobID)]}
	case t.containerID != "":
		t.Job = schema.Job{Scheduler: "container", JobID: t.containerID[:12]}
	default:
		user := "unknown"
		if t.UID != nil {
			user = cmp.Or(orEmpty(t.User), fmt.Sprint(*t.UID))
		}
		t.Job = schema.Job{Scheduler: "user", JobID: user + "@" + p.Host}
	}
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
