// Package slurm finds jobs in the cgroup tree and reads gres.conf. It never asks the controller.
package slurm

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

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
		if match == nil || isUnderUser(path, match[0]) {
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

func isUnderUser(path, place string) bool {
	above, _, _ := strings.Cut(path, place)
	return strings.Contains(above+"/", "/user.slice/")
}

// Under v1 only the devices and cpuset hierarchies tell a step's tasks apart.
var hierarchiesV1 = []string{"devices", "cpuset", "freezer"}

// A JobDir is the cgroup of a job.
type JobDir struct {
	Parent, Name string
	Steps        int // rises and falls with the job's steps
}

// JobDirs lists the cgroups of the jobs on the host, and whether Slurm keeps cgroups here at all.
func JobDirs(root string) (dirs []JobDir, inUse bool) {
	parents := scopes(filepath.Join(root, "sys/fs/cgroup"), 0)
	inUse = parents != nil
	for _, hierarchy := range hierarchiesV1 {
		for _, top := range sysfile.Glob(root, "sys/fs/cgroup/"+hierarchy+"/slurm*") {
			inUse = true
			parents = append(parents, sysfile.Glob(top, "uid_*")...)
		}
	}

	for _, parent := range parents {
		dirs = appendJobs(dirs, parent)
	}
	return dirs, inUse
}

func appendJobs(dirs []JobDir, parent string) []JobDir {
	dir, err := sysfile.Open(parent)
	if err != nil {
		return dirs // a user's cgroup goes with their last job
	}
	defer dir.Close()

	names, _ := sysfile.Names(parent)
	for _, name := range names {
		if jobDirPattern.MatchString(name) {
			dirs = append(dirs, JobDir{Parent: parent, Name: name, Steps: dir.Links(name)})
		}
	}
	return dirs
}

// maxSliceDepth bounds the search. Each dash in a slice's name nests it one deeper.
const maxSliceDepth = 6

// scopes finds Slurm's v2 scopes in and under dir. CgroupSlice can put them in any slice.
func scopes(dir string, depth int) (found []string) {
	names, _ := sysfile.Names(dir) // slices come and go
	slices.Sort(names)
	for _, name := range names {
		// Without systemd, the cgroup at the top can have any name. The cgroup's own files all have a dot.
		isSlice := strings.HasSuffix(name, ".slice") || (depth == 0 && !strings.Contains(name, "."))
		isOthers := name == "user.slice" || strings.HasPrefix(name, "kubepods")
		switch {
		case strings.HasSuffix(name, "slurmstepd.scope"):
			found = append(found, filepath.Join(dir, name))
		case isSlice && !isOthers && depth < maxSliceDepth:
			found = append(found, scopes(filepath.Join(dir, name), depth+1)...)
		}
	}
	return found
}

// RunsInPod reports whether Slurm keeps cgroups in the pod in dir, beside its containers or within one.
func RunsInPod(dir string) bool {
	const idBytes = 64 // a container's cgroup has its id in its name
	names, _ := sysfile.Names(dir)
	return slices.ContainsFunc(names, func(name string) bool {
		isContainer := len(name) >= idBytes
		return strings.HasSuffix(name, "slurmstepd.scope") ||
			(isContainer && len(scopes(filepath.Join(dir, name), 0)) > 0)
	})
}
