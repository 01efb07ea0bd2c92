package endtoend

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/ask"
	"github.com/gpuledger/gpuledger/internal/read/web"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func (s shell) reading(stack *stacktest.Stack) shell {
	return s.with("GPULEDGER_DATABASE_URL=" + stack.URL(local.Reader))
}

// readsTheDemo runs every reader on a copy or a hub of the demo's database, and compares with that what cannot
// change from one moment to the next.
func readsTheDemo(s shell, demo, other *stacktest.Stack) {
	for _, line := range []string{
		"report 4211 --cluster simulated --all",
		"report 4222 --format json",
		"report 4801 --format markdown",
		"report 4213 --against 4212",
		"report 4219 --brief --as user1",
		"jobs --user user1 --state failed --until 3d",
		"trace 4222",
		"explain --host sim-mi250x-1 --grant 4-7 HIP_VISIBLE_DEVICES=4,5",
	} {
		argv := strings.Fields("gpuledger " + line)
		if got, want := s.reading(other).run(argv...), s.reading(demo).run(argv...); got != want {
			s.Errorf("%s:\n%s\nwant:\n%s", line, got, want)
		}
	}
	s = s.reading(other)
	s.fails("Its GRES indexes are 0-7", "gpuledger", "explain", "--host", "sim-mi250x-1", "--grant", "99")
	s.fails("is unknown", "gpuledger", "report", "4211", "--cluster", "simulated", "--as", "user1")
	s.says("gpuledger plan --cluster simulated --add MI300X=16", "MI300X 9 25")
	// The clean job has ended. One that runs would lose its verdict once the demo's hosts count as silent.
	for job, want := range map[string]int{"4234": 0, "4214": 2, "4211": 3, "4711": 4, "no-such-job": 1} {
		cmd := s.command("gpuledger", "report", job, "--brief", "--exit-code", "--cluster", "simulated")
		if output, _ := cmd.Output(); cmd.ProcessState.ExitCode() != want || strings.Count(string(output), "\n") > 7 {
			s.Errorf("the brief report on %s ends with %s, want %d:\n%s", job, cmd.ProcessState, want, output)
		}
	}

	for _, question := range ask.Questions() {
		s.run("gpuledger", "ask", question.Name)
	}
	for _, view := range other.Rows("SELECT viewname FROM pg_views WHERE schemaname = 'public'") {
		other.Rows("SELECT * FROM " + view + " LIMIT 3")
	}
	s.run("gpuledger", "sql", "--format", "parquet", "SELECT * FROM jobs")

	origin := servePages(other)
	for path, want := range map[string]string{
		"/": "MI300X", "/jobs": "4211", "/jobs/4222": "STRAGGLER", "/hosts/sim-mi250x-1": "MI250X",
		"/findings": "GPU_MISSING", "/hosts": "sim-mi250x-1",
	} {
		if status, page := fetchPage(s, origin+path); status != http.StatusOK || !strings.Contains(page, want) {
			s.Errorf("%s gave %d:\n%s", path, status, page)
		}
	}
}

func servePages(stack *stacktest.Stack) (origin string) {
	config := web.Config{DatabaseURL: stack.URL(local.Reader), Timeout: time.Minute, Logger: slog.Default()}
	server, err := web.Listen("127.0.0.1:0", config)
	stack.Must(err)
	stack.Background(server.Run)
	return server.Origin()
}

func fetchPage(s shell, url string) (status int, page string) {
	response, err := http.Get(url)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, string(text)
}

func TestEveryReaderWorksOnAStandby(t *testing.T) {
	t.Parallel()
	primary := stacktest.Apart(t)
	standby := primary.Standby()
	primary.Demo()
	s := newShell(t).with("GPULEDGER_NATS_URL=" + primary.NATSURL)
	if status := s.reading(standby).run("gpuledger", "status", "--wait"); !strings.Contains(status, "on a standby") {
		t.Errorf("the status is:\n%s", status)
	}
	readsTheDemo(s, primary, standby)

	// What has not been replayed is not yet there, and waiting for it says so.
	standby.Exec("SELECT pg_wal_replay_pause()")
	standby.Eventually("SELECT now() - pg_last_xact_replay_timestamp() > '1 second'", "t")
	s.reading(standby).fails("behind", "gpuledger", "status", "--wait", "--timeout", "10s")
}

// collectOne stores a running job of a simulated host of another cluster.
func collectOne(s *stacktest.Stack, cluster, job string) {
	h := s.Host("node", simulate.MI210)
	h.Start(simulate.Process{Job: job, Granted: []int{0}, Uses: []int{0}, Age: time.Hour})
	h.Tick()
	config := s.CollectorConfig(h)
	config.Cluster = cluster
	config.Once = true
	s.Must(collector.Run(s.Context(), s.NATS, config))
	s.Wait()
}

