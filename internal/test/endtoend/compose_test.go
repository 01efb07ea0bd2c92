package endtoend

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

type composeService struct {
	Environment map[string]string
	CapAdd      []string `json:"cap_add"`
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
}

// composeServices sets a project up as the manual says, and returns what Compose makes of it.
func composeServices(s shell) map[string]composeService {
	for _, name := range []string{"deploy", "migrations", "dashboards", "docker-compose.yml", "Dockerfile"} {
		s.run("cp", "-r", s.repository(name), name)
	}
	compose := testenv.Program(s, "docker-compose")
	config := []string{compose, "--project-directory", s.home, "--profile", "*", "config", "--format", "json"}
	s.fails("run deploy/compose/setup", config...)
	s.run("deploy/compose/setup")
	passwords := s.read(s.path(".env"))
	s.run("deploy/compose/setup")
	if s.read(s.path(".env")) != passwords {
		s.Error("a second setup changed the passwords")
	}
	var project struct{ Services map[string]composeService }
	s.must(json.Unmarshal([]byte(s.run(config...)), &project))
	return project.Services
}

func TestComposeIsClosedAndComplete(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	services := composeServices(s)
	for name, service := range services {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s is open to %q by default", name, port.HostIP)
			}
		}
	}
	if got, want := services["collect"].CapAdd, collectorCapabilities(s); !slices.Equal(got, want) {
		t.Errorf("the collector has %v here and %v under systemd", got, want)
	}
	provisioning := s.read(s.path("dashboards/provisioning/datasources/gpuledger.yaml"))
	os.Expand(provisioning, func(name string) string {
		if services["grafana"].Environment[name] == "" {
			t.Errorf("Grafana's data source needs %s", name)
		}
		return ""
	})
	if got := slices.Sorted(maps.Keys(services)); len(got) != 8 {
		t.Errorf("a service is not tested: %v", got)
	}
}

// startPodman returns a shell in which Compose uses it. It has stand-ins for all images but Grafana's.
func startPodman(s shell) shell {
	s.must(os.CopyFS(s.path("podman"), os.DirFS("testdata/podman")))
	for _, name := range []string{"iptables", "ip6tables"} { // the kernel may lack nftables
		s.symlink("/usr/sbin/xtables-legacy-multi", "bin/"+name)
	}
	s = s.with("CONTAINERS_CONF="+s.path("podman/containers.conf"), "DOCKER_HOST=unix:///run/podman.sock")

	s.stageImage()
	s.goTool().run("go", "build", "-C", s.repository(""), "-ldflags=-s -w",
		"-o", s.path("layer/usr/bin/nats-server"), "github.com/nats-io/nats-server/v2")
	for _, program := range []string{"curl", "setpriv"} {
		s.addToImage(testenv.Program(s, program), "usr/bin/"+program)
	}
	initdb, err := local.PostgresProgram("", "initdb")
	s.must(err)
	postgres := filepath.Dir(filepath.Dir(initdb))
	for _, file := range strings.Fields(`bin/initdb bin/postgres bin/psql bin/pg_ctl bin/pg_isready
		lib/plpgsql.so lib/dict_snowball.so`) {
		s.addToImage(filepath.Join(postgres, file), filepath.Join(postgres, file))
	}
	s.run("cp", "-rL", "--parents", "/usr/share/postgresql/"+filepath.Base(postgres),
		"/usr/share/zoneinfo/UTC", "layer")
	s.write("layer/etc/passwd", "root:x:0:0::/:/bin/sh\npostgres:x:999:999::/:/bin/sh\n")
	s.addToImage(s.path("podman/postgres-entry"), "bin/postgres-entry")
	s.run("tar", "-C", "layer", "-cf", "layer.tar", ".")

	for image, changes := range map[string][]string{
		"nats:2.15-alpine": nil,
		"postgres:15":      {`ENTRYPOINT ["postgres-entry"]`},
		"gpuledger":        {`ENTRYPOINT ["gpuledger"]`, "USER 65532:65532", "ENV GPULEDGER_DATA=/data"},
	} {
		argv := []string{"podman", "import", "--change", "ENV PATH=/usr/bin:/bin:" + postgres + "/bin"}
		for _, change := range changes {
			argv = append(argv, "--change", change)
		}
		s.run(append(argv, "layer.tar", "docker.io/library/"+image)...)
	}
	for _, service := range []string{"migrate", "ingest", "web", "collect", "simulate"} {
		s.run("podman", "tag", "docker.io/library/gpuledger", "docker.io/library/gpuledger-"+service)
	}

	s.start("podman", "system", "service", "--time", "0", "unix:///run/podman.sock")
	// Podman leaves the timing of health checks to systemd.
	s.start("sh", "-c",
		"while sleep 2; do podman ps -q --filter health=starting | xargs -rn1 podman healthcheck run; done")
	return s
}

// This follows docs/compose.md.
func TestRealCompose(t *testing.T) {
	if !inSandbox(t, "podman", "docker-compose", "runc", "catatonit", "iptables", "busybox", "curl") {
		return
	}
	s := newSite(startPodman(newShell(t)))
	s.ports["9870"] = "9870"
	composeServices(s.shell)
	s.run("deploy/compose/setup", "localhost")
	s.run("cp", "podman/docker-compose.override.yml", ".")
	s.run("mkdir", "/run/gpuledger") // Docker would make it
	s.Cleanup(func() {
		if logs, _ := s.try("docker-compose", "logs", "--tail", "20"); s.Failed() {
			s.Log(logs)
		}
	})
	up := strings.Fields("docker-compose up --detach --no-build --pull never")
	s.run(append(up, "ingest", "web", "collect")...)
	const inIngester = "docker-compose exec -T ingest gpuledger "
	s.says(inIngester+"status --wait", "Broker working")
	s.says(inIngester+"check", "ok schema", "ok roles", "ok durability", "ok TLS", "failed 0")

	s.run("sh", "-c", "echo gpu1 | gpuledger credentials credentials -")
	s.run("docker-compose", "restart", "nats")
	node := s.with("GPULEDGER_CONFIG=credentials/gpuledger.yaml", "GPULEDGER_NATS_CA=credentials/ca.crt")
	node.run("gpuledger-collect", "--once", "--root", s.node("gpu1"),
		"--nats-credential", "credentials/nodes/default/gpu1.nk")
	s.says(inIngester+"status --wait", "gpu1", "node1")
	if page := s.page("/hosts/gpu1"); !strings.Contains(page, "MI300X") {
		t.Errorf("the page lacks the host's GPUs:\n%s", page)
	}

	s.run(append(up, "simulate")...)
	s.eventuallyRuns("sh", "-c", "sleep 1; "+inIngester+"status | grep sim-")
}
