package collector

import (
	"cmp"
	"path/filepath"
	"strconv"

	"github.com/gpuledger/gpuledger/collector/internal/gate"
	"github.com/gpuledger/gpuledger/collector/internal/slurm"
	"github.com/gpuledger/gpuledger/schema"
)

// A job's cgroups are walked at every scan for a while after its steps or its processes change, as
// long as none of its processes is known, and otherwise at this period.
const walkJobScans = 60

// slurmSource finds the first process of each task, so that a job that never opens a GPU is recorded too.
type slurmSource struct {
	*collector
	gate gate.Gate[slurmTree]
	tree slurmTree
}

type slurmTree struct {
	inUse   bool
	jobs    map[string]jobCgroup // by path
	leaders []int32
}

type jobCgroup struct {
	steps, processes int
	changedAt        int64 // the scan
}

func (j *slurmSource) scan(s *scan) error {
	before, leaders, members := j.tree, j.processes.leaders(), map[string]int{}
	for _, t := range j.processes.byPID {
		members[t.slurm.Dir]++
	}
	tree, err := j.gate.Do(s.patience, func() (slurmTree, error) {
		dirs, inUse := slurm.JobDirs(j.Root)
		tree := slurmTree{inUse: inUse, jobs: make(map[string]jobCgroup, len(dirs))}
		for i, dir := range dirs {
			job := jobCgroup{slurm.Steps(dir), members[filepath.Base(dir)], before.jobs[dir].changedAt}
			if job != before.jobs[dir] {
				job.changedAt = s.number
			}
			tree.jobs[dir] = job
			if s.number-job.changedAt < queueScans || job.processes == 0 || (s.number+int64(i))%walkJobScans == 0 {
				tree.leaders = append(tree.leaders, j.proc.Leaders(dir, leaders)...)
			}
		}
		return tree, nil
	})
	if err == nil {
		j.tree = tree
		j.processes.lead(tree.leaders)
	}
	return err
}

// slurmJobs is what the processes in each job directory know between them. One that was
// started with an empty environment learns an opaque directory's job id, and the attempt, from the others.
type slurmJobs map[string]slurmJob

type slurmJob struct {
	id      string
	attempt int32
	uid     *uint32
}

func (j *slurmSource) identify(oldestFirst []*tracked) slurmJobs {
	jobs := slurmJobs{}
	for _, t := range oldestFirst {
		if t.slurm.Dir == "" || t.isSettled() {
			continue
		}
		job := jobs[t.slurm.Dir]
		claimed, attempt := claimedJob(t)
		if t.Scheduler == "slurm" && t.JobID != t.slurm.Dir {
			job.id, job.attempt = cmp.Or(job.id, t.JobID), max(job.attempt, t.Attempt) // the process that told may be gone
		}
		if job.id = cmp.Or(t.slurm.JobID, job.id, claimed); claimed == job.id {
			job.attempt, job.uid = max(job.attempt, attempt), cmp.Or(job.uid, t.UID)
		}
		jobs[t.slurm.Dir] = job
	}
	return jobs
}

// isSettled holds for a Slurm process that has ended. Its directory may by now be that of the next attempt.
func (t *tracked) isSettled() bool { return t.EndedNS != nil && t.Scheduler == "slurm" }

func (jobs slurmJobs) changes(t *tracked) bool {
	job, inSlurm := jobs[t.slurm.Dir]
	return inSlurm && (cmp.Or(job.id, t.slurm.Dir) != t.JobID || job.attempt != t.Attempt)
}

// claimedJob is the job that a process's environment names.
func claimedJob(t *tracked) (id string, attempt int32) {
	id = cmp.Or(t.Env["SLURM_JOB_ID"], t.Env["SLURM_JOBID"])
	if _, err := strconv.ParseUint(id, 10, 32); err != nil {
		return "", 0
	}
	restarts, _ := strconv.ParseUint(cmp.Or(t.Env["SLURM_RESTART_COUNT"], "0"), 10, 16) // unset on the first attempt
	return id, int32(restarts)
}

// jobOf believes the environment of a process outside Slurm's cgroups only where Slurm keeps
// none, or where the same user's job of that id is on the host, as when a job starts a container.
func (j *slurmSource) jobOf(t *tracked, jobs slurmJobs) (schema.Job, bool) {
	if t.isSettled() {
		return t.Job, true
	}
	if job, found := jobs[t.slurm.Dir]; found {
		return schema.Job{Scheduler: "slurm", JobID: cmp.Or(job.id, t.slurm.Dir), Attempt: job.attempt}, true
	}
	id, attempt := claimedJob(t)
	believed := !j.tree.inUse || t.Scheduler == "slurm"
	for _, job := range jobs {
		believed = believed || job.id == id && job.uid != nil && t.UID != nil && *job.uid == *t.UID
	}
	return schema.Job{Scheduler: "slurm", JobID: id, Attempt: attempt}, believed && id != ""
}