func TestAHubShowsItsMembersAsOne(t *testing.T) {
	t.Parallel()
	east, west, hub := stacktest.Apart(t), stacktest.Apart(t), stacktest.Idle(t)
	east.Demo()
	collectOne(west, "lab", "4211")
	hub.Unmigrate()
	s := newShell(t)
	member := func(name string, stack *stacktest.Stack) string { return name + "=" + stack.URL(local.Reader) }
	join := func(role string, members ...string) []string {
		return append([]string{"gpuledger", "hub", "--database-url", hub.URL(role)}, members...)
	}
	both := []string{member("east", east), member("west", west)}

	s.fails("must be a superuser's", join(local.Owner, both...)...)
	if said := s.run(join(local.Superuser, both...)...); said != "east: simulated\nwest: lab\n" {
		t.Errorf("hub said %q", said)
	}
	readsTheDemo(s, east, hub)
	hub.Expect("SELECT cluster FROM jobs WHERE job_id = '4211' ORDER BY 1", "lab", "simulated")
	hub.Expect("SELECT count(*) FROM gpu_models WHERE model = 'MI210'", "1")
	hub.Expect("SELECT count(*) FROM refresh_backlog", "1")
	const usage = "SELECT count(*), sum(granted_hours)::int FROM usage_between(now() - interval '9 days', now())"
	hub.Expect(usage+" WHERE cluster = 'simulated'", east.Rows(usage)...)
	if status := s.reading(hub).run("gpuledger", "status"); !strings.Contains(status, "east: 1 at work; west: 1 at") {
		t.Errorf("the status is:\n%s", status)
	}

	t.Run("filters reach the members", func(t *testing.T) {
		for _, filter := range []string{"hosts WHERE cluster = 'lab'", "kernel_launches WHERE job_id = '4222'"} {
			plan := strings.Join(hub.Rows("EXPLAIN VERBOSE SELECT * FROM "+filter), "\n")
			view, condition, _ := strings.Cut(filter, " WHERE ")
			if strings.Count(plan, fmt.Sprintf("FROM public.%s WHERE ((%s", view, condition)) != 2 {
				t.Errorf("%s:\n%s", filter, plan)
			}
		}
	})

	t.Run("a reader gets no login and no way out", func(t *testing.T) {
		hub.Expect("SELECT count(umoptions) FROM pg_user_mappings", "0")
		s.in(t).reading(hub).fails("permission denied", "gpuledger", "sql", "SELECT hub.dblink_connect('east')")
	})

	t.Run("mistakes change nothing", func(t *testing.T) {
		s := s.in(t)
		twin := stacktest.New(t)
		collectOne(twin, "lab", "1")
		s.fails(`west and twin both have a cluster named "lab"`, join(local.Owner, both[1], member("twin", twin))...)
		s.fails("it is named twice", join(local.Owner, both[0], both[0])...)
		s.fails("it is a hub itself", join(local.Owner, member("self", hub))...)
		s.fails("password authentication failed", join(local.Owner, strings.Replace(both[0], "@", "x@", 1))...)
		s.fails("holds records", "gpuledger", "hub", "--database-url", twin.URL(local.Superuser), both[0])
		s.fails("is a hub", "gpuledger", "ingest", "--database-url", hub.URL(local.Ingester), "--nats-url", hub.NATSURL)
		hub.Expect("SELECT DISTINCT cluster FROM hosts ORDER BY 1", "lab", "simulated")
	})

	// An upgrade keeps it a hub, and keeps a site's own view.
	_, err := hub.Connect(local.Owner).Exec(t.Context(), `CREATE VIEW own AS SELECT DISTINCT cluster FROM hosts;
		GRANT SELECT ON own TO gpuledger_reader; DELETE FROM ledger.rules_version`)
	s.must(err)
	s.run("gpuledger", "migrate", "--database-url", hub.URL(local.Owner))
	hub.Expect("SELECT * FROM own ORDER BY 1", "lab", "simulated")

	west.Server.Stop()
	const down = `could not connect to server "west"`
	for _, line := range []string{"report 4222", "ask idle-holders", "status", "explain --host sim-mi250x-1"} {
		s.reading(hub).fails(down, strings.Fields("gpuledger "+line)...)
	}
	s.reading(hub).fails(down, "gpuledger", "sql", usage)
	if status, page := fetchPage(s, servePages(hub)); status == http.StatusOK || !strings.Contains(page, "west") {
		t.Errorf("the fleet's page gave %d:\n%s", status, page)
	}

	s.run(join(local.Owner, both[0])...)
	hub.Expect("SELECT * FROM own", "simulated")
	hub.Expect("SELECT srvname FROM pg_foreign_server", "east")
}
