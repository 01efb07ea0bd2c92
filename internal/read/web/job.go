package web

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/read/report"
)

// These bound the samples that one job's charts read.
const (
	chartBudget = 8 * day // of GPU time
	chartHosts  = 8
)

type jobPage struct {
	*report.Report
	Usage hours

	Hosts   []jobHost
	Host    jobHost // the one that is drawn
	Matrix  *matrix
	Charts  []*chart
	Charted int        // hosts in the charts
	Since   *time.Time // where they begin, if after the job did
}

type jobHost struct {
	Host, HostKey string
	Granted       *int
	Used          int
	HasPage       bool
}

// A choiceOfJobs is the page for a name that fits no job, or several.
type choiceOfJobs struct {
	*report.NoMatch
	Jobs []jobRow
}

func loadJob(db *reading, r *http.Request, f *frame) (any, error) {
	f.Section = "jobs"
	job, err := report.Find(db.ctx, db.conn, r.PathValue("job"), r.FormValue("cluster"))
	if missed, ok := errors.AsType[*report.NoMatch](err); ok {
		var keys []string
		for _, candidate := range missed.Candidates {
			keys = append(keys, candidate.Key)
		}
		if f.Title, f.template = "Which job?", "choice"; !missed.Ambiguous {
			f.Title, f.status = "No such job", http.StatusNotFound
		}
		return choiceOfJobs{missed, all[jobRow](db, "job_rows", pgx.NamedArgs{"keys": keys})}, nil
	} else if err != nil {
		return nil, err
	}
	var p jobPage
	if p.Report, err = report.Load(db.ctx, db.conn, job); err != nil {
		return nil, err
	}
	f.Title, f.Reloads = "Job "+job.ID, job.State == "running"
	args := pgx.NamedArgs{"job": job.Key, "limit": maxProcesses}
	p.Usage = one[hours](db, "job_usage", args)
	if p.Hosts = all[jobHost](db, "job_hosts", args); len(p.Hosts) > 0 {
		p.Host = p.Hosts[p.chooseHost(r.FormValue("host"))]
		args["host"] = p.Host.HostKey
		p.Matrix = newMatrix(all[cell](db, "job_cells", args), p.Host.Host, p.GPUs)
		p.loadCharts(db, args)
	}
	return p, nil
}

// Tone is the gravest finding's severity, good if the job is known to be well, and otherwise advice.
func (p jobPage) Tone() string {
	switch {
	case len(p.Findings) > 0 && p.Findings[0].Severity != "advice":
		return p.Findings[0].Severity
	case strings.HasSuffix(p.Verdict, "nothing wrong was found"):
		return "good"
	}
	return "advice"
}

// chooseHost returns the host that was asked for, or else one with the rarest chain, as that is where a fault shows.
func (p *jobPage) chooseHost(asked string) int {
	index := func(name string) int {
		return slices.IndexFunc(p.Hosts, func(h jobHost) bool { return h.Host == name })
	}
	if i := index(asked); i >= 0 || len(p.Chains) == 0 {
		return max(i, 0)
	}
	rarest := slices.MinFunc(p.Chains, func(a, b report.Chain) int { return a.Processes - b.Processes })
	return max(index(rarest.Hosts[0]), 0)
}

// loadCharts covers the end of the job on the chosen host, and on as many others as the budget allows.
func (p *jobPage) loadCharts(db *reading, args pgx.NamedArgs) {
	if p.Job.StartedAt == nil || p.Job.LastSeenAt == nil {
		return
	}
	from, to := *p.Job.StartedAt, *p.Job.LastSeenAt
	budget := chartBudget / time.Duration(max(p.Host.Used, 8))
	if to.Sub(from) > budget {
		from = to.Add(-budget)
		p.Since = &from
	}
	keys := []string{p.Host.HostKey}
	for _, h := range p.Hosts {
		if h.HostKey != keys[0] && len(keys) < min(chartHosts, int(budget/max(to.Sub(from), time.Minute))) {
			keys = append(keys, h.HostKey)
		}
	}
	args["hosts"], p.Charted = keys, len(keys)
	shown := period{from, to, roundStep(to.Sub(from), mostSteps, 0)}
	p.Charts = loadCharts(db, "job_load", args, shown, "Busy, % of each of its cards", "VRAM that it held, GiB on each GPU")
}
