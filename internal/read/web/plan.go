package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/gpuledger/gpuledger/internal/read/plan"
)

// maxPlans is how many are worked out at once. Each holds its period's jobs in memory.
const maxPlans = 2

// A planField is a flag of `gpuledger plan`.
type planField struct {
	Name, Label string
	Example     string // empty for a switch
}

var planFields = []planField{
	{"add", "Add hosts", "MI300X=16"},
	{"growth", "Grow demand", "40%"},
	{"target-wait", "Hosts for a wait of", "p95=2h"},
	{"partition", "Divide cards", "MI300X=CPX:4"},
	{"retire", "Retire hosts", "MI210, or MI210=4"},
	{"move-to", "Move their jobs to", "MI300X"},
	{"speed", "Their speed there", "1.8"},
	{"since", "First day", "90d"},
	{"until", "Last day", "today"},
	{"cluster", "Cluster", "the only one"},
	{"move-unknown", "Move jobs of unknown code or memory too", ""},
	{"reclaim-idle", "Take back untouched GPUs", ""},
}

type planPage struct {
	Fields []planField
	Typed  url.Values
	Faults []string

	Plan   *plan.Plan
	Curves []curveChart
}

func planRequest(typed url.Values) plan.Request {
	list := func(name string) []string { return strings.Split(strings.Join(typed[name], ","), ",") }
	return plan.Request{
		Cluster:     strings.TrimSpace(typed.Get("cluster")),
		Since:       typed.Get("since"),
		Until:       typed.Get("until"),
		Add:         list("add"),
		Retire:      list("retire"),
		Partition:   list("partition"),
		MoveTo:      typed.Get("move-to"),
		Speed:       typed.Get("speed"),
		MoveUnknown: typed.Get("move-unknown") != "",
		Growth:      typed.Get("growth"),
		ReclaimIdle: typed.Get("reclaim-idle") != "",
		TargetWait:  typed.Get("target-wait"),
		Curve:       true,
	}
}

// planPage admits only so many plans. The empty form needs none.
func (s *Server) planPage() http.Handler {
	page := s.page("plan", operators, loadPlan)
	planning := make(chan struct{}, maxPlans)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "" {
			page.ServeHTTP(w, r)
			return
		}

		select {
		case planning <- struct{}{}:
			defer func() { <-planning }()
			page.ServeHTTP(w, r)
		default:
			s.refuse(w, problem{http.StatusTooManyRequests, "Too many plans at once", "Try again in a moment."})
		}
	})
}

func loadPlan(db *reading, r *http.Request, f *frame) (any, error) {
	f.Title, f.Section = "Plan", "plan"
	p := &planPage{Fields: planFields, Typed: r.URL.Query()}
	if r.URL.RawQuery == "" {
		return p, nil
	}

	study, err := plan.Read(db.ctx, db.conn, planRequest(p.Typed))
	if refusal, isRefused := errors.AsType[plan.Refusal](err); isRefused {
		f.status, p.Faults = http.StatusBadRequest, strings.Split(refusal.Error(), "\n")
		return p, nil
	}

	f.finish = func() (err error) {
		if p.Plan, err = study.Replay(r.Context()); err != nil {
			return err
		}
		for _, curve := range p.Plan.Curves {
			p.Curves = append(p.Curves, drawCurve(curve, p.Plan.Target))
		}
		return nil
	}
	return p, err
}
