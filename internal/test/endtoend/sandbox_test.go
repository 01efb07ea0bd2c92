package endtoend

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

const sandboxVariable = "GPULEDGER_TEST_IN_SANDBOX"

// inSandbox reports whether the test runs in testdata/sandbox. If not, it runs it again there.
func inSandbox(t *testing.T, programs ...string) bool {
	t.Helper()
	if os.Getenv(sandboxVariable) != "" {
		return true
	}
	for _, program := range append(programs, "unshare", "ip") {
		testenv.Program(t, program)
	}
	if os.Geteuid() != 0 || unix.Access("/sys/fs/cgroup/devices/devices.deny", unix.W_OK) != nil {
		testenv.Missing(t, "a real scheduler or container engine takes root and a writable cgroup v1 tree")
	}
	t.Parallel()

	only := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	cmd := exec.Command("testdata/sandbox", os.Args[0], "-test.v", "-test.run", only)
	cmd.Env = append(os.Environ(), sandboxVariable+"=1", stacktest.BinaryVariable+"="+stacktest.Binary(t))
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Errorf("it did not pass in its sandbox: %v", err)
	}
	return false
}

// startLedger starts a server in the sandbox, with keys for the host node1 and the watcher of the cluster lab.
// It returns an operator's shell.
func startLedger(t *testing.T) shell {
	s := newSite(newShell(t))
	s.run("gpuledger", "credentials", "credentials", s.write("hosts", "node1"),
		"--cluster", "lab", "--watcher", "--server", "localhost")
	for _, name := range []string{"server.crt", "authorization.conf"} {
		s.give(s.path("credentials/"+name), "/etc/gpuledger/"+name)
	}
	s.give(s.repository("deploy/nats.conf"), "/etc/gpuledger/nats.conf")
	s.with("SERVER_KEY="+s.path("credentials/server.key")).
		start("gpuledger", "broker", s.path("/etc/gpuledger/nats.conf")).await("Server is ready")

	url := s.securePostgres()
	s.operator(fmt.Sprintf(url, "owner")).run("gpuledger", "migrate")
	s.operator(fmt.Sprintf(url, "ingest")).
		start("gpuledger", "ingest", "--nats-credential", "credentials/ingester.nk", "--stream-size", "64MiB")

	operator := s.operator(fmt.Sprintf(url, "reader"))
	operator.wait()
	return operator
}

// says runs a command, and checks that its output has each of the texts.
func (s shell) says(command string, texts ...string) {
	s.Helper()
	output := s.run(strings.Fields(command)...)
	s.Logf("%s\n%s", command, output)
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), text) {
			s.Errorf("%s does not say %q", command, text)
		}
	}
}

func (s shell) eventuallyRuns(argv ...string) {
	s.Helper()
	s.eventually(fmt.Sprint(argv), func() error {
		if output, err := s.try(argv...); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}

func rows(lines ...string) string { return strings.Join(lines, "\n") }
