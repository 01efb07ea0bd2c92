package joblist

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	_ "embed" // for the query
)

//go:embed find.sql
var findSQL string

// mostJudged bounds how many jobs one page looks at for the verdicts clean and unknown, which take time to work out.
const mostJudged = 1000

// mostSorted is the number of jobs from which the index gives their order sooner than a sort.
const mostSorted = 5000

// A Window is which of the jobs are wanted. With neither cursor it is the newest.
type Window struct {
	Size          int
	After, Before string // a cursor of an earlier page
	Skip          int
}

// A Page is some jobs, newest first. A job that arrives later moves none from one page to another.
type Page struct {
	Keys         []string
	Count        int  // on all pages
	IsAtMost     bool // the count takes in jobs that were not judged
	Older, Newer string
	IsFirst      bool
}

// A place is where a job stands in the list.
type place struct {
	At      time.Time
	ID, Key string
}

func (p place) cursor() string { return fmt.Sprintf("%d_%s_%x", p.At.UnixMicro(), p.Key, p.ID) }

var cursorParts = regexp.MustCompile(`^(-?\d{1,17})_([-0-9a-f]{36})_((?:[0-9a-f]{2})*)$`)

func readCursor(cursor string) (place, error) {
	if part := cursorParts.FindStringSubmatch(cursor); part != nil {
		micros, _ := strconv.ParseInt(part[1], 10, 64)
		id, _ := hex.DecodeString(part[3])
		if uuid.Validate(part[2]) == nil && utf8.Valid(id) && !slices.Contains(id, 0) {
			return place{time.UnixMicro(micros), string(id), part[2]}, nil
		}
	}
	return place{}, Mistake{errors.New("the link to that page is damaged: start again from the first")}
}

// Find returns a page of the jobs that pass a filter. The connection's time zone must be UTC.
func Find(ctx context.Context, db *pgx.Conn, filter Filter, window Window) (*Page, error) {
	s, err := filter.selection(ctx, db)
	if err != nil {
		return nil, err
	}
	places, all, ahead, err := s.candidates(ctx, db, window)
	if err != nil {
		return nil, err
	}

	p := &Page{Count: all}
	shown, looked := places, places
	if s.toJudge != "" {
		if shown, err = judge(ctx, db, places, s.toJudge); err != nil {
			return nil, err
		}
		if p.IsAtMost = len(places) < all; !p.IsAtMost {
			p.Count = len(shown)
		}
		if len(shown) > window.Size {
			shown = shown[:window.Size]
			looked = places[:slices.Index(places, shown[window.Size-1])+1]
		}
	}
	for _, job := range shown {
		p.Keys = append(p.Keys, job.Key)
	}

	hasBehind := all > ahead || window.Skip > 0
	if len(looked) > 0 && hasBehind {
		p.Newer = looked[0].cursor()
	}
	if len(looked) > 0 && ahead > window.Skip+len(looked) {
		p.Older = looked[len(looked)-1].cursor()
	}
	p.IsFirst = !hasBehind
	if window.Before != "" {
		slices.Reverse(p.Keys)
		p.Older, p.Newer, p.IsFirst = p.Newer, p.Older, p.Older == "" && len(looked) > 0
	}
	return p, nil
}

// candidates returns the next jobs from the window's cursor on, how many there are in all, and how many from there on.
func (s *selection) candidates(
	ctx context.Context, db *pgx.Conn, window Window,
) (places []place, all, ahead int, err error) {
	from, beyond, order := place{At: time.UnixMicro(1 << 58), Key: uuid.Max.String()}, "<", "DESC"
	switch {
	case window.Before != "":
		beyond, order = ">", "ASC"
		from, err = readCursor(window.Before)
	case window.After != "":
		from, err = readCursor(window.After)
	}
	if err != nil {
		return nil, 0, 0, err
	}

	s.args["at"], s.args["first_id"], s.args["key"] = from.At, from.ID, from.Key
	s.args["skip"], s.args["limit"] = window.Skip, window.Size
	if s.toJudge != "" {
		s.args["limit"] = max(mostJudged, window.Size)
	}

	// A few jobs are read once and sorted. Many are counted, and a page of them is then found by an index.
	for _, way := range []struct{ reading, limit string }{
		{"MATERIALIZED", fmt.Sprint("LIMIT ", mostSorted)},
		{"NOT MATERIALIZED", ""},
	} {
		query := fmt.Sprintf(findSQL, way.reading, strings.Join(s.conditions, " AND "), way.limit, beyond, order)
		if err := db.QueryRow(ctx, query, s.args).Scan(&all, &ahead, &places); err != nil {
			return nil, 0, 0, fmt.Errorf("find the jobs: %w", err)
		}
		if all < mostSorted {
			break
		}
	}
	return places, all, ahead, nil
}

// judge keeps the jobs that have a verdict.
func judge(ctx context.Context, db *pgx.Conn, places []place, verdict string) ([]place, error) {
	keys := make([]string, len(places))
	for i, job := range places {
		keys[i] = job.Key
	}

	const query = "SELECT ARRAY(SELECT job_key FROM job_verdicts WHERE job_key = ANY ($1::uuid[]) AND verdict = $2)"
	if err := db.QueryRow(ctx, query, keys, verdict).Scan(&keys); err != nil {
		return nil, fmt.Errorf("judge the jobs: %w", err)
	}
	isOther := func(job place) bool { return !slices.Contains(keys, job.Key) }
	return slices.DeleteFunc(slices.Clone(places), isOther), nil
}
