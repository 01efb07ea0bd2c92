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
	changed map[jobCgroup]int64 // the scan since which each has been as it is
	leaders []int32
}

type jobCgroup struct {
	slurm.JobDir
	processes int
}

func (j *slurmSource) scan(s *scan) error {
	// The gate may outlast this scan, so it gets copies.
	before := j.tree
	leaders := j.processes.leaders()
	members := make(map[string]int, len(before.changed)) // the processes in each job directory
	for _, t := range j.processes.byPID {
		members[t.slurm.Dir]++
	}

	tree, err := j.gate.Do(s.timeout, func() (slurmTree, error) { return j.readTree(s, before, leaders, members), nil })
	if err != nil {
		return err
	}
	j.tree = tree
	j.processes.watchLeaders(tree.leaders)
	return nil
}

func (j *slurmSource) readTree(s *scan, before slurmTree, leaders map[int32]bool, members map[string]int) slurmTree {
	dirs, inUse := slurm.JobDirs(j.Root)
	tree := slurmTree{inUse: inUse, changed: make(map[jobCgroup]int64, len(dirs))}
	for i, dir := range dirs {
		job := jobCgroup{dir, members[dir.Name]}
		changedAt, isAsBefore := before.changed[job]
		if !isAsBefore {
			changedAt = s.number
		}
		tree.changed[job] = changedAt

		hasJustChanged := s.number-changedAt < queueScans
		hasTurn := (s.number+int64(i))%walkJobScans == 0
		if hasJustChanged || job.processes == 0 || hasTurn {
			tree.leaders = append(tree.leaders, j.proc.Leaders(filepath.Join(dir.Parent, dir.Name), leaders)...)
		}
	}
	return tree
}

// slurmJobs is what the processes in each job directory know between them. One that was
// started with an empty environment learns an opaque directory's job id, and the attempt, from the others.
type slurmJobs map[string]slurmJob

type slurmJob struct {
	id      string
	attempt int32
	uid     *uint32 // of the oldest process whose variables name that id
}

func (j *slurmSource) identify(oldestFirst []*tracked) slurmJobs {
	jobs := make(slurmJobs, len(j.tree.changed))
	for _, t := range oldestFirst {
		if t.slurm.Dir == "" || t.isEndedSlurmProcess() {
			continue
		}
		job := jobs[t.slurm.Dir]

		// What was learnt earlier is kept, since the process that it came from may be gone.
		if t.Scheduler == "slurm" && t.JobID != t.slurm.Dir {
			job.id = cmp.Or(job.id, t.JobID)
			job.attempt = max(job.attempt, t.Attempt)
			job.uid = cmp.Or(job.uid, t.ClaimedBy)
		}

		claimed, attempt := claimedJob(t)
		job.id = cmp.Or(t.slurm.JobID, job.id, claimed)
		if claimed == job.id {
			job.attempt = max(job.attempt, attempt)
			job.uid = cmp.Or(job.uid, t.UID)
		}
		jobs[t.slurm.Dir] = job
	}
	return jobs
}

// A Slurm process that has ended keeps its job, since its directory may by now be that of the next attempt.
func (t *tracked) isEndedSlurmProcess() bool { return t.EndedNS != nil && t.Scheduler == "slurm" }

// changes reports whether the process's siblings know of another job or attempt than it has.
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

// jobOf returns a process's Slurm job, and the uid on whose word its id rests, if the cgroup does not give it.
func (j *slurmSource) jobOf(t *tracked, jobs slurmJobs) (_ schema.Job, claimedBy *uint32, inSlurm bool) {
	if t.isEndedSlurmProcess() {
		return t.Job, t.ClaimedBy, true
	}
	if job, found := jobs[t.slurm.Dir]; found {
		if t.slurm.JobID == "" {
			claimedBy = job.uid
		}
		return schema.Job{Scheduler: "slurm", JobID: cmp.Or(job.id, t.slurm.Dir), Attempt: job.attempt}, claimedBy, true
	}

	id, attempt := claimedJob(t)
	return schema.Job{Scheduler: "slurm", JobID: id, Attempt: attempt}, t.UID, id != "" && j.believes(t, id, jobs)
}

// believes trusts the variables of a process outside Slurm's cgroups only where Slurm keeps none, or where the
// same user's job of that id is on the host, as when a job starts a container. A pod must also run Slurm itself.
func (j *slurmSource) believes(t *tracked, id string, jobs slurmJobs) bool {
	if t.Scheduler == "slurm" {
		return true
	}
	if t.podUID != "" && !j.processes.kube.runsSlurm[t.podUID] {
		return false
	}
	for _, job := range jobs {
		isSameUser := job.uid != nil && t.UID != nil && *job.uid == *t.UID
		if job.id == id && isSameUser {
			return true
		}
	}
	return !j.tree.inUse
}
