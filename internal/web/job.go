package web

import (
	"net/http"

	"github.com/jackc/pgx/v5"
)

func loadJob(db *reading, r *http.Request, f *frame) (any, error) {
	named := describeJobs(db, "job", pgx.NamedArgs{"job": r.PathValue("job")})
	if len(named) == 0 {
		return nil, problem{http.StatusNotFound, "No such job", "No job with that id has been seen."}
	}
	f.Title, f.Section = "Job "+named[0].JobID, "jobs"
	return named, nil
}
