package process

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
)

// Bounds on a walk, since a job may make cgroups of its own.
const (
	maxCgroups    = 1024
	maxCandidates = 64
)

// placeholders are the commands that schedulers and container runtimes put beside a job's own.
var placeholders = []string{
	"slurmstepd", "pause", "conmon", "crun", "runc", "runc:[0:PARENT]", "runc:[1:CHILD]", "runc:[2:INIT]",
}

// Leaders returns the oldest process of each cgroup in and under dir that has none of
// the known leaders yet. Placeholders do not count.
func (root FS) Leaders(dir string, known map[int32]bool) []int32 {
	var leaders []int32
	visited := 0
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // cgroups vanish in mid-walk
		if err == nil && entry.IsDir() {
			visited++
			if visited > maxCgroups {
				return fs.SkipAll
			}
			if leader := root.leader(path, known); leader.PID != 0 {
				leaders = append(leaders, leader.PID)
			}
		}
		return nil
	})
	return leaders
}

func (root FS) leader(cgroup string, known map[int32]bool) (oldest Stat) {
	text, _ := sysfile.Read(cgroup + "/cgroup.procs")
	var pids []int32
	for word := range strings.FieldsSeq(text) {
		pid, _ := strconv.ParseInt(word, 10, 32)
		if known[int32(pid)] {
			return Stat{}
		}
		pids = append(pids, int32(pid))
	}

	for _, pid := range pids[:min(len(pids), maxCandidates)] {
		stat, err := root.Stat(pid)
		if err != nil || slices.Contains(placeholders, stat.Command) {
			continue
		}
		if oldest.PID == 0 || stat.StartTicks < oldest.StartTicks {
			oldest = stat
		}
	}
	return oldest
}

// RootRuns reports whether root runs a command among the first few processes of any container of the pod in dir.
func (root FS) RootRuns(dir, command string) bool {
	const firstFew, idBytes = 8, 64
	containers, _ := sysfile.Names(dir)
	for _, container := range containers {
		if len(container) < idBytes {
			continue // one of the cgroup's own files
		}
		text, _ := sysfile.Read(filepath.Join(dir, container, "cgroup.procs"))
		words := strings.Fields(text)
		for _, word := range words[:min(len(words), firstFew)] {
			pid, _ := strconv.ParseInt(word, 10, 32)
			if stat, err := root.Stat(int32(pid)); err != nil || stat.Command != command {
				continue
			}
			if uid, _ := root.Status(int32(pid)); uid != nil && *uid == 0 {
				return true
			}
		}
	}
	return false
}
