package web

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gpuledger/gpuledger/internal/read/report"
)

// A goodRun is the last clean job that had another's name and user.
type goodRun struct{ JobKey, Label string }

type comparisonPage struct {
	*report.Comparison
	Jobs []jobRow
}

// compareJobs looks for the other job in the same cluster first.
func compareJobs(db *reading, job report.Job, otherName string, f *frame) (any, error) {
	other, err := report.Find(db.ctx, db.conn, otherName, job.Cluster)
	if missed, ok := errors.AsType[*report.NoMatch](err); ok && !missed.Ambiguous {
		other, err = report.Find(db.ctx, db.conn, otherName, "")
	}
	if missed, ok := errors.AsType[*report.NoMatch](err); ok {
		choice := offerJobs(db, missed, f)
		choice.Against = job.Key
		return choice, nil
	}
	if err != nil {
		return nil, err
	}

	f.template, f.Title = "comparison", "Job "+job.Label+" against "+other.Label
	comparison, err := report.Compare(db.ctx, db.conn, job, other)
	return comparisonPage{comparison, describeJobs(db, []string{job.Key, other.Key})}, err
}

func against(r *http.Request) string { return strings.TrimSpace(r.FormValue("against")) }
