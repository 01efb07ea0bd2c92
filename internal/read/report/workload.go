package report

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A Workload is the pods with GPUs of one Job, JobSet, PyTorchJob or other owner.
type Workload struct {
	Cluster   string  `json:"cluster"`
	Namespace string  `json:"namespace"`
	Kind      string  `json:"kind"`
	Name      string  `json:"name"`
	ID        string  `json:"workload_id"`
	Outcome   Outcome `json:"outcome"` // the gravest of its pods'
	Pods      []Pod   `json:"pods"`
}

// A Pod is a row of the view workload_pods, with how the pod went.
type Pod struct {
	Rank     int       `json:"pod_rank"`
	Role     *string   `json:"role"`
	Ranks    *string   `json:"ranks"` // of its processes
	Job      Job       `json:"job"`
	Waited   *Nanos    `json:"waited_ns"`
	Outcome  Outcome   `json:"outcome"`
	Verdict  string    `json:"verdict"` // in words for people
	Findings []Finding `json:"findings"`
}

var gravestFirst = []Outcome{OutcomeError, OutcomeWarning, OutcomeUnknown, OutcomeClean}

// Workload returns the latest workload with the name that fits no job, or nil. An empty cluster stands for any.
// If the name fits several, the error lists them from then on.
func (e *NoMatch) Workload(ctx context.Context, db Database, cluster string) (*Workload, error) {
	if e.Ambiguous {
		return nil, nil
	}
	var found []*Workload
	if err := fetch(ctx, db, part{"workload_named", &found}, e.Name, cluster); err != nil {
		return nil, err
	}
	if len(found) != 1 {
		e.Workloads = found
		return nil, nil
	}

	w := found[0]
	if err := fetch(ctx, db, part{"workload_pods", &w.Pods}, w.ID, w.Cluster); err != nil {
		return nil, fmt.Errorf("read workload %s: %w", w.Name, err)
	}
	w.Outcome = OutcomeUnknown
	if i := slices.IndexFunc(gravestFirst, func(o Outcome) bool { return w.podsWith(o) > 0 }); i >= 0 {
		w.Outcome = gravestFirst[i]
	}
	return w, nil
}

func (w *Workload) podsWith(outcome Outcome) (pods int) {
	for _, pod := range w.Pods {
		if pod.Outcome == outcome {
			pods++
		}
	}
	return pods
}

// FullName tells the workload from the others of its cluster.
func (w *Workload) FullName() string { return w.Namespace + "/" + w.Kind + "/" + w.Name }

// Title names the workload, and counts its pods by their verdicts.
func (w *Workload) Title() string {
	var verdicts phrase
	for _, outcome := range gravestFirst {
		verdicts.add(w.podsWith(outcome) > 0, "%s %s", w.podsWith(outcome), outcome)
	}
	return fmt.Sprintf("%s %s/%s, %s: %s", w.Kind, w.Namespace, w.Name, count(len(w.Pods), "pod"), verdicts)
}

func (w *Workload) layOut(p *page) {
	p.title(w.Title())
	for _, problem := range w.Problems() {
		problem.layOut(p)
	}

	if i := slices.IndexFunc(w.Pods, func(pod Pod) bool { return pod.Outcome == OutcomeUnknown }); i >= 0 {
		p.line(w.Pods[i].Job.Label + " has " + w.Pods[i].Verdict)
	}

	header := []string{"rank", "pod", "host", "GPUs used", "its ranks", "waited", "state", "exit", "verdict"}
	tabulate(p, "Pods", w.Pods, 32, header, func(pod Pod) []any {
		j := pod.Job
		return []any{
			pod.Rank, j.Name, some(j.Hosts, 1, ","), cell(j.GPUsUsed) + " of " + cell(j.GPUCount),
			p.ranks(pod.Ranks, none), pod.Waited, j.SchedulerState, or(j.ExitCode, none), pod.Outcome,
		}
	})
}

// Problems gives each once, from the pod that ended first with it. The others often only follow that one.
func (w *Workload) Problems() []Problem {
	pods := slices.Clone(w.Pods)
	slices.SortStableFunc(pods, func(a, b Pod) int {
		if a.Job.State != "ended" || b.Job.State != "ended" {
			return strings.Compare(a.Job.State, b.Job.State) // ended sorts before the other states
		}
		return a.Job.LastSeenAt.Compare(*b.Job.LastSeenAt)
	})

	var firsts []Problem
	names := map[string][]string{}
	for _, pod := range pods {
		for _, problem := range Problems(pod.Findings) {
			if names[problem.Code] == nil {
				firsts = append(firsts, problem)
			}
			names[problem.Code] = append(names[problem.Code], pod.Job.Label)
		}
	}

	slices.SortStableFunc(firsts, func(a, b Problem) int { return a.Priority - b.Priority })
	for i, problem := range firsts {
		firsts[i].Evidence = fmt.Sprintf("In %s: %s", some(names[problem.Code], 1, ","), problem.Evidence)
	}
	return firsts
}
