// Package slurm finds jobs in the cgroup tree and reads gres.conf. It never asks the controller.
package slurm

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
)

// A Place is where in a Slurm job a process is.
type Place struct {
	Dir   string // the job's directory: job_N, or from Slurm 26.05 an opaque id
	JobID string // empty if Dir is opaque
	Step  *string
	Task  *int32
}

// The parts of a process's cgroup path.
const (
	jobsDir     = `/(?:slurm[^/]*/uid_\d+|[^/]*slurmstepd\.scope)` // under v1, or v2
	jobDir      = `job_(\d{1,10})|s[0-9A-Z]{13}`
	stepAndTask = `(?:/step_(\w{1,16})(?:(?:/user)?/task_(\d{1,9}))?)?`
)

var (
	placePattern  = regexp.MustCompile(jobsDir + `/(` + jobDir + `)` + stepAndTask + `(?:/|$)`)
	jobDirPattern = regexp.MustCompile(`^(?:` + jobDir + `)$`)
)

// Locate reads a process's cgroup paths, v1 or v2.
func Locate(cgroups []string) (place Place, found bool) {
	for _, path := range cgroups {
		match := placePattern.FindStringSubmatch(path)
		// Users can name the cgroups under their own systemd instance as they like.
		if match == nil || strings.HasPrefix(path, "/user.slice/") {
			continue
		}

		found = true
		place.Dir, place.JobID = match[1], match[2]
		if match[3] != "" {
			place.Step = &match[3]
		}
		if task, err := strconv.Atoi(match[4]); err == nil {
			place.Task = new(int32(task))
		}
	}
	return place, found
}

// Where Slurm keeps its jobs. Under v1 only the devices and cpuset hierarchies tell a step's tasks apart.
var layouts = []struct{ top, jobs string }{
	{"system.slice/*slurmstepd.scope", "*"},
	{"devices/slurm*", "uid_*/*"},
	{"cpuset/slurm*", "uid_*/*"},
	{"freezer/slurm*", "uid_*/*"},
}

// JobDirs lists the cgroups of the jobs on the host, and whether Slurm keeps cgroups here at all.
func JobDirs(root string) (dirs []string, inUse bool) {
	for _, layout := range layouts {
		for _, top := range sysfile.Glob(root, "sys/fs/cgroup/"+layout.top) {
			inUse = true
			for _, entry := range sysfile.Glob(top, layout.jobs) {
				if jobDirPattern.MatchString(filepath.Base(entry)) {
					dirs = append(dirs, entry)
				}
			}
		}
	}
	return dirs, inUse
}

// Steps is a number that rises and falls with the steps of the job in dir. It costs one system call.
func Steps(dir string) int {
	var info syscall.Stat_t
	_ = syscall.Stat(dir, &info) // a job that has ended has none
	return int(info.Nlink)
}
