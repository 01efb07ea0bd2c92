package collector

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/schema"
)

// Each reading of a RAS counter is a request to the card's firmware, so there are few.
const (
	rasScans      = 300
	rasPauseScans = 10 // the least between two readings
	rasTries      = 6  // a card does not answer during a reset
)

// rasSource reads the cards' error counters now and then, and whenever it matters whose errors they are.
type rasSource struct {
	*collector
	readers cardReaders[*kfd.Errors]
	cards   map[string]lastErrors // by directory
	jobs    map[schema.Job]bool   // with only the fields that name them
	owed    int                   // readings
	tries   int
	readAt  int64 // the number of the last scan that read
	problem error
}

type lastErrors struct {
	kfd.Errors
	at time.Duration
}

// expectErrors asks for a reading if the driver has logged a reason for one.
func (r *rasSource) expectErrors(events []schema.CardEvent) {
	isReason := func(e schema.CardEvent) bool {
		return strings.HasPrefix(e.Event, "reset_") || e.Event == schema.FatalError ||
			e.Event == "uncorrectable_errors" || e.Event == "deferred_errors"
	}
	if slices.ContainsFunc(events, isReason) {
		r.owe(1)
	}
}

func (r *rasSource) owe(readings int) { r.owed, r.tries = max(r.owed, readings), 0 }

func (r *rasSource) scan(s *scan) error {
	hardware := r.topology.current
	if hardware == nil {
		return nil
	}
	isFirst := s.fresh || r.cards == nil
	if isFirst {
		r.cards = map[string]lastErrors{}
	}
	if s.every(rasScans) {
		r.owe(1)
	}
	r.noteJobs()

	if isFirst || s.last || r.owed > 0 && s.number-r.readAt >= rasPauseScans {
		r.readAt = s.number
		r.read(s, hardware)
	}
	return r.problem
}

// noteJobs asks for two readings when a job starts or ends. An error can be counted late, and the scheduler's clock
// may put a job's start after the first.
func (r *rasSource) noteJobs() {
	jobs := make(map[schema.Job]bool, len(r.jobs))
	for _, t := range r.processes.live {
		if t.EndedNS == nil {
			jobs[schema.Job{Scheduler: t.Scheduler, JobID: t.JobID, Attempt: t.Attempt}] = true
		}
	}
	if !maps.Equal(jobs, r.jobs) {
		r.jobs = jobs
		r.owe(2)
	}
}

func (r *rasSource) read(s *scan, hardware *kfd.Snapshot) {
	var all []*kfd.Errors
	all, r.problem = r.readers.read(hardware, s.timeout, func(card int) *kfd.Errors {
		return kfd.ReadErrors(hardware.CardDirs[card])
	})

	isWhole := r.problem == nil
	for i, dir := range hardware.CardDirs {
		last, isKnown := r.cards[dir]
		if all[i] == nil {
			isWhole = isWhole && !isKnown
			continue
		}
		r.cards[dir] = lastErrors{*all[i], s.uptime}
		if isKnown && last.Errors == *all[i] {
			continue
		}

		counts := errorCounts(hardware.Topology.Cards[i], *all[i])
		if isKnown {
			counts.UnchangedAtNS = new(int64(last.at))
		}
		emit(r.collector, schema.Facts, counts)
	}

	r.tries++
	if isWhole || r.tries >= rasTries && r.problem == nil {
		r.owed = max(r.owed-1, 0)
	}
}

func errorCounts(card schema.Card, read kfd.Errors) schema.ErrorCounts {
	counts := schema.ErrorCounts{
		Domain:        card.Domain,
		LocationID:    card.LocationID,
		Correctable:   read.Correctable,
		Uncorrectable: read.Uncorrectable,
	}
	if read.HasDeferred {
		counts.Deferred = &read.Deferred
	}
	if read.HasRetiredPages {
		counts.RetiredPages = &read.RetiredPages
	}
	return counts
}
