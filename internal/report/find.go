package report

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A NoMatch is the error for a name that fits no job, or several.
type NoMatch struct {
	Name       string
	Matches    int   // 0, or more than 1
	Candidates []Job // the latest of them, or else the nearest
}

func (e *NoMatch) Error() string {
	if len(e.Candidates) == 0 {
		return fmt.Sprintf("job %q is unknown, and no job has been recorded yet: see gpuledger status", e.Name)
	}
	lines := []string{fmt.Sprintf("job %q is unknown. The nearest are:", e.Name)}
	if e.Matches > 0 {
		lines[0] = fmt.Sprintf("%q fits %d jobs. Name one by its key:", e.Name, e.Matches)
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
	const mostCandidates = 10
	name = step.ReplaceAllString(strings.TrimSpace(name), "$1")
	var keys []struct {
		Key string `json:"job_key"`
	}
	for _, file := range []string{"named", "called"} {
		if len(keys) > 0 {
			break
		}
		if err := fetch(ctx, db, []part{{file, &keys}}, name, cluster); err != nil {
			return Job{}, err
		}
	}
	failure := &NoMatch{Name: name, Matches: len(keys)}
	if len(keys) == 0 {
		if err := fetch(ctx, db, []part{{"similar", &keys}}, name); err != nil {
			return Job{}, err
		}
	}
	var wanted []string
	for _, key := range keys[:min(len(keys), mostCandidates)] {
		wanted = append(wanted, key.Key)
	}
	if err := fetch(ctx, db, []part{{"job", &failure.Candidates}}, wanted); err != nil {
		return Job{}, err
	}
	slices.SortStableFunc(failure.Candidates, func(a, b Job) int { return slices.Index(wanted, a.Key) - slices.Index(wanted, b.Key) })
	if failure.Matches == 1 && len(failure.Candidates) == 1 {
		return failure.Candidates[0], nil
	}
	return Job{}, failure
}
