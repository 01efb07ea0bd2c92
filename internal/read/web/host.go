package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

var hostChoices = []choice{
	{"1h", "1 hour", time.Hour},
	{"6h", "6 hours", 6 * time.Hour},
	{"24h", "24 hours", day},
}

type hostPage struct {
	HostKey, Cluster, Host, State string
	LastHeartbeatAt               *time.Time
	Version                       string
	Dropped                       int
	FailingSources                []string
	Closed                        string // why the scheduler gives it no work

	Findings []finding
	Cards    []card
	Drawing  *drawing
	Choices  []choice
	Last     choice
	Charts   []*chart
	Jobs     []jobRow
	Events   []event
}

type event struct {
	At           time.Time
	What, Detail string
}

type finding struct {
	Code, Severity, Basis, Evidence, Fix string
	PCIAddresses                         []string

	// These are for lists of several jobs and hosts.
	Subject, Path, Cluster string
	FirstSeenAt            *time.Time
}

func loadHost(db *reading, r *http.Request, f *frame) (any, error) {
	named := all[hostPage](db, "host", pgx.NamedArgs{"host": r.PathValue("host"), "cluster": r.FormValue("cluster")})
	switch {
	case len(named) == 0:
		return nil, problem{http.StatusNotFound, "No such host",
			"No host of that name has reported. The search finds a part of a name."}
	case len(named) > 1:
		f.template, f.Title, f.status = "host_choice", "Several hosts have that name", http.StatusConflict
		return named, nil
	}
	p := named[0]
	f.Title, f.Section, f.Reloads = p.Host, "hosts", true
	p.Choices, p.Last = hostChoices, choose(r, hostChoices, 0)
	args := pgx.NamedArgs{"host": p.HostKey}

	p.Findings = all[finding](db, "host_findings", args)
	p.Cards = withFaults(all[card](db, "host_cards", args), all[card](db, "host_missing", args), p.Findings)
	sockets := all[socket](db, "host_sockets", args)
	partitions := all[partition](db, "host_partitions", args)
	links := all[link](db, "host_links", args)
	p.Drawing = draw(sockets, p.Cards, partitions, links)

	shown := newPeriod(f.Now.Add(-p.Last.length), f.Now, 0)
	incidents := all[incident](db, "host_marks", shown.args(args))
	p.Charts = loadCharts(db, "host_load", args, shown, incidents,
		"Busy, % of each card", "VRAM in use, GiB on each card")
	p.Jobs = describeJobs(db, one[struct{ Keys []string }](db, "host_jobs", args).Keys)
	p.Events = all[event](db, "host_events", args)
	return p, nil
}

// withFaults puts the missing cards among the others, and gives each card the findings that are about it.
func withFaults(cards, missing []card, findings []finding) []card {
	for _, gone := range missing {
		gone.IsMissing = true
		place := slices.IndexFunc(cards, func(c card) bool {
			return known(c.NUMANode) > known(gone.NUMANode) && gone.NUMANode != nil ||
				known(c.NUMANode) == known(gone.NUMANode) && c.PCIAddress > gone.PCIAddress
		})
		if place < 0 {
			place = len(cards)
		}
		cards = slices.Insert(cards, place, gone)
	}

	for i := range cards {
		for _, f := range findings {
			if slices.Contains(f.PCIAddresses, cards[i].PCIAddress) {
				cards[i].Faults = append(cards[i].Faults, f)
			}
		}
	}
	return cards
}
