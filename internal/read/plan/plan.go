// Package plan replays a period's jobs on a changed fleet, and sets the result beside a replay of the fleet as it was
// and beside what really happened. It reads only public views. docs/planning.md states its model.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// A Request is what the user typed. Every part may be empty.
type Request struct {
	Cluster, Since, Until string

	Add, Retire, Partition []string
	MoveTo, Speed          string
	MoveUnknown            bool
	Growth                 string
	ReclaimIdle            bool

	TargetWait string
	Curve      bool // also tries other numbers of hosts
}

// A Refusal says what is wrong with a request, and what would be right.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// A Plan is the answer. A figure that is nil is unknown, or has no job to rest on.
type Plan struct {
	Cluster   string    `json:"cluster"`
	Simulated bool      `json:"simulated"`
	Since     time.Time `json:"since"`
	Until     time.Time `json:"until"`
	Changes   []string  `json:"changes"`

	Target    *Target    `json:"target"`
	Purchases []Purchase `json:"purchases"` // for each model, if there is a target
	Warnings  []string   `json:"warnings"`

	Waits    []Waits    `json:"waits"`
	Fleet    []Fleet    `json:"fleet"`
	NeverRun []NeverRun `json:"never_run"`
	Curves   []Curve    `json:"curves"`
	Accuracy []Accuracy `json:"accuracy"`
	Notes    []string   `json:"notes"`
}

// Compared holds a figure for what really happened, for a replay of the fleet as it was, and for one of the plan.
type Compared[T any] struct {
	Real   T `json:"real"`
	Replay T `json:"replay"`
	Plan   T `json:"plan"`
}

// A Study is all that a request needs from the database.
type Study struct {
	record      *record
	changes     *changes
	suggestions []string
}

// Read checks a request, and reads its period. The connection's time zone must be UTC.
func Read(ctx context.Context, db *pgx.Conn, request Request) (*Study, error) {
	r, err := openRecord(ctx, db, request)
	if err != nil {
		return nil, err
	}
	if err := r.loadFleet(); err != nil {
		return nil, err
	}
	c, err := r.readChanges(request)
	if err != nil {
		return nil, err
	}
	suggestions, err := r.suggestSpeeds(c)
	if err != nil {
		return nil, err
	}
	return &Study{r, c, suggestions}, r.loadJobs(c)
}

// Replay answers the request. It reads nothing more.
func (s *Study) Replay(ctx context.Context) (*Plan, error) {
	r, c := s.record, s.changes
	p := &Plan{
		Cluster: r.cluster, Simulated: r.isSimulated(), Since: moment(r.since), Until: moment(r.until),
		Changes: c.words(), Target: c.target,
	}
	asItWas, changed := r.apply(&changes{}), r.apply(c)
	var replayed, planned *outcome
	var replays errgroup.Group
	replays.Go(func() (err error) {
		replayed, err = asItWas.replay(ctx)
		return err
	})
	replays.Go(func() (err error) {
		if c.target != nil {
			p.Purchases, err = changed.buyUntil(ctx, *c.target)
		}
		if err == nil && (len(p.Changes) > 0 || c.target != nil) {
			planned, err = changed.replay(ctx)
		}
		return err
	})
	err := replays.Wait()
	if err != nil {
		return nil, err
	}
	planned = cmp.Or(planned, replayed)

	all := Compared[*outcome]{asItWas.asItHappened(), replayed, planned}
	p.Waits, p.Fleet, p.NeverRun = compareWaits(all), r.compareFleets(all), neverRun(all)
	p.Accuracy = accuracy(p.Waits)
	p.Warnings = r.warnings(p, all)
	p.Notes = slices.Concat(changed.notes(c, planned), s.suggestions, r.notes())
	if c.curve {
		p.Curves, err = changed.curves(ctx, c, p)
	}
	return p, err
}

func moment(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }
