package report

import (
	"fmt"
	"strings"
)

// A Request is a row of the view job_requests.
type Request struct {
	QOS          *string  `json:"qos"`
	GPUs         *int     `json:"asked_gpus"`
	Nodes        *int     `json:"asked_nodes"`
	GPUType      *string  `json:"gpu_type"`
	TimeLimit    *Nanos   `json:"time_limit_ns"`
	Tasks        int      `json:"tasks"`
	Waited       *Nanos   `json:"waited_ns"`
	IsWaiting    bool     `json:"is_waiting"`
	Reason       *string  `json:"reason"`
	NodeList     []string `json:"node_list"`
	Restarts     *int     `json:"restarts"`
	Image        *string  `json:"image"`
	ImageDigest  *string  `json:"image_digest"`
	WorkloadKind *string  `json:"workload_kind"`
	Workload     *string  `json:"workload"`
}

// A Disagreement is a row of the view job_disagreements.
type Disagreement struct {
	Topic     string  `json:"topic"`
	Host      *string `json:"host"`
	Scheduler string  `json:"scheduler_says"`
	Nodes     string  `json:"nodes_say"`
}

// Lines says in words what the job asked for, how it waited and what it ran.
func (r *Request) Lines() (lines []string) {
	for _, line := range []string{r.asked(), r.wait(), r.program()} {
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// A phrase is a list of parts, of which those that are unknown are left out.
type phrase []string

// add writes each value as a table's cell would have it.
func (p *phrase) add(isKnown bool, format string, values ...any) {
	if !isKnown {
		return
	}
	cells := make([]any, len(values))
	for i, value := range values {
		cells[i] = cell(value)
	}
	*p = append(*p, fmt.Sprintf(format, cells...))
}

func (p phrase) String() string { return strings.Join(p, ", ") }

func countOf(n *int, noun string) string {
	if n == nil {
		return unknown
	}
	return count(*n, noun)
}

func (r *Request) asked() string {
	var asked phrase
	asked.add(r.GPUs != nil, "%s", countOf(r.GPUs, "GPU"))
	asked.add(r.GPUType != nil, "type %s", r.GPUType)
	asked.add(r.Nodes != nil, "%s", countOf(r.Nodes, "node"))
	asked.add(r.TimeLimit != nil, "at most %s", r.TimeLimit)
	asked.add(r.QOS != nil, "QOS %s", r.QOS)
	asked.add(r.Tasks > 1, "for each of %s tasks", r.Tasks)
	if asked == nil {
		return ""
	}
	return "asked for " + asked.String()
}

func (r *Request) wait() string {
	var wait phrase
	switch {
	case r.Waited == nil:
	case r.IsWaiting:
		wait = phrase{"has waited " + cell(r.Waited)}
	case *r.Waited == 0:
		wait = phrase{"did not wait"}
	default:
		wait = phrase{"waited " + cell(r.Waited)}
	}
	wait.add(r.NodeList != nil, "was given %s", some(r.NodeList, 4, ","))
	wait.add(r.Restarts != nil && *r.Restarts > 0, "had %s", countOf(r.Restarts, "restart"))
	wait.add(r.Reason != nil, "the scheduler's reason: %s", r.Reason)
	return wait.String()
}

func (r *Request) program() string {
	var program phrase
	program.add(r.Workload != nil, "part of %s %s", r.WorkloadKind, r.Workload)
	program.add(r.Image != nil, "image %s", r.Image)
	program.add(r.ImageDigest != nil, "%.19s", r.ImageDigest)
	return program.String()
}
