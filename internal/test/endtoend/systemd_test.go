package endtoend

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// directives returns the values that a unit gives a name.
func directives(s shell, service, name string) (values []string) {
	for line := range strings.Lines(s.read(s.repository("deploy/systemd/gpuledger-" + service + ".service"))) {
		if value, found := strings.CutPrefix(strings.TrimSpace(line), name+"="); found {
			values = append(values, strings.ReplaceAll(value, "%n", service))
		}
	}
	return values
}

func collectorCapabilities(s shell) []string {
	return strings.Fields(strings.ReplaceAll(directives(s, "collect", "CapabilityBoundingSet")[0], "CAP_", ""))
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	analyze := testenv.Program(t, "systemd-analyze")
	s.must(os.CopyFS(s.path("units"), os.DirFS(s.repository("deploy/systemd"))))
	units, _ := filepath.Glob(s.path("units/*.service"))
	for _, unit := range units {
		text := strings.Replace(s.read(unit), "ExecStart=gpuledger", "ExecStart="+s.binary, 1)
		s.must(os.WriteFile(unit, []byte(text), 0o644))
	}
	output, err := s.try(append([]string{analyze, "verify", "--man=no"}, units...)...)
	if err != nil || output != "" || len(units) != 5 {
		t.Errorf("%d units: %v\n%s", len(units), err, output)
	}
	// systemd rates exposure from 0 to 100, and calls up to 49 OK.
	s.run(append([]string{analyze, "security", "--offline=true", "--threshold=35"}, units...)...)
}

// unit does systemd's part, less the sandbox, and returns the service's shell and command line.
func (s site) unit(service string) (shell, []string) {
	env := append(directives(s.shell, service, "Environment"), "GPULEDGER_CONFIG=/etc/gpuledger/gpuledger.yaml")
	for _, file := range directives(s.shell, service, "EnvironmentFile") {
		env = append(env, strings.Fields(s.read(s.path(strings.TrimPrefix(file, "-"))))...)
	}
	credentials := "/run/credentials/" + service
	for _, credential := range directives(s.shell, service, "LoadCredential") {
		name, from, _ := strings.Cut(credential, ":")
		s.give(s.path(from), filepath.Join(credentials, name))
	}
	line := strings.ReplaceAll(directives(s.shell, service, "ExecStart")[0], "${CREDENTIALS_DIRECTORY}", credentials)
	return s.with(s.move(env...)...), s.move(strings.Fields(line)...)
}

// securePostgres starts a server that takes the three roles only over TLS,
// and returns their URL with %s for the role.
func (s site) securePostgres() string {
	admin := s.with(s.postgres()...)
	data := s.path("database/data")
	for _, name := range []string{"server.crt", "server.key"} { // Postgres's default names
		s.run("cp", "-p", "credentials/"+name, data)
		s.run("chown", "--reference", data, filepath.Join(data, name))
	}
	s.write("database/data/pg_hba.conf", "host all postgres 127.0.0.1/32 scram-sha-256\n"+
		"hostssl gpuledger all 127.0.0.1/32 scram-sha-256\n")
	admin.psql("-c", "ALTER SYSTEM SET ssl = on", "-c", "SELECT pg_reload_conf()")
	admin.psql("-f", s.write("roles.sql", s.run("gpuledger", "migrate", "--print-roles")))
	for _, role := range []string{"owner", "ingest", "reader"} {
		admin.psql("-c", fmt.Sprintf("ALTER ROLE gpuledger_%s PASSWORD 'secret'", role))
	}
	return "postgres://gpuledger_%s:secret@postgres:5432/gpuledger?sslmode=verify-full&sslrootcert=" +
		s.path("credentials/ca.crt")
}

