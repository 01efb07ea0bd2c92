package faulttest

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
	"github.com/gpuledger/gpuledger/schema"
)

func (w *world) awaitPage(url string, status int, lines ...string) (page string) {
	w.await(fmt.Sprintf("%s to give %d and %q", url, status, lines), func() bool {
		answer, err := http.Get(url)
		if err != nil {
			return false
		}
		defer answer.Body.Close()
		body, _ := io.ReadAll(answer.Body)
		page = string(body)
		for _, line := range lines {
			if !strings.Contains(page, line) {
				return false
			}
		}
		return answer.StatusCode == status
	})
	return page
}

func repositoryFile(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(testenv.Repository(t), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// An operator watches a small pipeline, with the built program, while things go wrong.
func TestWatching(t *testing.T) {
	s := stacktest.Idle(t)
	w := &world{T: t, binary: stacktest.Binary(t), logs: t.TempDir()}
	var network link
	broker := s.NATS.ConnectedAddr()
	env := []string{
		"GPULEDGER_DATA=" + t.TempDir(),
		"GPULEDGER_DATABASE_URL=" + s.URL(local.Ingester),
		"GPULEDGER_NATS_URL=" + s.NATSURL,
	}
	start := func(args ...string) (url string) {
		address := fmt.Sprint("127.0.0.1:", w.freePort())
		argv := slices.Concat([]string{w.binary}, args, []string{"--metrics-listen", address})
		w.newProcess(args[0], env, argv...).start()
		return "http://" + address
	}
	run := func(command string, want ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), w.binary, strings.Fields(command)...)
		cmd.Env = env
		output, _ := cmd.CombinedOutput()
		for _, pattern := range want {
			if !regexp.MustCompile(pattern).Match(output) {
				t.Errorf("%s lacks %q:\n%s", command, pattern, output)
			}
		}
		return string(output)
	}
	run("status", "Hosts +none yet", "Queues +unknown", "has `gpuledger ingest` been started")

	live, dead := s.Host("live", simulate.MI210), s.Host("dead", simulate.MI210)
	ingester := start("ingest")
	severed := strings.Replace(s.NATSURL, broker, w.via(&network, broker, verbatim, verbatim), 1)
	collector := start("collect", "--root", live.Root, "--nats-url", severed)
	w.awaitPage(ingester+"/readyz", http.StatusOK)
	w.awaitPage(collector+"/readyz", http.StatusOK)
	s.Must(bus.AwaitStreams(t.Context(), s.NATS))
	simulate.Report(dead, schema.Facts, time.Now().Add(-time.Hour), schema.Heartbeat{DroppedFacts: 2, DroppedDetail: 5})
	dead.Outbox = append(dead.Outbox, simulate.Message{Subject: dead.Outbox[0].Subject, Payload: []byte("junk")})
	s.Must(dead.Publish(t.Context(), s.NATS))
	metrics := w.awaitPage(ingester+"/metrics", http.StatusOK,
		`gpuledger_hosts{state="reporting"} 1`,
		`gpuledger_hosts{state="silent"} 1`,
		`gpuledger_dropped_messages{lane="detail"} 5`,
		"gpuledger_quarantined_messages 1",
		`gpuledger_stream_fill_ratio{lane="facts"} 0`,
		"refresh_seconds_total")
	metrics += w.awaitPage(collector+"/metrics", http.StatusOK,
		`gpuledger_collector_source_failing{source="topology"} 0`)
	watcher := start("watch", "slurm") // it has no PATH, so it finds none of Slurm's programs
	metrics += w.awaitPage(watcher+"/metrics", http.StatusOK, "gpuledger_watcher_polls_total 1")
	w.awaitPage(watcher+"/readyz", http.StatusServiceUnavailable, "gpuledger_watcher_up is 0")
	s.Eventually("SELECT state FROM watchers", "failing")
	checkNames(t, metrics)

	t.Log("\n" + run("status --wait",
		"Hosts +1 reporting, 1 silent",
		"Scheduler +slurm in default: failing; no answer yet; run scontrol",
		"Dropped +2 fact and 5 detail",
		"Quarantine +1 waiting",
		`(?s)dead.*silent.*live.*reporting`))
	listed := run("quarantine list --format csv", "dead.heartbeat,corrupt: the checksum")
	key := regexp.MustCompile(`(?m)^[0-9a-f]{8}`).FindString(listed)
	run("quarantine replay "+key, "0 stored, 1 still in quarantine")
	run("quarantine discard "+key, "1 discarded")
	run("status", "Quarantine +empty")

	network.cut(true)
	run("status --nats-url "+severed, "Hosts +1 reporting", "Queues +unknown", "connect to NATS")
	w.awaitPage(collector+"/readyz", http.StatusServiceUnavailable, "gpuledger_nats_up is 0")
	w.awaitPage(collector+"/healthz", http.StatusOK)
	s.Exec("UPDATE ledger.rules_version SET hash = 'newer'")
	w.awaitPage(ingester+"/readyz", http.StatusServiceUnavailable, "gpuledger_postgres_up is 0")
	simulate.Report(dead, schema.Facts, time.Now(), schema.Heartbeat{})
	s.Must(dead.Publish(t.Context(), s.NATS))
	run("status", `Queues +facts: \d+ waiting, the oldest for \w+, 0% full`)
}

// checkNames holds the alerts and the manual against the metrics that were served.
func checkNames(t *testing.T, metrics string) {
	alerts := repositoryFile(t, "deploy/prometheus/alerts.yml")
	manual := repositoryFile(t, "docs/metrics.md")
	selector := regexp.MustCompile(`(gpuledger_\w+)(?:\{(\w+)[=!~]+"([^"]*)")?`)
	for _, use := range selector.FindAllStringSubmatch(alerts, -1) {
		for value := range strings.SplitSeq(use[3], "|") {
			series := use[1] + "[ {]"
			if value != "" {
				series = fmt.Sprintf(`%s\{%s="%s"`, use[1], use[2], value)
			}
			if !regexp.MustCompile("(?m)^" + series).MatchString(metrics) {
				t.Errorf("an alert names %s, which is not served", series)
			}
		}
	}
	for _, served := range regexp.MustCompile(`# TYPE gpuledger_(\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(manual, "`"+served[1]+"`") {
			t.Errorf("docs/metrics.md lacks the metric %s", served[1])
		}
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	promtool := testenv.Program(t, "promtool")
	cmd := exec.CommandContext(t.Context(), promtool, "test", "rules", "testdata/alerts_test.yml")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
