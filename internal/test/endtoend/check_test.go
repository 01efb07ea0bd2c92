package endtoend

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// checks runs `gpuledger check`, and compares some subjects' results, given as "ok key" or "FAIL key: its words".
func (s shell) checks(args string, wants ...string) {
	s.Helper()
	cmd := s.command(strings.Fields("gpuledger check --format json " + args)...)
	output, _ := cmd.Output()
	var lines []struct{ Subject, Result, Found, Mend string }
	s.must(json.Unmarshal(output, &lines))

	got := map[string]string{}
	exitCode := 0
	for _, l := range lines {
		got[l.Result+" "+l.Subject] = l.Found + " " + l.Mend
		if l.Result == "FAIL" {
			exitCode = 1
		}
		if (l.Result == "FAIL" || l.Result == "warn") == (l.Mend == "") {
			s.Errorf("%+v", l)
		}
	}
	for _, want := range wants {
		subject, words, _ := strings.Cut(want, ": ")
		if said, found := got[subject]; !found || !strings.Contains(said, words) {
			s.Errorf("check %s lacks %q:\n%s", args, want, output)
		}
	}
	if cmd.ProcessState.ExitCode() != exitCode {
		s.Errorf("check %s ends with %s:\n%s", args, cmd.ProcessState, output)
	}
}

// checkTheServer is root on the deployed server, with nothing set but what lies in /etc/gpuledger.
func checkTheServer(s site, root shell) {
	root.says("gpuledger status", "Broker working")
	root.checks("server", "ok Postgres", "ok lz4", "warn durability", "ok roles", "ok schema", "ok ingest",
		"ok view lag", "ok broker", "ok TLS", "ok quorum: 1 of 1", "ok streams", "ok stream lag")

	s.write("leftover/nats/none", "")
	lines, _ := root.with("GPULEDGER_DATA="+s.path("leftover")).command("gpuledger", "check", "server").Output()
	if !strings.Contains(string(lines), "broker disk") || strings.Contains(string(lines), "leftover") {
		root.Errorf("the store of an old local stack is taken for the deployed broker's: %s", lines)
	}

	settings := s.write("elsewhere/gpuledger.yaml", s.read(s.path("/etc/gpuledger/gpuledger.yaml")))
	said := root.with("GPULEDGER_CONFIG="+settings).fails("give --database-url", "gpuledger", "status")
	if strings.Contains(said, "gpuledger up") {
		root.Errorf("a deployed server is advised to start a local stack: %s", said)
	}

	wrong := strings.NewReplacer(":secret@", ":wrong@", "'", "").Replace(s.read(s.path("/etc/gpuledger/serve.env")))
	root.with(wrong).checks("server", "FAIL Postgres: password", "ok broker")
	said = root.with(wrong).fails("password authentication failed", "gpuledger", "serve", "--listen", "127.0.0.1:0")
	if strings.Contains(said, "Serving") {
		root.Errorf("it serves with a wrong password: %s", said)
	}
}

// checkTheNode has no vendor's tool on its path. The node is simulated, and poses as a live one.
func checkTheNode(s site, root shell, broker *daemon) {
	node := s.node("live")
	s.must(os.Mkdir(node+"/proc/self", 0o755))
	root = root.with("PATH="+s.path("bin"), "GPULEDGER_ROOT="+node, "GPULEDGER_DATA="+s.path("live-data"),
		"GPULEDGER_PROBE_SOCKET="+s.path("probe.sock"))
	root.checks("node", "ok driver: 8 GPUs of gfx942", "FAIL collector: none runs", "ok source topology",
		"ok TLS", "ok key: host gpu1", "ok clock", "skip kubelet", "warn probe library", "skip rocminfo")
	root.checks("node --host gpu2", "FAIL key: not issued for host gpu2", "skip clock")

	s.write("live/var/log/pods/none", "")
	s.must(os.Remove(node + "/dev/kmsg"))
	s.write("live/sys/class/kfd/kfd/topology/nodes/3/properties", "")
	collector := root.unprivilegedOwnerOf("live-data", "probe").start("gpuledger-collect", "--host", "gpu1",
		"--nats-credential", s.path("/etc/gpuledger/node.nk"), "--probe-socket", s.path("probe/probe.sock"))
	collector.await("kernel_log")
	root.eventuallyRuns("/bin/sh", "-c", "test -e live-data/spool/*/state.json")
	root.checks("node --probe-socket probe/probe.sock", fmt.Sprint("ok collector: process ", collector.cmd.Process.Pid),
		"FAIL rights: CAP_SYS_PTRACE", "FAIL cgroup: only 9 of", "FAIL source kernel_log: CAP_SYSLOG",
		"FAIL source topology", "warn driver: not the cards", "FAIL kubelet", "ok probe socket")
	s.must(os.Chmod(s.path("probe"), 0o700))
	root.checks("node --probe-socket probe/probe.sock", "FAIL probe socket: closed to other users")
	collector.end(syscall.SIGKILL)
	root.checks("node", "FAIL collector")

	s.fails("revoke nothing, since gpu3 has no key", "gpuledger", "credentials", "credentials", "--revoke", "gpu[1-3]")
	s.says("gpuledger credentials credentials --revoke gpu1", "Revoked 1")
	s.give(s.path("credentials/authorization.conf"), "/etc/gpuledger/authorization.conf")
	broker.reload()
	root.checks("node", "FAIL broker: Authorization Violation")
}

// unprivilegedOwnerOf makes directories for a program that has no capability.
func (s shell) unprivilegedOwnerOf(dirs ...string) shell {
	owner := s.unprivileged()
	for _, dir := range dirs {
		s.must(os.Mkdir(s.path(dir), 0o755))
		if owner.user != nil {
			s.must(os.Chown(s.path(dir), nobody, nobody))
		}
	}
	return owner
}

func TestExplainNeedsNoRunningStack(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.must(os.Mkdir(s.path("tmp"), 0o755))
	s = s.with("TMPDIR=" + s.path("tmp"))
	node := s.node("gpu7")
	s.says("gpuledger capture --root "+node, "Wrote gpu7.tar.gz")
	s.fails("name a new file", "gpuledger", "capture", "--root", node)

	const question = " --grant 4-7 HIP_VISIBLE_DEVICES=0,9"
	s.says("gpuledger explain --root gpu7.tar.gz"+question, "Of 8 GPUs, HSA would see 4, HIP 1")
	s.with("GPULEDGER_ROOT="+node).says("gpuledger explain"+question, "Of 8 GPUs, HSA would see 4, HIP 1")
	s.fails("no stack is running", "gpuledger", "explain", "--host", "gpu7")
	s.fails("it is no .tar.gz", "gpuledger", "explain", "--root", s.write("notes.txt", "not an archive"))
	s.checks("--root gpu7.tar.gz", "ok driver", "ok source topology", "skip all else")

	if left, _ := os.ReadDir(s.path("tmp")); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
}
