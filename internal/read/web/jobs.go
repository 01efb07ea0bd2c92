package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/read/joblist"
)

const jobsPerPage = 50

// filterNames are the page's parameters, apart from those of paging.
var filterNames = []string{"q", "user", "account", "host", "cluster", "finding", "verdict", "state", "since", "until"}

type jobsPage struct {
	Typed            url.Values // the filters that are set
	Verdicts, States []string
	Fault            string

	*joblist.Page
	Jobs  []jobRow
	Hosts []hostTile
}

type jobRow struct {
	JobKey, JobID, Cluster, State string
	SchedulerState, ArrayID       string
	Attempt                       int
	JobName, UserName, Account    string
	Verdict, Summary              string
	StartedAt, LastSeenAt         *time.Time
	Hosts                         []string
	GPUCount, GPUsUsed            *int
	Findings                      []struct{ Code, Severity string }
}

func describeJobs(db *reading, keys []string) []jobRow {
	return all[jobRow](db, "job_rows", pgx.NamedArgs{"keys": keys})
}

// readFilters also takes show, as the links of release 0.1 have it.
func readFilters(query url.Values) url.Values {
	typed := url.Values{}
	switch show := query.Get("show"); show {
	case "running", "pending":
		typed.Set("state", show)
	case "findings":
		typed.Set("verdict", "problem")
	}
	for _, name := range filterNames {
		if value := strings.TrimSpace(query.Get(name)); value != "" {
			typed.Set(name, value)
		}
	}
	return typed
}

func loadJobs(db *reading, r *http.Request, f *frame) (any, error) {
	typed := readFilters(r.URL.Query())
	p := jobsPage{Typed: typed, Verdicts: joblist.Verdicts}
	p.States = slices.Concat(joblist.States,
		[]string{"COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "CANCELLED", "PREEMPTED"})
	f.Title, f.Section, f.Search = "Jobs", "jobs", typed.Get("q")

	filter := joblist.Filter{
		Search: typed.Get("q"), User: typed.Get("user"), Account: typed.Get("account"), Host: typed.Get("host"),
		Cluster: typed.Get("cluster"), Finding: typed.Get("finding"), Verdict: typed.Get("verdict"),
		State: typed.Get("state"), Since: typed.Get("since"), Until: typed.Get("until"),
	}
	window := joblist.Window{
		Size: jobsPerPage, After: r.FormValue("after"), Before: r.FormValue("before"),
		Skip: (pageNumber(r) - 1) * jobsPerPage,
	}

	var err error
	p.Page, err = joblist.Find(db.ctx, db.conn, filter, window)
	if mistake, isMistake := errors.AsType[joblist.Mistake](err); isMistake {
		f.status, p.Fault = http.StatusBadRequest, mistake.Error()
		return p, nil
	}
	if err != nil {
		return nil, err
	}

	p.Jobs = describeJobs(db, p.Keys)
	if filter.Search != "" && p.IsFirst && f.Viewer == "" {
		p.Hosts = hostTiles(db, filter.Search, filter.Cluster, 12, 0)
	}
	return p, nil
}

func pageNumber(r *http.Request) int {
	number, _ := strconv.Atoi(r.FormValue("page"))
	return min(max(number, 1), 1_000_000)
}

// NewerLink leads to the first page from one that is past the end.
func (p jobsPage) NewerLink() string { return withParameter("/jobs", p.Typed, "before", p.Newer) }

// OlderLink is for a page that has older jobs after it.
func (p jobsPage) OlderLink() string { return withParameter("/jobs", p.Typed, "after", p.Older) }

// withParameter makes a link with one more parameter, unless that is empty.
func withParameter(path string, typed url.Values, name, value string) string {
	query := url.Values{name: {value}}
	if value == "" {
		clear(query)
	}
	for other := range typed {
		query.Set(other, cmp.Or(query.Get(other), typed.Get(other)))
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}
