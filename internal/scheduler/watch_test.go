package scheduler_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/status"
	"github.com/gpuledger/gpuledger/internal/scheduler"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

type answer struct {
	scheduler.Listing
	err error
}

// A script is a scheduler whose every answer a test gives.
type script struct {
	*stacktest.Stack
	answers chan answer
	asked   chan struct{}
}

func (s script) Poll(ctx context.Context) (scheduler.Listing, error) {
	select {
	case s.asked <- struct{}{}:
	case <-ctx.Done():
	}
	select {
	case a := <-s.answers:
		return a.Listing, a.err
	case <-ctx.Done():
		return scheduler.Listing{}, ctx.Err()
	}
}

func watch(stack *stacktest.Stack) (s script, stop func()) {
	s = script{stack, make(chan answer), make(chan struct{})}
	config := scheduler.Config{
		Cluster: "lab", Scheduler: "slurm", SpoolDir: s.TempDir(), SpoolBytes: 16 << 20, Interval: time.Millisecond,
		Logger: s.Logger(),
	}
	stop = s.Background(func(ctx context.Context) error { return scheduler.Run(ctx, s.NATS, config, s) })
	<-s.asked
	return s, stop
}

// gives returns when the answer can be queried.
func (s script) gives(a answer) {
	s.Helper()
	const latest = "SELECT max(last_heartbeat_at) FROM watchers"
	s.Eventually("SELECT count(*) FROM watchers", "1")
	before := s.Rows(latest)[0]
	s.answers <- a
	<-s.asked
	s.Eventually("SELECT ("+latest+") > '"+before+"'", "t")
	s.Wait()
}

func (s script) lists(jobs ...*schema.Accounting) {
	s.Helper()
	s.gives(answer{Listing: scheduler.Listing{Jobs: jobs, Nodes: []*schema.Offer{node("n1")}}})
}

var anHourAgo = time.Now().Add(-time.Hour).Truncate(time.Second)

func running(id string) *schema.Accounting {
	return &schema.Accounting{
		Job:         schema.Job{Scheduler: "slurm", JobID: id},
		SubmittedAt: anHourAgo, StartedAt: &anHourAgo, State: new("RUNNING"), GPUCount: new(int32(2)),
		Placement: &schema.Placement{Hosts: []string{"n1"}},
	}
}

func node(name string, flags ...string) *schema.Offer {
	return &schema.Offer{Node: name, GPUs: new(int32(8)), Flags: append([]string{}, flags...)}
}

const states = "SELECT job_id, state, ended_at FROM jobs ORDER BY job_id"

func TestOnlyChangesAreSent(t *testing.T) {
	s, _ := watch(stacktest.New(t))
	s.lists(running("1"), running("2"))
	sent, err := s.NATS.SubscribeSync(schema.Subject{Lane: schema.Facts}.Pattern())
	s.Must(err)
	s.lists(running("1"), running("2"))

	ended := running("2")
	ended.State, ended.EndedAt = new("COMPLETED"), new(anHourAgo.Add(time.Minute))
	s.lists(running("1"), ended)
	for _, want := range []string{"poll", "accounting", "poll"} {
		message, err := sent.NextMsg(time.Minute)
		s.Must(err)
		if !strings.Contains(message.Subject, want) {
			t.Fatalf("got %s, want a %s", message.Subject, want)
		}
	}
	s.Expect("SELECT job_id, jobs.state, last_seen_at = last_answer_at FROM jobs, watchers ORDER BY job_id",
		"1|running|t", "2|ended|f")
}

func TestAControllerThatFailsEndsNothing(t *testing.T) {
	s, _ := watch(stacktest.New(t))
	s.lists(running("1"))
	for range 4 {
		s.gives(answer{err: errors.New("it is \x1b[31mdown")})
	}
	s.Expect(states, "1|running|NULL")
	s.Expect("SELECT node, state FROM host_offers", "n1|up")

	var out strings.Builder
	s.Must(status.Print(t.Context(), &out, s.NATS, s.Reader))
	if text := out.String(); !strings.Contains(text, "slurm in lab: failing") || strings.Contains(text, "\x1b") {
		t.Errorf("status says:\n%q", text)
	}
	s.lists(running("1"))
	s.Expect("SELECT state, error FROM watchers", "reporting|NULL")
}

