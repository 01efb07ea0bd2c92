package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A Table is a part of a plan, in words for a terminal or a page.
type Table struct {
	Title, Remark string
	Columns       []Column
	Rows          [][]string
}

// A Column has a name, and holds figures or words.
type Column struct {
	Name     string
	IsFigure bool
}

// columns takes the names of those that hold words, and then of those that hold figures.
func columns(words []string, figures ...string) (all []Column) {
	for _, name := range words {
		all = append(all, Column{name, false})
	}
	for _, name := range figures {
		all = append(all, Column{name, true})
	}
	return all
}

const nothing = "–"

func wait(s *Seconds) string {
	if s == nil {
		return nothing
	}
	return s.String()
}

// Heading says what was replayed.
func (p *Plan) Heading() string {
	heading := fmt.Sprintf("Plan for cluster %s, from %s to %s",
		p.Cluster, p.Since.Format(time.DateOnly), p.Until.Add(-time.Second).Format(time.DateOnly))
	if p.Simulated {
		heading += ", on simulated data"
	}
	return heading
}

// Answers says what was changed, and what the target needs.
func (p *Plan) Answers() []string {
	changes := "none"
	if len(p.Changes) > 0 {
		changes = strings.Join(p.Changes, "; ")
	}
	answers := []string{"Changes: " + changes + "."}
	for _, purchase := range p.Purchases {
		answers = append(answers, fmt.Sprintf("For %s on %s: %s.", p.Target, purchase.Model, purchase))
	}
	return answers
}

// Tables leaves out those with no row.
func (p *Plan) Tables() (tables []Table) {
	for _, t := range []Table{p.waitsTable(), p.fleetTable(), p.neverRunTable(), p.accuracyTable()} {
		if len(t.Rows) > 0 {
			tables = append(tables, t)
		}
	}
	return tables
}

func (p *Plan) waitsTable() Table {
	t := Table{
		Title:  "Waits",
		Remark: "real is what happened, replay is the fleet as it was, and plan has the changes",
		Columns: columns([]string{"model", "GPUs"},
			"jobs", "in plan", "p50 real", "replay", "plan", "p95 real", "replay", "plan"),
	}
	for _, w := range p.Waits {
		t.Rows = append(t.Rows, []string{
			w.Model, w.GPUs, count(w.Real.Jobs), count(w.Plan.Jobs),
			wait(w.Real.P50), wait(w.Replay.P50), wait(w.Plan.P50),
			wait(w.Real.P95), wait(w.Replay.P95), wait(w.Plan.P95),
		})
	}
	return t
}

func (p *Plan) fleetTable() Table {
	t := Table{
		Title:  "Fleet",
		Remark: "stranded is the cards that were free while a job waited for the model, on average",
		Columns: columns([]string{"model"},
			"hosts", "plan", "utilisation real", "replay", "plan", "stranded real", "replay", "plan"),
	}
	hasPrice := false
	for _, f := range p.Fleet {
		hasPrice = hasPrice || f.Real.Cost != nil
	}
	if hasPrice {
		t.Columns = append(t.Columns, columns(nil, "cost", "plan")...)
	}

	percent := func(u Use) string {
		if u.Utilisation == nil {
			return nothing
		}
		return fmt.Sprintf("%.0f%%", 100**u.Utilisation)
	}
	stranded := func(u Use) string { return fmt.Sprintf("%.1f", u.Stranded) }
	cost := func(u Use) string {
		if u.Cost == nil {
			return nothing
		}
		return humanize.FormatFloat("#,###.", *u.Cost)
	}
	for _, f := range p.Fleet {
		row := []string{
			f.Model, count(f.Real.Hosts), count(f.Plan.Hosts), percent(f.Real), percent(f.Replay), percent(f.Plan),
			stranded(f.Real), stranded(f.Replay), stranded(f.Plan), cost(f.Real), cost(f.Plan),
		}
		t.Rows = append(t.Rows, row[:len(t.Columns)])
	}
	return t
}

func (p *Plan) neverRunTable() Table {
	t := Table{
		Title:   "Jobs that never run",
		Columns: columns([]string{"in", "model", "why", "the largest"}, "jobs", "card-hours"),
	}
	for _, n := range p.NeverRun {
		hours := count(int(n.CardHours + 0.5))
		t.Rows = append(t.Rows, []string{n.In, n.Model, n.Reason, n.Largest, count(n.Jobs), hours})
	}
	return t
}

func (p *Plan) accuracyTable() Table {
	t := Table{
		Title:   "The replay against the real waits",
		Columns: columns([]string{"model", "in the replay", "near enough"}),
	}
	for _, a := range p.Accuracy {
		verdict := "no"
		if a.IsTrusted {
			verdict = "yes"
		}
		t.Rows = append(t.Rows, []string{a.Model, a.String(), verdict})
	}
	return t
}

// Table has the curve's figures.
func (c Curve) Table() Table {
	t := Table{Title: "Waits against hosts of " + c.Model, Columns: columns(nil, "hosts", "p50", "p95")}
	for _, point := range c.Points {
		hosts := count(point.Hosts)
		if point.IsPlanned {
			hosts = "plan: " + hosts
		}
		t.Rows = append(t.Rows, []string{hosts, wait(point.P50), wait(point.P95)})
	}
	return t
}
