package endtoend

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/gpuledger/gpuledger/internal/demo/local"
)

// A site runs a deployment's services on loopback. It moves their well-known ports
// to free ones, and their directories into the shell's home.
type site struct {
	shell
	ports map[string]string
}

var (
	knownPort = regexp.MustCompile(`\b(4222|5432|8222|987\d)\b`)
	knownPath = regexp.MustCompile(
		`(^|[\s"=])(/(etc/gpuledger|var/lib/gpuledger|run/gpuledger|run/credentials|data|host)\b)`)
	loopback = strings.NewReplacer(
		"0.0.0.0", "127.0.0.1",
		"@postgres:", "@localhost:",
		"//nats:", "//localhost:",
		"\nport:", "\nhost: 127.0.0.1\nport:",
	)
)

func newSite(s shell) site { return site{s, map[string]string{}} }

func (s site) port(known string) string {
	if s.ports[known] == "" {
		s.ports[known] = s.freePort()
	}
	return s.ports[known]
}

func (s site) move(texts ...string) (moved []string) {
	for _, text := range texts {
		text = knownPort.ReplaceAllStringFunc(loopback.Replace(text), s.port)
		moved = append(moved, knownPath.ReplaceAllString(text, "${1}"+s.home+"$2"))
	}
	return moved
}

// give copies a file to where a service expects it.
func (s site) give(from, to string) {
	s.Helper()
	text := s.read(from)
	if filepath.Base(from) == "nats.conf" {
		text = s.move(text)[0]
	}
	s.write(to, text)
}

// postgres starts a server with an empty database. It returns the variables with which psql is its superuser.
func (s site) postgres() []string {
	port, err := strconv.Atoi(s.port("5432"))
	server := &local.Postgres{
		Dir:       s.path("database"),
		Port:      port,
		Passwords: local.NewPasswords(),
		Settings:  []string{"fsync=off"},
	}
	s.must(errors.Join(err, server.Start(s.Context())))
	s.Cleanup(server.Stop)
	s.must(server.Admin(s.Context(), "postgres", "CREATE DATABASE gpuledger"))
	return []string{
		"PGHOST=127.0.0.1",
		fmt.Sprint("PGPORT=", port),
		"PGUSER=postgres",
		"PGDATABASE=gpuledger",
		"PGPASSWORD=" + server.Passwords[local.Superuser],
	}
}

func (s shell) psql(args ...string) {
	s.Helper()
	psql, err := local.PostgresProgram("", "psql")
	s.must(err)
	s.run(append([]string{psql, "-XAtq", "-v", "ON_ERROR_STOP=1"}, args...)...)
}

// operator is a shell that can run status and sql against the site.
func (s site) operator(databaseURL string) shell {
	urls := s.move("GPULEDGER_NATS_URL=tls://nats:4222", "GPULEDGER_DATABASE_URL="+databaseURL)
	return s.with(urls...).with(
		"GPULEDGER_NATS_CA="+s.path("credentials/ca.crt"),
		"GPULEDGER_NATS_CREDENTIAL="+s.path("credentials/status.nk"))
}

func (s shell) eventuallyAnswers(sql, want string) {
	s.Helper()
	s.eventually(sql, func() error {
		if got := s.query(sql); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

// page logs in to the web page, and checks that nothing less will do.
func (s site) page(path string) string {
	s.Helper()
	curl := []string{"curl", "-fsS", "--cacert", "credentials/ca.crt", "https://localhost:" + s.port("9870") + path}
	s.fails("401", curl...)
	password := strings.TrimSpace(s.read(s.path("credentials/web.password")))
	return s.run(append(curl, "--user", "gpuledger:"+password)...)
}

func (s shell) symlink(target, name string) {
	s.Helper()
	path := s.path(name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	s.must(os.RemoveAll(path))
	s.must(os.Symlink(target, path))
}