func TestAJobThatIsNoLongerListedHasNoEnd(t *testing.T) {
	s, _ := watch(stacktest.New(t))
	s.lists(running("1"), running("2"))
	lastListed := s.Rows("SELECT last_answer_at FROM watchers")[0]
	part := answer{Listing: scheduler.Listing{Unread: map[string]bool{"2": true}, Problem: errors.New("job 2 is odd")}}
	s.gives(part)
	s.gives(part)
	s.Expect(states, "1|running|NULL", "2|running|NULL")

	s.gives(part)
	s.Expect(states, "1|unknown|NULL", "2|running|NULL")
	s.Expect("SELECT last_seen_at FROM jobs WHERE job_id = '1'", lastListed)
	s.Expect("SELECT state, error FROM watchers", "failing|job 2 is odd")
	s.Expect("SELECT state FROM host_offers", "removed")

	s.lists(running("1"), running("2"))
	s.Expect(states, "1|running|NULL", "2|running|NULL")
	s.Expect("SELECT state FROM host_offer_history ORDER BY during", "up", "removed", "up")
}

func TestAWatcherThatStopsIsBelievedForTenMinutes(t *testing.T) {
	stack := stacktest.New(t)
	s, stop := watch(stack)
	s.lists(running("1"), running("2"))
	stop()
	s.Expect(states, "1|running|NULL", "2|running|NULL")

	s.Exec(`UPDATE ledger.watch
		SET polled_at = polled_at - ago, read_at = read_at - ago, received_at = received_at - ago
		FROM (SELECT interval '30 minutes' AS ago) _`)
	s.Expect("SELECT state FROM watchers", "silent")
	s.Expect(states, "1|unknown|NULL", "2|unknown|NULL")

	// The next one lists only what still runs. The other's hours stop where it was last listed.
	s, _ = watch(stack)
	s.Eventually("SELECT state FROM watchers", "starting")
	s.lists(running("2"))
	s.Expect(states, "1|unknown|NULL", "2|running|NULL")
	s.Eventually("SELECT job_id, round(granted_hours) FROM job_usage ORDER BY job_id", "1|1", "2|2")
	s.Expect("SELECT state FROM host_offer_history", "up")
}

func TestOnlyAWatcherSpeaksForNodes(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("n1", simulate.MI210)
	simulate.Report(h, schema.Facts, h.Epoch, *node("n2", "DRAIN"))
	s.Collect(h)
	s.Expect("SELECT node FROM host_offers")
	s.Expect("SELECT reason LIKE '%only a scheduler''s watcher%' FROM quarantine", "t")
}

func TestAWatcherWhoseFactsWereLostSendsAllAgain(t *testing.T) {
	stack := stacktest.Idle(t)
	stop := stack.Ingest(ingest.Config{})
	s, _ := watch(stack)
	s.lists(running("1"))
	lastWhole := s.Rows("SELECT last_answer_at FROM watchers")[0]

	stop()
	both := answer{Listing: scheduler.Listing{Jobs: []*schema.Accounting{running("1"), running("2")}}}
	s.answers <- both
	<-s.asked
	js, err := jetstream.New(s.NATS)
	s.Must(err)
	stream, err := js.Stream(t.Context(), bus.StreamName(schema.Facts))
	s.Must(err)
	poll := schema.Subject{Kind: schema.Poll{}.Kind()}.Pattern()
	for held := 0; held == 0; time.Sleep(10 * time.Millisecond) {
		info, err := stream.Info(t.Context(), jetstream.WithSubjectFilter(poll))
		s.Must(err)
		held = len(info.State.Subjects)
	}
	s.Must(stream.Purge(t.Context()))

	requests, err := s.NATS.SubscribeSync(bus.AnyResendSubject)
	s.Must(err)
	stack.Ingest(ingest.Config{})
	s.gives(both)
	s.Expect("SELECT last_answer_at FROM watchers", lastWhole)
	_, err = requests.NextMsg(time.Minute)
	s.Must(err)

	for range 3 { // one poll may be under way, and the request may come during the next
		s.gives(both)
	}
	s.Expect(states, "1|running|NULL", "2|running|NULL")
}
