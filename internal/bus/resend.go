package bus

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"
)

// A Resend asks the sender of a run that has lost facts to begin another, and so to send its whole state.
type Resend struct {
	RunID uuid.UUID  `json:"run_id"`
	Since *time.Time `json:"since"` // for a watcher, the last poll that landed whole
}

// ResendSubject is where a collector or a watcher is asked.
func ResendSubject(cluster, host string) string { return Inbox(cluster, host) + resendSuffix }

const resendSuffix = ".resend"

// AnyResendSubject matches every ResendSubject.
const AnyResendSubject = inboxRoot + ".*.*" + resendSuffix

// Ask sends the request. Nothing answers it, and one that is lost is made again at the run's next message.
func (r Resend) Ask(conn *nats.Conn, cluster, host string) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return conn.Publish(ResendSubject(cluster, host), text)
}

// A record that the ingester refuses is lost again in each new run. So after a few in a row, requests are
// followed only this often.
const (
	resendBurst = 10
	resendEvery = 5 * time.Minute
)

// Resends holds the requests that a sender has yet to follow.
type Resends struct {
	subscription *nats.Subscription
	requests     chan Resend
	allowed      *rate.Limiter
}

// ListenForResends keeps listening across outages of the broker, until Close.
func ListenForResends(conn *nats.Conn, cluster, host string) (_ *Resends, err error) {
	r := &Resends{requests: make(chan Resend, 64), allowed: rate.NewLimiter(rate.Every(resendEvery), resendBurst)}
	r.subscription, err = conn.Subscribe(ResendSubject(cluster, host), func(msg *nats.Msg) {
		var request Resend
		if json.Unmarshal(msg.Data, &request) != nil || request.RunID == uuid.Nil {
			return
		}
		select {
		case r.requests <- request:
		default:
		}
	})
	return r, err
}

// Due returns a request to end the run, if there is one. Requests for earlier runs have been met already.
func (r *Resends) Due(run uuid.UUID) (request Resend, isDue bool) {
	for len(r.requests) > 0 {
		if next := <-r.requests; next.RunID == run {
			request, isDue = next, true
		}
	}
	return request, isDue && r.allowed.Allow()
}

// Close stops listening.
func (r *Resends) Close() { _ = r.subscription.Unsubscribe() } // it fails only if the connection is closed
