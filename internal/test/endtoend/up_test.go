package endtoend

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
)

const (
	dataDir = ".local/state/gpuledger"
	nobody  = 65534
	isUp    = "gpuledger is up"
)

func (s shell) stack() (address local.Address) {
	s.must(json.Unmarshal([]byte(s.read(s.path(dataDir+"/stack.json"))), &address))
	return address
}

// node writes a simulated machine with eight GPUs, and returns its root.
func (s shell) node(name string) string {
	host := simulate.NewHost(s.path(name), name, simulate.MI300X, time.Now())
	s.must(host.Err)
	return host.Root
}

func TestUpKeepsItsDataThroughAStopAndAKill(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	if os.Geteuid() == 0 { // TestUpIsClosed runs it as root
		s.must(os.Chown(s.home, nobody, nobody))
		s = s.asNobody()
	}
	collect := func(host string) { s.run("gpuledger", "collect", "--once", "--root", s.node(host)) }
	up := s.start("gpuledger", "up")
	s.wait()
	collect("first")
	s.fails("a stack is already running in "+s.path(dataDir), "gpuledger", "up")
	s.wait()

	first := s.stack()
	if code := up.end(syscall.SIGTERM); code != 0 || strings.Contains(up.output(), "level=") {
		t.Errorf("SIGTERM: status %d after\n%s", code, up.output())
	}
	log := s.read(s.path(dataDir + "/postgres.log"))
	if !strings.HasSuffix(log, "database system is shut down\n") {
		t.Errorf("Postgres did not stop cleanly:\n%s", log)
	}
	s.fails("start `gpuledger up`", "gpuledger", "sql", "SELECT 1")

	if taken, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", first.PostgresPort)); err == nil {
		defer taken.Close()
	}
	up = s.start("gpuledger", "up")
	up.await(isUp)
	if s.stack().PostgresPort == first.PostgresPort {
		t.Error("it claims a port that is taken")
	}
	collect("second")
	up.end(syscall.SIGKILL)
	s.fails("start `gpuledger up`", "gpuledger", "status")

	s.start("gpuledger", "up", "--redeliver-after", "1s")
	s.wait()
	s.expect("SELECT host, count(*) FROM gpus GROUP BY 1 ORDER BY 1", "first,8\nsecond,8")
}

func TestUpSurvivesAStopInItsFirstStart(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	up := s.start("gpuledger", "up")
	s.eventually("initdb starts", func() error {
		_, err := os.Stat(s.path(dataDir + "/postgres.log"))
		return err
	})
	if code := up.end(syscall.SIGTERM); code != 0 {
		t.Errorf("status %d", code)
	}
	s.start("gpuledger", "up").await(isUp)
}

func TestCommandsWithoutAStackSayWhatToDo(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for _, line := range []string{
		"status",
		"status --wait --timeout 10ms",
		"sql x",
		"collect --once",
		"ingest",
		"migrate",
		"serve",
		"report 1",
		"link",
		"psql-env",
	} {
		s.fails("start `gpuledger up`, or give --nats-url and --database-url", strings.Fields("gpuledger "+line)...)
	}
	s.must(os.Chmod(s.home, 0o777))
	s.fails("other users can write to", "gpuledger", "up", "--data", s.home)
}

func TestUpIsClosed(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.must(os.MkdirAll(s.path(dataDir), 0o755)) // as a user's mkdir would
	up := s.start("gpuledger", "up", "--log-level", "debug")
	up.await(isUp)
	s.run("gpuledger", "collect", "--once", "--root", s.node("gpu1"))
	shown := s.wait()
	stack := s.stack()

	t.Run("files", func(t *testing.T) {
		entries, err := os.ReadDir(s.path(dataDir))
		s.must(err)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 && entry.Type() != fs.ModeSocket {
				t.Errorf("%s has mode %s", entry.Name(), info.Mode())
			}
		}
	})
	t.Run("another user", func(t *testing.T) {
		s := s.in(t).asNobody()
		s.fails("closed to all but the user who started it", "gpuledger", "sql", "SELECT 1")
		s.fails("other users can write to", "gpuledger", "up")
	})
	t.Run("ports", func(t *testing.T) {
		s := s.in(t)
		for _, port := range []int{stack.NATSPort, stack.PostgresPort, stack.WebPort} {
			// The kernel lists a listener as its address and port in hex, with no peer.
			listener := fmt.Sprintf(":%04X 00000000", port)
			sockets := s.read("/proc/net/tcp") + s.read("/proc/net/tcp6")
			if strings.Count(sockets, listener) != 1 || !strings.Contains(sockets, " 0100007F"+listener) {
				t.Errorf("port %d is not on 127.0.0.1 alone", port)
			}
		}
		if _, err := bus.Connect(bus.Access{URL: fmt.Sprint("127.0.0.1:", stack.NATSPort)}); err == nil {
			t.Error("NATS needs no password")
		}
		for _, role := range []string{local.Superuser, local.Owner, local.Ingester, local.Reader} {
			noPassword := local.Address{PostgresPort: stack.PostgresPort}.DatabaseURL(role)
			s.fails("password authentication failed", "gpuledger", "sql", "SELECT 1", "--database-url", noPassword)
		}
		without := s.get(fmt.Sprint("http://127.0.0.1:", stack.WebPort))
		with := s.get(strings.TrimSpace(s.run("gpuledger", "link")))
		if without != "403" || with != "200" {
			t.Errorf("the page answers %s without its token, and %s with it", without, with)
		}
	})
	t.Run("roles", func(t *testing.T) { checkRoles(s.in(t), stack) })
	t.Run("secrets", func(t *testing.T) {
		shown += up.output() + s.read(s.path(dataDir+"/postgres.log"))
		commandLines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range commandLines {
			line, _ := os.ReadFile(path) // it may have ended
			shown += string(line)
		}
		for name, password := range stack.Passwords {
			if strings.Contains(shown, password) {
				t.Errorf("the password of %s is in a log, a command line or status", name)
			}
		}
	})
}

func (s shell) in(t *testing.T) shell {
	s.T = t
	return s
}
