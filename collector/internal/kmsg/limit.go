package kmsg

import (
	"time"

	"github.com/gpuledger/gpuledger/internal/text/optional"
	"github.com/gpuledger/gpuledger/schema"
)

// mostOfAKind is how many events of one kind are kept from a minute. A flood of one kind hides no other.
const mostOfAKind = 32

// A Limit thins out a flood of events. The zero value is ready.
type Limit struct {
	since  int64 // the start of the minute
	counts map[string]int
	faults map[fault]bool
}

// A fault stands for all of one process on one card. One wrong kernel makes the driver log ten.
type fault struct {
	event            string
	domain, location uint32
	pid              int32
}

// Apply returns the events to keep, and how many others were left out that told something new.
func (l *Limit) Apply(events []schema.CardEvent) (kept []schema.CardEvent, leftOut int64) {
	for _, event := range events {
		if l.counts == nil || event.AtNS-l.since >= int64(time.Minute) {
			*l = Limit{since: event.AtNS, counts: map[string]int{}, faults: map[fault]bool{}}
		}

		same := fault{
			event.Event,
			optional.OrZero(event.Domain), optional.OrZero(event.LocationID), optional.OrZero(event.LoggedPID),
		}
		switch {
		case l.faults[same]:
		case l.counts[event.Event] == mostOfAKind:
			leftOut++
		default:
			l.faults[same] = event.Event == schema.PageFault || event.Event == schema.RetryPageFault
			l.counts[event.Event]++
			kept = append(kept, event)
		}
	}
	return kept, leftOut
}
