package report

// An Outcome is a verdict as a code: the column verdict of the view job_verdicts.
type Outcome string

// The first two are also severities of findings. Advice alone leaves a job clean.
const (
	OutcomeError   Outcome = "error"
	OutcomeWarning Outcome = "warning"
	OutcomeClean   Outcome = "clean"
	OutcomeUnknown Outcome = "unknown"
)

// A Judgement is a row of the view job_verdicts.
type Judgement struct {
	Verdict  string  `json:"verdict"` // in words for people
	Outcome  Outcome `json:"outcome"`
	Cause    *string `json:"cause"`    // job, site or hardware
	Headline *string `json:"headline"` // the code of the finding to mend first
	Doubt    *string `json:"doubt"`    // why the outcome is unknown, as a code
}

// A Problem is a finding that follows no other, with those that follow from it.
type Problem struct {
	Finding
	Results []Finding
}

// Problems groups findings, and keeps their order.
func Problems(findings []Finding) []Problem {
	results := map[string][]Finding{}
	for _, f := range findings {
		if f.Follows != nil {
			results[*f.Follows] = append(results[*f.Follows], f)
		}
	}

	var problems []Problem
	for _, f := range findings {
		if f.Follows == nil {
			problems = append(problems, Problem{f, results[f.Code]})
		}
	}
	return problems
}

// OutcomeOf is that of a job's report or a workload's. Any other document has none.
func OutcomeOf(document Document) Outcome {
	switch judged := document.(type) {
	case *Report:
		return judged.Outcome
	case *Workload:
		return judged.Outcome
	}
	return OutcomeUnknown
}
