package stacktest

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/hub"
)

// Apart is New with a Postgres server of the test's own.
func Apart(t testing.TB) *Stack {
	s := &Stack{TB: t, database: "gpuledger"}
	s.Server = s.startServer(s.TempDir(), local.NewPasswords())
	s.Must(s.Server.Provide(t.Context(), s.database))
	s.open().Ingest(ingest.Config{})
	return s
}

func (s *Stack) startServer(dir string, passwords map[string]string) *local.Postgres {
	server, err := newPostgres(dir, passwords)
	s.Must(err)
	s.Cleanup(server.Stop)
	return server
}

// Standby starts a streaming standby of a stack that is Apart. What it returns reads from there.
func (s *Stack) Standby() *Stack {
	standby := *s
	dir := s.TempDir()
	s.Must(BaseBackup(s.Server, filepath.Join(dir, "data"), "--write-recovery-conf"))
	if os.Geteuid() == 0 {
		s.Must(os.Chmod(dir, 0o755))
	}
	standby.Server = s.startServer(dir, s.Server.Passwords)
	standby.Reader = standby.Connect(local.Reader)
	standby.Admin = standby.Connect(local.Superuser)
	return &standby
}

// Hub joins stacks in a new database of the package's server. It has no ingester.
func Hub(t testing.TB, members map[string]*Stack) *Stack {
	s := Idle(t)
	s.Unmigrate()
	var list []hub.Member
	for name, member := range members {
		parsed, err := hub.ParseMember(name + "=" + member.URL(local.Reader))
		s.Must(err)
		list = append(list, parsed)
	}
	s.Must(hub.Join(t.Context(), io.Discard, s.URL(local.Superuser), list))
	return s
}
