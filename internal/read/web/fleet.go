package web

import (
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/read/typed"
)

var fleetChoices = []choice{
	{"24h", "24 hours", day},
	{"7d", "7 days", 7 * day},
	{"30d", "30 days", 30 * day},
	{"90d", "90 days", 90 * day},
}

const hostsInView, findingsInView = 48, 8

type fleetPage struct {
	Choices []choice
	Last    choice
	Since   time.Time
	Model   string // the one that the chart and the waste are limited to

	Total     modelRow
	Models    []modelRow
	HostCount struct{ Counted, Silent int }
	Capacity  *chart
	Waste     []waster
	Findings  []openFinding
	Hosts     []hostTile
}

// hours are card-hours.
type hours struct{ Present, Granted, Touched, Busy, Sampled, Idle, NoData float64 }

type modelRow struct {
	hours
	Model string
	Cards int
	First *time.Time // hour
}

type waster struct {
	hours
	UserName, Account string
	Total             int // of all, where only the first are listed
}

func loadFleet(db *reading, r *http.Request, f *frame) (any, error) {
	f.Title, f.Section, f.Reloads = "Fleet", "fleet", true
	p := fleetPage{Choices: fleetChoices, Last: choose(r, fleetChoices, 1)}
	// The hour in progress would read as a fall in capacity.
	end := f.Now.Truncate(time.Hour)
	p.Since = end.Add(-p.Last.length)
	args := pgx.NamedArgs{"from": p.Since}

	if models := all[modelRow](db, "fleet_models", args); len(models) > 0 {
		p.Total, p.Models = models[0], models[1:]
	}
	if err := p.chooseModel(strings.TrimSpace(r.FormValue("model"))); err != nil {
		return nil, err
	}
	args["model"] = p.Model

	p.HostCount = one[struct{ Counted, Silent int }](db, "fleet_hosts", nil)
	p.Waste = all[waster](db, "fleet_waste", args)
	p.Capacity = p.capacityChart(db, args, end)
	p.Findings = openFindings(db, nil, findingsInView, 0)
	p.Hosts = hostTiles(db, "", "", hostsInView, 0)
	return p, nil
}

func (p *fleetPage) chooseModel(name string) (err error) {
	if name == "" || len(p.Models) == 0 {
		return nil
	}
	var known []string
	for _, m := range p.Models {
		known = append(known, m.Model)
	}
	if p.Model, err = typed.OneOf(name, known); err != nil {
		return problem{http.StatusNotFound, "No such model in that period", "The model " + err.Error()}
	}
	return nil
}

func (p *fleetPage) capacityChart(db *reading, args pgx.NamedArgs, end time.Time) *chart {
	from := p.Since
	// A short history gets the whole width.
	if first := p.Total.First; first != nil && end.Sub(*first) < p.Last.length/2 {
		from = first.Add(-time.Hour)
	}
	shown := newPeriod(from, end, time.Hour)
	points := all[point](db, "fleet_capacity", shown.args(args))

	const title = "Cards, on average. A card is touched while a process that used it is alive."
	return newChart(title, "", 0, shown, points,
		series{Name: "granted", Class: "granted"},
		series{Name: "touched", Class: "touched"},
		series{Name: "busy", Class: "busy"},
		series{Name: "with silent hosts", Class: "silent", IsLine: true},
		series{Name: "present", Class: "limit", IsLine: true})
}
