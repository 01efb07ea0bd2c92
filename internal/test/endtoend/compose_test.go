package endtoend

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

type composeService struct {
	Command     []string
	Environment map[string]string
	Healthcheck struct{ Test []string }
	Volumes     []struct{ Type, Source, Target string }
	CapAdd      []string `json:"cap_add"`
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
}

func (c composeService) env() (env []string) {
	for name, value := range c.Environment {
		env = append(env, name+"="+value)
	}
	return env
}

// composeServices sets a project up as the manual says, and returns what Compose makes of it.
func composeServices(s shell) map[string]composeService {
	for _, name := range []string{"deploy", "migrations", "dashboards", "docker-compose.yml", "Dockerfile"} {
		s.symlink(s.repository(name), name)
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

// There is no container engine in the test, and no Grafana: each other service's command runs as a process.
func TestComposeAndKubernetesServicesRun(t *testing.T) {
	t.Parallel()
	s := newSite(newShell(t))
	testenv.Program(t, "curl")
	testenv.Program(t, "wget")
	services := composeServices(s.shell)
	for name, service := range services {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s is open to %q by default", name, port.HostIP)
			}
		}
		for _, mount := range service.Volumes {
			if !strings.HasPrefix(mount.Source, s.home) {
				continue
			}
			info, err := os.Stat(mount.Source)
			s.must(err)
			if !info.IsDir() {
				s.give(name, mount.Source, mount.Target)
			}
		}
	}
	if got, want := services["collect"].CapAdd, collectorCapabilities(s.shell); !slices.Equal(got, want) {
		t.Errorf("the collector has %v here and %v under systemd", got, want)
	}
	provisioning := s.read(s.path("dashboards/provisioning/datasources/gpuledger.yaml"))
	os.Expand(provisioning, func(name string) string {
		if services["grafana"].Environment[name] == "" {
			t.Errorf("Grafana's data source needs %s", name)
		}
		return ""
	})

	// What Postgres's image does at its first start.
	settings := slices.DeleteFunc(services["postgres"].Command[1:], func(arg string) bool { return arg == "-c" })
	admin := s.with(append(services["postgres"].env(), s.postgres(settings...)...)...)
	scripts, _ := filepath.Glob(s.path("postgres/docker-entrypoint-initdb.d/*.sql"))
	for _, script := range scripts {
		admin.psql("-f", script)
	}
	migrate := services["migrate"]
	s.service("migrate", migrate.env()).run(append([]string{"gpuledger"}, migrate.Command...)...)

	s.goTool().run("go", "build", "-C", s.repository(""), "-ldflags=-s -w",
		"-o", s.path("bin/nats-server"), "github.com/nats-io/nats-server/v2")
	s.node("collect/host")
	start := func(name string, program ...string) *daemon {
		env := append(services[name].env(), "GPULEDGER_DATA=/data")
		argv := append(program, s.move(name, services[name].Command...)...)
		daemon := s.service(name, env).start(argv...)
		if check := services[name].Healthcheck.Test; check != nil {
			s.eventually(name+" is healthy", func() error {
				daemon.await("")
				_, err := s.try(s.move(name, check[1:]...)...)
				return err
			})
		}
		return daemon
	}
	broker := start("nats", "env")
	for _, name := range []string{"ingest", "web", "collect"} {
		start(name, "gpuledger")
	}
	runDaemonSet(s, broker)
	reader := s.operator(services["web"].Environment["GPULEDGER_DATABASE_URL"])
	reader.eventuallyAnswers("SELECT cluster, count(*) FROM gpus GROUP BY 1 ORDER BY 1", "default,8\npods,8")
	if page := s.page("/hosts/kube1"); !strings.Contains(page, "MI300X") {
		t.Errorf("the page lacks the host's GPUs:\n%s", page)
	}
	start("simulate", "gpuledger", "--no-history=true")
	reader.eventuallyAnswers("SELECT count(*) > 0 FROM hosts WHERE cluster = 'simulated'", "true")
	if got := slices.Sorted(maps.Keys(services)); len(got) != 8 {
		t.Errorf("a service is not tested: %v", got)
	}
}