// This follows docs/deployment.md.
func TestTheUnitsServeAFleetOverTLS(t *testing.T) {
	t.Parallel()
	s := newSite(newShell(t))
	testenv.Program(t, "curl")
	s.run("gpuledger", "credentials", "credentials", s.write("hosts", "gpu[1-2]"), "--server", "ledger.example.org")
	s.addWebLogin()
	credentials := strings.Fields("ca.crt server.crt server.key authorization.conf ingester.nk status.nk web.yml")
	for _, name := range credentials {
		s.give(s.path("credentials/"+name), "/etc/gpuledger/"+name)
	}
	s.give(s.path("credentials/nodes/default/gpu1.nk"), "/etc/gpuledger/node.nk")
	s.give(s.repository("deploy/nats.conf"), "/etc/gpuledger/nats.conf")
	settings := s.move(
		"nats-url: tls://nats:4222\n",
		"nats-ca: /etc/gpuledger/ca.crt\n",
		"listen: 127.0.0.1:9870\n",
		"stream-size: 64MiB\n")
	s.write("/etc/gpuledger/gpuledger.yaml", s.read(s.repository("deploy/gpuledger.yaml"))+strings.Join(settings, ""))
	url := s.securePostgres()
	s.write("/etc/gpuledger/ingest.env", "GPULEDGER_DATABASE_URL="+fmt.Sprintf(url, "ingest"))
	s.write("/etc/gpuledger/serve.env", "GPULEDGER_DATABASE_URL="+fmt.Sprintf(url, "reader"))
	s.write("/etc/gpuledger/collect.env", "GPULEDGER_HOST=gpu1")
	s.operator(fmt.Sprintf(url, "owner")).run("gpuledger", "migrate")
	services := map[string]*daemon{}
	for _, unit := range [][2]string{{"broker", "Server is ready"}, {"ingest", ""}, {"serve", "Serving"}} {
		service, argv := s.unit(unit[0])
		services[unit[0]] = service.start(argv...)
		services[unit[0]].await(unit[1])
	}
	reader := s.operator(fmt.Sprintf(url, "reader"))
	reader.wait()

	t.Run("TLS", func(t *testing.T) {
		s.in(t).run("gpuledger", "credentials", "other", "--server", "ledger.example.org")
		reader.in(t).fails("name the certificate's authority with --nats-ca",
			"gpuledger", "status", "--nats-ca", "other/ca.crt")
		reader.in(t).fails("is --nats-credential set", "gpuledger", "status", "--nats-credential", "other/status.nk")
		for want, changed := range map[string]string{
			"no encryption":     strings.Replace(url, "verify-full", "disable", 1),
			"unknown authority": strings.Replace(url, "/credentials/", "/other/", 1),
		} {
			s.operator(fmt.Sprintf(changed, "reader")).in(t).fails(want, "gpuledger", "sql", "SELECT 1")
		}
	})
	t.Run("import", func(t *testing.T) {
		sacct := s.write("sacct.txt", "JobID|User|State|Start|End|AllocTRES\n"+
			"77|ada|COMPLETED|2026-01-05T10:00:00|2026-01-05T11:00:00|gres/gpu=2\n")
		reader.in(t).run("gpuledger", "import", sacct, "--nats-credential", "credentials/importer.nk")
		reader.in(t).eventuallyAnswers("SELECT user_name FROM jobs WHERE job_id = '77'", "ada")
	})
	node, collect := s.unit("collect")
	collect = append(collect, "--once", "--root", s.node("gpu1"))
	t.Run("collect", func(t *testing.T) {
		node.in(t).run(collect...)
		reader.in(t).wait()
		if page := (site{s.in(t), s.ports}).page("/hosts/gpu1"); !strings.Contains(page, "MI300X") {
			t.Errorf("the page lacks the host's GPUs:\n%s", page)
		}
	})
	t.Run("capabilities", func(t *testing.T) { checkCapabilities(node.in(t), reader.in(t), collect) })
	s.run("curl", "-fsS", "--cacert", "credentials/ca.crt", "--user", "ada:secret", "https://localhost:"+s.port("9870"))

	s.write("/etc/gpuledger/serve.env", s.move("GPULEDGER_DATABASE_URL='" + fmt.Sprintf(url, "reader") + "'")[0])
	root := s.with("GPULEDGER_CONFIG=" + s.path("/etc/gpuledger/gpuledger.yaml"))
	checkTheServer(s, root)
	checkTheNode(s, root, services["broker"])
	services["ingest"].end(syscall.SIGTERM)
	root.checks("server", "FAIL ingest")
}

// addWebLogin runs the line with which web.yml says to add a user.
func (s site) addWebLogin() {
	testenv.Program(s, "htpasswd")
	_, line, _ := strings.Cut(s.read(s.path("credentials/web.yml")), "run: ")
	line, _, _ = strings.Cut(line, "\n")
	if !strings.Contains(s.read(s.repository("docs/web.md")), line) {
		s.Errorf("docs/web.md lacks the line: %s", line)
	}
	s.run("sh", "-c", "cd credentials; "+strings.Replace(line, "-nB NAME", "-nbB ada secret", 1))
}

// checkCapabilities runs the collector on another user's real process, which poses as a GPU job.
// With the unit's capabilities it must see all of it, and with any one less it must not.
func checkCapabilities(node, reader shell, collect []string) {
	owner := node.asNobody()
	setpriv := testenv.Program(node, "setpriv")
	granted := collectorCapabilities(node)
	node.run(testenv.Program(node, "cc"), "-Wall", "-Wextra", "-Werror", "-o", "job",
		node.repository("internal/test/endtoend/testdata/job.c"))
	node.must(errors.Join(os.Chmod(node.path("job"), 0o700), os.Chown(node.path("job"), nobody, nobody)))
	gpuID := reader.query("SELECT gpu_id FROM agents WHERE type = 'GPU' LIMIT 1")
	node.write("gpu1/dev/kmsg", "")
	for i, without := range append([]string{""}, granted...) {
		if without == "SYSLOG" { // only the machine's own log needs it, and only under kernel.dmesg_restrict
			continue
		}
		job := owner.with("ROCR_VISIBLE_DEVICES=0", fmt.Sprint("SITE_JOB=", i)).start(node.path("job"))
		pid := job.cmd.Process.Pid
		node.symlink(fmt.Sprint("/proc/", pid), fmt.Sprint("gpu1/proc/", pid))
		node.write(fmt.Sprintf("gpu1/sys/class/kfd/kfd/proc/%d/vram_%s", pid, gpuID), "0\n")
		kept := slices.DeleteFunc(slices.Clone(granted), func(name string) bool { return name == without })
		boundingSet := strings.ToLower("-all,+" + strings.Join(kept, ",+"))
		limit := []string{setpriv, "--no-new-privs", "--bounding-set", boundingSet}
		node.run(slices.Concat(limit, collect, []string{"--job-variable", "SITE_JOB"})...)
		reader.wait()
		got := reader.query(fmt.Sprintf(`SELECT env->>'ROCR_VISIBLE_DEVICES',
				(SELECT max(target) FROM job_code_targets t WHERE t.job_key = p.job_key)
			FROM processes p WHERE pid = %d`, pid))
		if whole := got == "0,gfx942"; whole != (without == "") {
			node.Errorf("without %q the collector reports %q", without, got)
		}
	}
}
