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
	Usage   hours
	GoodRun goodRun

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
	Marks         []gpuMark
}

// A gpuMark is what was wrong with one of the job's GPUs.
type gpuMark struct {
	HostKey         string
	NodeID          int
	Severity, Words string
}

// A choiceOfJobs is the page for a name that fits no job, or several.
type choiceOfJobs struct {
	*report.NoMatch
	Jobs    []jobRow
	Against string // the key of the job that the choice is to be compared with, if any
}

func loadJob(db *reading, r *http.Request, f *frame) (any, error) {
	f.Section = "jobs"
	job, err := report.Find(db.ctx, db.conn, r.PathValue("job"), r.FormValue("cluster"))
	if missed, ok := errors.AsType[*report.NoMatch](err); ok {
		workload, err := missed.Workload(db.ctx, db.conn, r.FormValue("cluster"))
		switch {
		case err != nil:
			return nil, err
		case workload != nil:
			return showWorkload(db, workload, f), nil
		}
		return offerJobs(db, missed, f), nil
	}
	if err != nil {
		return nil, err
	}

	if other := against(r); other != "" {
		return compareJobs(db, job, other, f)
	}

	var p jobPage
	p.Report, err = report.Load(db.ctx, db.conn, job)
	if err != nil {
		return nil, err
	}
	f.Title = "Job " + job.Label
	f.Reloads = job.State == "running" || job.State == "pending"

	args := pgx.NamedArgs{"job": job.Key, "limit": maxProcesses}
	p.Usage = one[hours](db, "job_usage", args)
	p.GoodRun = one[goodRun](db, "job_good_run",
		pgx.NamedArgs{"cluster": job.Cluster, "name": job.Name, "user": job.User, "started": job.StartedAt})

	marks := all[gpuMark](db, "job_marks", args)
	p.Hosts = all[jobHost](db, "job_hosts", args)
	for i := range p.Hosts {
		h := &p.Hosts[i]
		h.HasPage = h.HasPage && f.Viewer == ""
		h.Marks = slices.DeleteFunc(slices.Clone(marks), func(m gpuMark) bool { return m.HostKey != h.HostKey })
	}
	if len(p.Hosts) > 0 {
		p.Host = p.Hosts[p.chooseHost(r.FormValue("host"), marks)]
		args["host"] = p.Host.HostKey
		p.Matrix = newMatrix(all[cell](db, "job_cells", args), p.Host, p.GPUs)
		p.loadCharts(db, args)
	}
	return p, nil
}

func offerJobs(db *reading, missed *report.NoMatch, f *frame) choiceOfJobs {
	f.template = "choice"
	f.Title = "Which job?"
	if !missed.Ambiguous && len(missed.Workloads) == 0 {
		f.Title = "No such job"
		f.status = http.StatusNotFound
	}

	var keys []string
	for _, candidate := range missed.Candidates {
		keys = append(keys, candidate.Key)
	}
	return choiceOfJobs{NoMatch: missed, Jobs: describeJobs(db, keys)}
}

// Problems is the findings, each with those that follow from it.
func (p jobPage) Problems() []report.Problem { return report.Problems(p.Findings) }

// Energy is in kWh, or empty if it is unknown.
func (p jobPage) Energy() string {
	var kwh float64
	for _, u := range p.Report.Usage {
		if u.KWh != nil {
			kwh += *u.KWh
		}
	}
	if kwh == 0 {
		return ""
	}
	return report.Kilowatthours(kwh)
}

func (p jobPage) incidents() (found []incident) {
	const most = 100
	for _, h := range p.Timeline {
		if isFault := h.Event == "page_fault"; (isFault || strings.HasPrefix(h.Event, "reset_")) && len(found) < most {
			found = append(found, incident{h.At, isFault, h.Host + ": " + h.Detail})
		}
	}
	return found
}

// Tone is the class in which the verdict is drawn.
func (p jobPage) Tone() string {
	switch p.Outcome {
	case report.OutcomeClean:
		return "good"
	case report.OutcomeUnknown:
		return "advice"
	}
	return string(p.Outcome)
}

// chooseHost returns the host that was asked for, or else where a fault shows: at a mark, or in the rarest chain.
func (p *jobPage) chooseHost(asked string, marks []gpuMark) int {
	index := func(name string) int {
		return slices.IndexFunc(p.Hosts, func(h jobHost) bool { return h.Host == name || h.HostKey == name })
	}
	if i := index(asked); i >= 0 {
		return i
	}
	if len(marks) > 0 {
		return max(index(marks[0].HostKey), 0)
	}
	if len(p.Chains) == 0 {
		return 0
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

	affordable := int(budget / max(to.Sub(from), time.Minute))
	mostHosts := min(chartHosts, affordable)
	keys := []string{p.Host.HostKey}
	for _, h := range p.Hosts {
		if h.HostKey != p.Host.HostKey && len(keys) < mostHosts {
			keys = append(keys, h.HostKey)
		}
	}
	args["hosts"] = keys
	p.Charted = len(keys)

	shown := period{from, to, roundStep(to.Sub(from), mostSteps, 0)}
	p.Charts = loadCharts(db, "job_load", args, shown, p.incidents(),
		"Busy, % of each of its cards", "VRAM that it held, GiB on each GPU")
}
