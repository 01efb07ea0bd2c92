package ingest_test

import (
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// Until a quarter has its partition, its hours lie in the default one. They move without a change.
func TestHoursMoveIntoTheirQuarters(t *testing.T) {
	s := stacktest.New(t)
	s.BeginQuarters(9)
	turn := time.Now().UTC()
	turn = time.Date(turn.Year(), turn.Month()-(turn.Month()-1)%3-3, 1, 0, 0, 0, 0, time.UTC)
	h := simulate.NewHost(t.TempDir(), "gpu1", simulate.MI300X, turn)
	job := simulate.PastJob{
		ID: "1", From: turn.Add(-time.Hour), To: turn.Add(2 * time.Hour), Granted: []int{0}, Uses: []int{0},
	}
	h.Replay(simulate.Run{From: job.From, To: job.To, Jobs: []simulate.PastJob{job}, Closely: true, WithSensors: true})
	s.Must(h.Publish(t.Context(), s.NATS))
	s.Wait()

	const hours = `SELECT hour, granted_hours, working_hours > 0
		FROM job_usage_hourly JOIN job_cards_hourly USING (job_key, hour) ORDER BY hour`
	before := s.Rows(hours)
	countPlaces := func() (places, waiting int) {
		s.Must(s.Admin.QueryRow(t.Context(), `
			SELECT count(DISTINCT tableoid), count(*) FILTER (WHERE tableoid::regclass::text LIKE '%later')
			FROM (SELECT tableoid FROM cache.hour UNION ALL SELECT tableoid FROM cache.card_hour) stored`,
		).Scan(&places, &waiting))
		return places, waiting
	}
	addQuarters := func() {
		var ingesters errgroup.Group
		for _, table := range []string{"cache.hour", "cache.card_hour", "cache.hour", "cache.card_hour"} {
			db := s.Connect(local.Ingester)
			ingesters.Go(func() error {
				_, err := db.Exec(t.Context(), "SELECT ledger.add_quarters($1::text::regclass)", table)
				return err
			})
		}
		s.Must(ingesters.Wait())
	}

	// A long query puts it off.
	query, err := s.Connect(local.Reader).Begin(t.Context())
	s.Must(err)
	_, err = query.Exec(t.Context(), hours)
	s.Must(err)
	addQuarters()
	s.Must(query.Rollback(t.Context()))
	if places, waiting := countPlaces(); places != 2 || waiting == 0 {
		t.Errorf("beside a reader, the hours lie in %d tables, and %d in the default ones", places, waiting)
	}

	for range 20 { // each may find another in its way, and leave the work to a later round
		if _, waiting := countPlaces(); waiting > 0 {
			addQuarters()
		}
	}
	if places, waiting := countPlaces(); places != 4 || waiting > 0 || len(before) != 3 {
		t.Errorf("%d hours lie in %d tables, and %d in the default ones", len(before), places, waiting)
	}
	s.Expect(hours, before...)

	s.Upgrade("facts", "jobs", "hosts")
	s.Wait()
	s.Expect(hours, before...)
	s.Expect("SELECT error FROM refresh_failures")
}
