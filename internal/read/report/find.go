package report

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
)

// A NoMatch is the error for a name that fits no job, or several.
type NoMatch struct {
	Name       string
	Ambiguous  bool
	Candidates []Job // the latest ten that it fits, or else the nearest
}

func (e *NoMatch) Error() string {
	if len(e.Candidates) == 0 {
		return fmt.Sprintf("job %q is unknown, and no job has been recorded yet: see gpuledger status", e.Name)
	}
	lines := []string{fmt.Sprintf("job %q is unknown. The nearest are:", e.Name)}
	if e.Ambiguous {
		lines[0] = fmt.Sprintf("%q fits several jobs. Name one by its key:", e.Name)
	}
	for _, job := range e.Candidates {
		lines = append(lines, fmt.Sprintf("%s  %s, %s, started %s", job.Key[:keyLength], job.title(), job.owner(), cell(job.StartedAt)))
	}
	return strings.Join(lines, "\n")
}

// keyLength is how much of a job's key is shown; Find takes any longer part too.
const keyLength = 8

// step is the id of a step as sacct prints it.
var step = regexp.MustCompile(`^([0-9_]+)\.([0-9]{1,4}|batch|extern|interactive)$`)

// Find returns the one job that has name as its id, array id, name or key. An empty cluster stands for any.
func Find(ctx context.Context, db Database, name, cluster string) (Job, error) {
	failure := &NoMatch{Name: step.ReplaceAllString(strings.TrimSpace(name), "$1"), Ambiguous: true}
	for _, file := range []string{"named", "called"} {
		switch err := fetch(ctx, db, []part{{file, &failure.Candidates}}, failure.Name, cluster); {
		case err != nil:
			return Job{}, err
		case len(failure.Candidates) == 1:
			return failure.Candidates[0], nil
		case len(failure.Candidates) > 1:
			return Job{}, failure
		}
	}
	failure.Ambiguous = false
	return Job{}, cmp.Or(fetch(ctx, db, []part{{"similar", &failure.Candidates}}, failure.Name), error(failure))
}
