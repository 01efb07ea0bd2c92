package collector

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gpuledger/gpuledger/internal/text/optional"
	"github.com/gpuledger/gpuledger/schema"
)

// maxJobID keeps an id that a user chose within what an index holds.
const maxJobID = 200

// attribute sets a process's job. What the kernel says comes before what its environment claims.
func (p *processSource) attribute(t *tracked, siblings slurmJobs) {
	if t.containerID != "" {
		t.Container = new(cmp.Or(p.kube.containers[t.containerID], optional.OrZero(t.Container), t.shortContainerID()))
	}

	job, claimedBy, inSlurm := p.slurm.jobOf(t, siblings)
	isMonitor := !inSlurm && p.isMonitor(t)
	t.ClaimedBy = nil
	switch {
	case inSlurm:
		t.setSlurmJob(job)
		t.ClaimedBy = claimedBy
		p.kube.addPodGPUs(t)
	case t.podUID != "":
		p.kube.attribute(t)
	case t.variable(p.JobVariable) != nil:
		t.ClaimedBy = t.UID
		scheduler, _, _ := strings.Cut(strings.ToLower(p.JobVariable), "_")
		id := t.Env[p.JobVariable]
		t.Job = schema.Job{Scheduler: cmp.Or(scheduler, "site"), JobID: id[:min(len(id), maxJobID)]}
	case t.containerID != "":
		t.Job = schema.Job{Scheduler: "container", JobID: t.shortContainerID()}
	default:
		user := "unknown"
		if t.UID != nil {
			user = cmp.Or(optional.OrZero(t.User), fmt.Sprint(*t.UID))
		}
		t.Job = schema.Job{Scheduler: "user", JobID: user + "@" + p.Host}
	}

	t.Used = t.held
	switch {
	case isMonitor:
		t.Role = new(roleMonitor)
		t.Used = t.held[:0:0] // it stays nil while that is unknown
	case inSlurm || optional.OrZero(t.Role) == roleMonitor:
		t.Role = nil
	}
}

func (t *tracked) setSlurmJob(job schema.Job) {
	t.Job = job
	t.Granted = nil // it may have counted as a part of its pod until now
	t.Step = cmp.Or(t.slurm.Step, t.variable("SLURM_STEP_ID"))
	t.Task = t.slurm.Task
	if claimed, _ := claimedJob(t); claimed != "" && claimed != job.JobID {
		return // it has another job's variables, as from a tmux session that outlived that job
	}

	t.JobName = t.variable("SLURM_JOB_NAME")
	t.Account = t.variable("SLURM_JOB_ACCOUNT")
	t.Partition = t.variable("SLURM_JOB_PARTITION")
	t.User = cmp.Or(t.User, t.claimedUser)
}

// variable returns nil if the process has the variable unset or empty.
func (t *tracked) variable(name string) *string {
	if value := t.Env[name]; value != "" {
		return &value
	}
	return nil
}

// shortContainerID is the id as docker ps shows it.
func (t *tracked) shortContainerID() string { return t.containerID[:12] }
