package faulttest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// A site is the least that an operator runs: one of each part, as processes. Its faults are made by hand.
type site struct {
	*world
	ingester                  *process
	ingesterURL, collectorURL string // of their metrics
	tree                      *simulate.Host
}

// newSite gives the ingester further database hosts to fail over to.
func newSite(t *testing.T, standbyPorts ...int) *site {
	w := &world{T: t, binary: stacktest.Binary(t), dir: t.TempDir(), logs: t.TempDir()}
	s := &site{world: w}
	w.startPostgres()

	w.addresses = []string{fmt.Sprint("127.0.0.1:", w.freePort())}
	config := filepath.Join(w.dir, "nats.conf")
	w.must(os.WriteFile(config, fmt.Appendf(nil,
		`listen: %q, jetstream { store_dir: %q, sync_interval: always, max_file_store: 100GB }`,
		w.addresses[0], w.mountDisk(w.store(0))), 0o600))
	w.brokers = []*process{w.newProcess("broker", nil, w.binary, "broker", config)}
	w.brokers[0].start()

	hosts := fmt.Sprint("127.0.0.1:", w.postgres.Port)
	database := w.postgres.URL(local.Ingester, "gpuledger") + "&target_session_attrs=read-write"
	for _, port := range standbyPorts {
		database = strings.Replace(database, hosts, fmt.Sprint(hosts, ",127.0.0.1:", port), 1)
	}
	s.ingester, s.ingesterURL = s.daemon("ingest", "--database-url", database, "--redeliver-after", "1s")

	s.tree = simulate.NewHost(filepath.Join(w.dir, "root"), "gpu1", simulate.MI210, time.Now())
	_, s.collectorURL = s.daemon("collect", "--root", s.tree.Root, "--data", w.dir, "--interval", scanEvery.String())
	w.repeat(scanEvery, s.tree.Tick)
	s.awaitRows("SELECT host, state FROM hosts", "gpu1,reporting")
	s.awaitStatus(true, "Broker +working") // the other streams may come later than the facts'
	return s
}

func (s *site) daemon(args ...string) (_ *process, metrics string) {
	address := fmt.Sprint("127.0.0.1:", s.freePort())
	argv := append([]string{s.binary}, args...)
	p := s.newProcess(args[0], nil, append(argv, "--nats-url", s.addresses[0], "--metrics-listen", address)...)
	p.start()
	return p, "http://" + address
}

func (s *site) startJob(id string) (pid int32) {
	return s.tree.Start(simulate.Process{Job: id, Cgroup: "0::/", Granted: []int{0}, Uses: []int{0}}).PID
}

const jobStates = "SELECT job_id, state FROM jobs ORDER BY job_id"

// awaitRows waits for a query to give lines of CSV.
func (s *site) awaitRows(query string, rows ...string) {
	s.Helper()
	var output string
	s.await(fmt.Sprintf("%s to give %q", query, rows), func() bool {
		output, _ = s.operate(local.Reader, "sql", "--format", "csv", query)
		_, got, _ := strings.Cut(output, "\n")
		return strings.TrimSpace(got) == strings.Join(rows, "\n")
	})
	if s.Failed() {
		s.Fatalf("it gives:\n%s", output)
	}
}

// awaitStatus waits for the status command to match a pattern, and to fail or not.
func (s *site) awaitStatus(isWell bool, pattern string) {
	var output string
	s.await("status to say "+pattern, func() bool {
		var err error
		output, err = s.operate(local.Reader, "status")
		return (err == nil) == isWell && regexp.MustCompile(pattern).MatchString(output)
	})
	if s.Failed() {
		s.Logf("status last said:\n%s", output)
	}
}

// follow runs the shell commands under a heading of the runbook, as Postgres's superuser.
func (s *site) follow(heading string, server *local.Postgres) {
	s.Helper()
	block := regexp.MustCompile("(?s)## " + heading + "\n.*?```sh\n(.*?)```")
	found := block.FindStringSubmatch(repositoryFile(s.T, "docs/recovery.md"))
	if found == nil {
		s.Fatalf("the runbook has no commands under %q", heading)
	}

	cmd := exec.CommandContext(s.Context(), "bash", "-e", "-o", "pipefail", "-c", found[1])
	cmd.Dir = s.dir
	cmd.Env = []string{
		"PATH=" + filepath.Dir(s.binary) + ":" + os.Getenv("PATH"),
		"PGHOST=127.0.0.1", fmt.Sprint("PGPORT=", server.Port),
		"PGUSER=" + local.Superuser, "PGPASSWORD=" + server.Passwords[local.Superuser],
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("%s: %v\n%s", heading, err, output)
	}
}
