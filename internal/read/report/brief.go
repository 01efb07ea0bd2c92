package report

import (
	"encoding/json"
	"fmt"
)

// A brief is a few lines of a report or a workload's, for the end of a job's output or its mail.
type brief struct{ Document }

// Briefly shortens a document's text. Its JSON stays whole.
func Briefly(whole Document) Document { return brief{whole} }

// MarshalJSON implements json.Marshaler.
func (b brief) MarshalJSON() ([]byte, error) { return json.Marshal(b.Document) }

func (b brief) layOut(p *page) {
	switch whole := b.Document.(type) {
	case *Report:
		whole.layOutBriefly(p)
	case *Workload:
		p.title(whole.Title())
		layOutFirst(p, whole.Problems())
	default:
		whole.layOut(p)
	}
}

// layOutFirst gives the problem to mend first, unless that is only advice.
func layOutFirst(p *page, problems []Problem) {
	if len(problems) > 0 && problems[0].Severity != "advice" {
		p.line(problems[0].Evidence)
		p.command("Fix:", problems[0].Fix)
	}
}

func (r *Report) layOutBriefly(p *page) {
	p.title(fmt.Sprintf("Job %s: %s", r.Job.title(), r.Verdict))
	layOutFirst(p, Problems(r.Findings))

	summary := r.Job.size()
	for _, u := range r.Usage {
		if u.BusyPercent != nil {
			summary += fmt.Sprintf("; %s %d%% busy", u.Model, *u.BusyPercent)
		}
	}
	if r.Cost != nil {
		summary += "; it cost " + r.Cost.String()
	}
	p.line(summary)
	p.command("In full:", "gpuledger report "+r.Job.Key[:keyLength])
}
