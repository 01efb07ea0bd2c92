package web

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

const hostsPerPage, findingsPerPage = 480, 100

// A numbered is one page of a list of what holds now.
type numbered struct {
	Typed          url.Values
	Total          int
	From, To       int // the places of its rows, from 1
	Previous, Next string
}

// number takes the filters that the links are to keep.
func number(r *http.Request, size int, filters ...string) (n numbered, skip int) {
	n.Typed = url.Values{}
	for _, name := range filters {
		if value := strings.TrimSpace(r.FormValue(name)); value != "" {
			n.Typed.Set(name, value)
		}
	}
	return n, (pageNumber(r) - 1) * size
}

func (n *numbered) link(r *http.Request, skip, rows, total int) {
	n.Total, n.From, n.To = total, skip+1, skip+rows
	page := func(offset int) string {
		return withParameter(r.URL.Path, n.Typed, "page", strconv.Itoa(pageNumber(r)+offset))
	}
	if skip > 0 {
		n.Previous = page(-1)
	}
	if n.To < total {
		n.Next = page(1)
	}
}

// IsPastEnd is for a later page with no rows. The total comes with the rows, so such a page does not know it.
func (n numbered) IsPastEnd() bool { return n.Previous != "" && n.Total == 0 }

type hostTile struct {
	HostKey, Cluster, Host, State, Models string
	Nodes, Held, Unknown                  float64
	Closed                                string // the scheduler's state for it, unless that is up
	Severity                              string // of its worst finding
	ShowsCluster                          bool   // the fleet has several
	Total                                 int    // of all, where only some are listed
}

func hostTiles(db *reading, search, cluster string, limit, skip int) []hostTile {
	return all[hostTile](db, "host_tiles",
		pgx.NamedArgs{"search": search, "cluster": cluster, "limit": limit, "skip": skip})
}

type hostsPage struct {
	numbered
	Hosts []hostTile
}

func loadHosts(db *reading, r *http.Request, f *frame) (any, error) {
	f.Title, f.Section, f.Reloads = "Hosts", "hosts", true
	n, skip := number(r, hostsPerPage, "name", "cluster")
	p := hostsPage{n, hostTiles(db, n.Typed.Get("name"), n.Typed.Get("cluster"), hostsPerPage, skip)}

	total := 0
	if len(p.Hosts) > 0 {
		total = p.Hosts[0].Total
	}
	p.link(r, skip, len(p.Hosts), total)
	return p, nil
}

type openFinding struct {
	finding
	Total, Errors int // of all, where only some are listed
}

func openFindings(db *reading, typed url.Values, limit, skip int) []openFinding {
	return all[openFinding](db, "open_findings", pgx.NamedArgs{
		"code": typed.Get("code"), "severity": typed.Get("severity"), "cluster": typed.Get("cluster"),
		"limit": limit, "skip": skip,
	})
}

type findingsPage struct {
	numbered
	Findings []openFinding
}

func loadFindings(db *reading, r *http.Request, f *frame) (any, error) {
	f.Title, f.Section, f.Reloads = "Open findings", "findings", true
	n, skip := number(r, findingsPerPage, "code", "severity", "cluster")
	p := findingsPage{n, openFindings(db, n.Typed, findingsPerPage, skip)}

	total := 0
	if len(p.Findings) > 0 {
		total = p.Findings[0].Total
	}
	p.link(r, skip, len(p.Findings), total)
	return p, nil
}
