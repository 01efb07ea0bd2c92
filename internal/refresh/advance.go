package refresh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
)

// A turn takes as many marks as it can do in a turn's time, within these bounds, or a twentieth as many jobs or hosts.
const (
	turnTime     = time.Second
	smallBatch   = 400
	fullBatch    = 2000
	marksPerItem = 20
)

// An outcome is how far a stage got with its queue.
type outcome int

const (
	didNothing outcome = iota
	didAll
	leftSome
)

// queueSQL counts a queue's items up to a limit, and tells for how long the oldest has waited.
const queueSQL = `SELECT count(*), greatest(now() - min(since), '0')
	FROM (SELECT since FROM %s ORDER BY since LIMIT $1) oldest`

// advance gives a turn to each worker for which the stage has a batch, once an item has waited for so long.
// If its SQL fails on some data or takes too long, the batch shrinks until that data is alone.
func (r *Refresher) advance(ctx context.Context, s *stage, after time.Duration) (outcome, error) {
	var queued int
	var waited time.Duration
	err := s.pool.QueryRow(ctx, fmt.Sprintf(queueSQL, s.Queue), s.workers*s.size()+1).Scan(&queued, &waited)
	if err != nil || queued == 0 || waited < after {
		return didNothing, err
	}

	turns := make([]turn, min(1+(queued-1)/s.size(), s.workers))
	var workers sync.WaitGroup
	for i := range turns {
		workers.Go(func() { turns[i] = r.takeTurn(ctx, s) })
	}
	workers.Wait()

	var taken int
	var longest time.Duration
	for _, t := range turns {
		taken, longest, err = taken+t.taken, max(longest, t.lasted), cmp.Or(err, t.err)
	}

	switch {
	case s.batch > 1 && slices.ContainsFunc(turns, turn.tookTooLong):
		s.batch = 1
		return leftSome, nil
	case s.batch > 1 && slices.ContainsFunc(turns, turn.metBadData):
		s.batch /= 2
		return leftSome, nil
	case err != nil || taken == 0:
		return didNothing, err
	}

	s.batch = nextBatch(s.batch, longest)
	if taken < queued {
		return leftSome, nil
	}
	return didAll, nil
}

func (t turn) tookTooLong() bool { return pgerror.HasCode(t.err, pgerror.QueryCanceled) }
func (t turn) metBadData() bool  { return pgerror.IsBadData(t.err) }

// nextBatch sizes a batch by how long the last one took. It at most doubles, since bad data may be near.
func nextBatch(last int, took time.Duration) int {
	fitsTurn := int(float64(last) * turnTime.Seconds() / took.Seconds())
	wanted := max(fitsTurn, smallBatch)
	return min(wanted, 2*last, fullBatch)
}
