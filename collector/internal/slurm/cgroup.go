// Package slurm finds jobs in the cgroup tree and reads gres.conf. It never asks the controller.
package slurm

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// A Place is where in a Slurm job a process is.
type Place struct {
	Dir   string // the job's directory: job_N, or from Slurm 26.05 an opaque id
	JobID string // empty if Dir is opaque
	Step  *string
	Task  *int32
}

const jobDir = `job_(\d{1,10})|s[0-9A-Z]{13}`

var (
	placePattern  = regexp.MustCompile(`/(?:slurm[^/]*/uid_\d+|[^/]*slurmstepd\.scope)/(` + jobDir + `)(?:/step_(\w{1,16})(?:(?:/user)?/task_(\d{1,9}))?)?(?:/|$)`)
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
		place.Dir, place.JobID, found = match[1], match[2], true
		if match[3] != "" {
			place.Step = &match[3]
		}
		if task, err := strconv.Atoi(match[4]); err == nil {
			place.Task = new(int32(task))
		}
	}
	return place, found
}

// JobDirs lists the cgroup of each job on the host, and whether Slurm keeps cgroups here at all.
func JobDirs(root string) (dirs []string, inUse bool) {
	for _, layout := range []struct{ top, jobs string }{{"system.slice/*slurmstepd.scope", "*"}, {"freezer/slurm*", "uid_*/*"}} {
		tops, _ := filepath.Glob(filepath.Join(root, "sys/fs/cgroup", layout.top))
		for _, top := range tops {
			inUse = true
			entries, _ := filepath.Glob(filepath.Join(top, layout.jobs))
			for _, entry := range entries {
				if jobDirPattern.MatchString(filepath.Base(entry)) {
					dirs = append(dirs, entry)
				}
			}
		}
	}
	return dirs, inUse
}
