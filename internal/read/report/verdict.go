package report

import (
	"slices"
	"strings"
)

// An Outcome is a verdict as a code.
type Outcome string

// The first two are also severities of findings. Advice alone leaves a job clean.
const (
	OutcomeError   Outcome = "error"
	OutcomeWarning Outcome = "warning"
	OutcomeClean   Outcome = "clean"
	OutcomeUnknown Outcome = "unknown"
)

// verdict sums up the findings. A job is clean only if all of it was seen.
func (r *Report) verdict() (Outcome, string) {
	if faults := r.countFaults(); faults != "" {
		gravest := r.Findings[0]
		return Outcome(gravest.Severity), faults
	}

	switch {
	case r.Job.Processes == 0:
		return OutcomeUnknown, "no verdict, as only the scheduler's accounting knows of it"
	case len(r.Chains) == 0 || r.Chains[0].Links.Granted == nil && r.Chains[0].Links.HIP == nil:
		return OutcomeUnknown, "no verdict, as nothing tells which GPUs it was given or could see"
	case slices.ContainsFunc(r.Gaps, func(g Gap) bool { return g.Matters }):
		return OutcomeUnknown, "nothing wrong was found, but part of it was not recorded"
	}
	return OutcomeClean, "nothing wrong was found"
}

// countFaults writes "1 error and 2 warnings", or nothing if there are neither.
func (r *Report) countFaults() string {
	tally := map[Outcome]int{}
	for _, f := range r.Findings {
		tally[Outcome(f.Severity)]++
	}

	var counts []string
	for _, severity := range []Outcome{OutcomeError, OutcomeWarning} {
		if tally[severity] > 0 {
			counts = append(counts, count(tally[severity], string(severity)))
		}
	}
	return strings.Join(counts, " and ")
}
