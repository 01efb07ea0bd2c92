package report

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// A NoMatch is the error for a name that fits no job, or several.
type NoMatch struct {
	Name       string
	Ambiguous  bool
	Candidates []Job       // the latest ten that it fits, or else the nearest
	Workloads  []*Workload // that it fits, with no pods
}

func (e *NoMatch) Error() string {
	if len(e.Workloads) > 0 {
		lines := []string{fmt.Sprintf("%q fits several workloads. Name one in full:", e.Name)}
		for _, w := range e.Workloads {
			lines = append(lines, w.FullName()+" --cluster "+w.Cluster)
		}
		return strings.Join(lines, "\n")
	}
	if len(e.Candidates) == 0 {
		return fmt.Sprintf("job %q is unknown, and no job has been recorded yet that you may see: run gpuledger status",
			e.Name)
	}
	lines := []string{fmt.Sprintf("job %q is unknown. The nearest are:", e.Name)}
	if e.Ambiguous {
		lines[0] = fmt.Sprintf("%q fits several jobs. Name one by its key:", e.Name)
	}
	for _, job := range e.Candidates {
		key, started := job.Key[:keyLength], cell(job.StartedAt)
		lines = append(lines, fmt.Sprintf("%s  %s, %s, started %s", key, job.title(), job.owner(), started))
	}
	return strings.Join(lines, "\n")
}

// keyLength is how much of a job's key is shown; Find takes any longer part too.
const keyLength = 8

// spokenID is an id as people write it: perhaps after the word job, or with a step as sacct prints it.
var spokenID = regexp.MustCompile(`^(?i:job +#?|#)?([0-9][0-9_]*)(?:\.(?:[0-9]{1,4}|batch|extern|interactive))?$`)

// JobID returns the id in "job 4211" or "4211.0", and any other name as it is.
func JobID(name string) string { return spokenID.ReplaceAllString(strings.TrimSpace(name), "$1") }

// Find returns the one job that has name as its id, array id, name or key. An empty cluster stands for any.
func Find(ctx context.Context, db Database, name, cluster string) (Job, error) {
	name = JobID(name)

	var found []Job
	for _, file := range []string{"named", "called"} {
		if err := fetch(ctx, db, part{file, &found}, name, cluster); err != nil {
			return Job{}, err
		}
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return Job{}, &NoMatch{Name: name, Ambiguous: true, Candidates: found}
		}
	}

	if err := fetch(ctx, db, part{"similar", &found}, name); err != nil {
		return Job{}, err
	}
	return Job{}, &NoMatch{Name: name, Candidates: found}
}
