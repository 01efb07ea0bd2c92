package web

import (
	"net/http"
	"path"
	"strings"
)

// An audience is who may open a page. What a user then sees is up to Postgres.
type audience int

const (
	operators audience = iota
	users
)

// pages has the handler of each path.
func (s *Server) pages() map[string]http.Handler {
	return map[string]http.Handler{
		"/{$}":          s.page("fleet", operators, loadFleet),
		"/jobs":         s.page("jobs", users, loadJobs),
		"/jobs/{job}":   s.page("job", users, loadJob),
		"/findings":     s.page("findings", users, loadFindings),
		"/hosts":        s.page("hosts", operators, loadHosts),
		"/hosts/{host}": s.page("host", operators, loadHost),
		"/plan":         s.planPage(),
	}
}

func (s *Server) routes() http.Handler {
	routes := http.NewServeMux()
	for pattern, page := range s.pages() {
		routes.Handle("GET "+pattern, page)
		if !strings.Contains(pattern, "{") {
			routes.HandleFunc("GET "+pattern+"/{$}", func(w http.ResponseWriter, r *http.Request) {
				http.Redirect(w, r, strings.TrimSuffix(pattern+"?"+r.URL.RawQuery, "?"), http.StatusMovedPermanently)
			})
		}
	}

	routes.HandleFunc("GET /assets/{file}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "private, max-age=300")
		http.ServeFileFS(w, r, files, "assets/"+path.Base(r.PathValue("file")))
	})
	routes.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) {
		s.refuse(w, problem{http.StatusNotFound, "No such page",
			"Start from the fleet, or search for a job or a host."})
	})
	return routes
}
