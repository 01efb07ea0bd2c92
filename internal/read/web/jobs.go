package web

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const jobsPerPage = 50

type jobsPage struct {
	Search, Show   string
	Jobs           []jobRow
	Hosts          []hostTile
	Number         int
	Previous, Next int // 0 where there is none
}

type jobRow struct {
	JobKey, JobID, Cluster, State string
	JobName, UserName, Account    string
	Verdict, Summary              string
	StartedAt, LastSeenAt         *time.Time
	Hosts                         []string
	GPUCount, GPUsUsed            *int
	Findings                      []struct{ Code, Severity string }
}

// describeJobs reads the jobs that a query of sql/ picks.
func describeJobs(db *reading, picker string, args pgx.NamedArgs) []jobRow {
	picked := one[struct{ Keys []string }](db, picker, args)
	return all[jobRow](db, "job_rows", pgx.NamedArgs{"keys": picked.Keys})
}

func loadJobs(db *reading, r *http.Request, f *frame) (any, error) {
	number, _ := strconv.Atoi(r.FormValue("page"))
	p := jobsPage{Search: strings.TrimSpace(r.FormValue("q")), Number: min(max(number, 1), 1_000_000)}
	if show := r.FormValue("show"); show == "running" || show == "pending" || show == "findings" {
		p.Show = show
	}
	f.Title, f.Section, f.Search = "Jobs", "jobs", p.Search

	// One job more than fits tells whether there is a next page.
	p.Jobs = describeJobs(db, "jobs_search", pgx.NamedArgs{
		"search": p.Search, "show": p.Show, "limit": jobsPerPage + 1, "offset": (p.Number - 1) * jobsPerPage,
	})
	p.Previous = p.Number - 1
	if len(p.Jobs) > jobsPerPage {
		p.Jobs = p.Jobs[:jobsPerPage]
		p.Next = p.Number + 1
	}

	if p.Search != "" && p.Number == 1 {
		p.Hosts = all[hostTile](db, "host_tiles", pgx.NamedArgs{"search": p.Search, "limit": 12})
	}
	return p, nil
}
