package importer

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const stdin = "-"

type input struct {
	path  string
	named bool // on the command line, not found in a directory
}

func (in input) String() string {
	if in.path == stdin {
		return "standard input"
	}
	return in.path
}

func (in input) absolute() string {
	if path, err := filepath.Abs(in.path); err == nil && in.path != stdin {
		return path
	}
	return in.String()
}

func findInputs(paths []string) ([]input, error) {
	var inputs []input
	for _, root := range paths {
		info, err := os.Stat(root)
		if root == stdin || (err == nil && !info.IsDir()) {
			inputs = append(inputs, input{path: filepath.Clean(root), named: true})
			continue
		}
		if err == nil {
			// The slash makes the walk follow a root that is a link.
			err = filepath.WalkDir(root+"/", func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() && path != root+"/" && strings.HasPrefix(entry.Name(), ".") {
					return fs.SkipDir
				}
				if err == nil && isFile(path) && !isCounterPass(path) {
					inputs = append(inputs, input{path: path})
				}
				return err
			})
		}
		if err != nil {
			return nil, fmt.Errorf("import: %w", err)
		}
	}
	slices.SortStableFunc(inputs, func(a, b input) int { return cmp.Compare(rank(a.path), rank(b.path)) })
	return inputs, nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// isCounterPass spots the other tables of a rocprof-compute workload. It runs the
// program again for each set of counters, and only timestamps.csv is the timed run.
func isCounterPass(path string) bool {
	dir, name := filepath.Split(path)
	if name == "timestamps.csv" || !isFile(dir+"timestamps.csv") {
		return false
	}
	return isFile(dir+"pmc_perf.csv") || isFile(dir+"sysinfo.csv")
}

// rank orders files. rocprofv3 can write one run in several formats, of which the
// first counts, so the one that says most goes first. Agents go with their trace if there is one.
func rank(path string) int {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".gz")
	switch {
	case strings.HasSuffix(name, ".db"):
		return 0
	case strings.HasSuffix(name, ".json"):
		return 1
	case strings.Contains(name, "agent_info"):
		return 4
	case strings.Contains(name, "counter_collection"):
		return 3
	}
	return 2
}

// agentInfoBeside finds the agents of a rocprofv3 CSV trace: the file with its
// prefix, or, for a trace that was renamed, the only one in its directory.
func agentInfoBeside(trace string) string {
	if trace == stdin {
		return ""
	}
	dir, name := filepath.Split(trace)
	name = strings.Replace(name, "counter_collection", "kernel_trace", 1)
	if prefix, _, isStandard := strings.Cut(name, "kernel_trace"); isStandard {
		for _, suffix := range []string{".csv", ".csv.gz"} {
			path := dir + prefix + "agent_info" + suffix
			if isFile(path) {
				return path
			}
		}
		return ""
	}

	entries, _ := os.ReadDir(cmp.Or(dir, ".")) // An unreadable directory offers none.
	isOther := func(e fs.DirEntry) bool { return !strings.Contains(e.Name(), "agent_info.csv") }
	entries = slices.DeleteFunc(entries, isOther)
	if len(entries) != 1 {
		return ""
	}
	return dir + entries[0].Name()
}
