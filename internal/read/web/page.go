package web

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"html/template"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
	"github.com/gpuledger/gpuledger/internal/read/viewer"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

//go:embed assets sql templates
var files embed.FS

var templates = template.Must(template.New("").Funcs(formats).ParseFS(files, "templates/*.html"))

// A frame is what every page shows around its own content.
type frame struct {
	Now       time.Time
	Simulated bool
	Viewer    string     // the user to whose jobs the page is limited; empty for an operator
	Behind    *time.Time // since when the views wait to be refreshed, if for long

	Outage     string // which part of the pipeline fails, and how
	HeardUntil *time.Time

	Title, Section, Search string
	Reloads                bool
	Page                   any

	template string // where a loader chooses another
	status   int
	finish   func() error // work that needs no database, and so should hold no connection
}

// A problem is a page that says why there is no other.
type problem struct {
	Status        int
	Title, Advice string
}

func (p problem) Error() string { return p.Title }

// A loader reads one page's content, and names the page in its frame.
type loader func(db *reading, r *http.Request, f *frame) (any, error)

func (s *Server) page(name string, admitted audience, load loader) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), s.config.Timeout)
		defer cancel()
		f, err := s.read(r.WithContext(ctx), admitted, load)
		var known problem
		switch {
		case err == nil:
			s.render(w, cmp.Or(f.status, http.StatusOK), cmp.Or(f.template, name), f)
		case errors.Is(err, errForOperators) && r.URL.Path == "/":
			http.Redirect(w, r, "/jobs", http.StatusSeeOther)
		case errors.As(err, &known):
			s.refuse(w, known)
		case r.Context().Err() != nil: // nobody is waiting
		case ctx.Err() != nil || pgerror.HasCode(err, pgerror.QueryCanceled):
			s.config.Logger.Warn("a page ran out of time", "page", name, "error", err)
			s.refuse(w, problem{http.StatusGatewayTimeout, "The database took too long",
				"The page was stopped after " + s.config.Timeout.String() + ". Try again, or choose a shorter period."})
		case pgerror.HasCode(err, pgerror.UnableToConnect):
			failure, _ := errors.AsType[*pgconn.PgError](err)
			s.config.Logger.Error("cannot read a page", "page", name, "error", err, "detail", failure.Detail)
			s.refuse(w, problem{http.StatusServiceUnavailable, "A member of the hub is down",
				"The hub " + failure.Message + ". It shows nothing without all its members."})
		default:
			s.config.Logger.Error("cannot read a page", "page", name, "error", err)
			s.refuse(w, problem{http.StatusServiceUnavailable, "The database cannot be read",
				"The server's log says why. After an upgrade, run gpuledger migrate."})
		}
	})
}

var errForOperators = problem{http.StatusForbidden, "That page is for operators", "Your own jobs are under Jobs."}

func (s *Server) read(r *http.Request, admitted audience, load loader) (f frame, err error) {
	typed := r.URL.Path
	for _, values := range r.URL.Query() {
		typed += strings.Join(values, "")
	}
	if len(typed) > 1000 || !utf8.ValidString(typed) || strings.ContainsRune(typed, 0) {
		return f, problem{http.StatusBadRequest, "That is not a name",
			"Names and searches are text of at most 1,000 bytes."}
	}
	select {
	case s.admitted <- struct{}{}:
		defer func() { <-s.admitted }()
	default:
		return f, problem{http.StatusTooManyRequests, "Too many pages at once", "Try again in a moment."}
	}

	f, err = s.readSnapshot(r, admitted, load)
	if err == nil && f.finish != nil {
		err = f.finish()
	}
	return f, err
}

// readSnapshot reads a whole page from one, so that its parts agree.
func (s *Server) readSnapshot(r *http.Request, admitted audience, load loader) (f frame, err error) {
	pooled, err := s.pool.Acquire(r.Context())
	if err != nil {
		return f, err
	}
	defer pooled.Release() // it drops a connection whose transaction could not be ended

	db := &reading{ctx: r.Context(), conn: pooled.Conn()}
	user, _ := r.Context().Value(userKey{}).(string)
	defer viewer.End(db.ctx, db.conn)
	if err := viewer.Begin(db.ctx, db.conn, s.config.Timeout, user); err != nil {
		return f, err
	}
	_, db.err = db.conn.Exec(db.ctx, viewer.UTCSQL)
	f = one[frame](db, "frame", pgx.NamedArgs{"simulated": bus.SimulatedCluster})
	switch {
	case db.err != nil:
		return f, db.err
	case f.Viewer != "" && admitted == operators:
		return f, errForOperators
	}

	f.Page, err = load(db, r, &f)
	return f, cmp.Or(db.err, err)
}

func (s *Server) refuse(w http.ResponseWriter, p problem) {
	// A page that is kept open comes back by itself when the database does.
	isTemporary := p.Status >= http.StatusTooManyRequests
	s.render(w, p.Status, "problem", frame{Title: p.Title, Page: p, Reloads: isTemporary})
}

func (s *Server) render(w http.ResponseWriter, status int, name string, f frame) {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name+".html", f); err != nil {
		s.config.Logger.Error("cannot draw a page", "page", name, "error", err)
		http.Error(w, "The page cannot be drawn. The server's log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// The templates escape markup. This shows the characters in users' text that would hide or reorder it.
	for line := range strings.SplitSeq(page.String(), "\n") {
		_, _ = io.WriteString(w, terminal.Printable(line)+"\n")
	}
}
