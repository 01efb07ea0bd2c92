package endtoend

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// A cloud's Postgres has an administrator who may create roles and databases, and no superuser.
func TestManagedPostgres(t *testing.T) {
	t.Parallel()
	t.Run("the system's", func(t *testing.T) { checkManagedPostgres(t, "") })
	t.Run("the newest", func(t *testing.T) {
		programs := os.Getenv("GPULEDGER_TEST_NEWEST_POSTGRES")
		if programs == "" {
			testenv.Missing(t, "GPULEDGER_TEST_NEWEST_POSTGRES does not name the bin directory of Postgres 18")
		}
		checkManagedPostgres(t, programs)
	})
}

func checkManagedPostgres(t *testing.T, programs string) {
	t.Parallel()
	s := newShell(t).with("GPULEDGER_NATS_URL=" + stacktest.Idle(t).NATSURL)
	port, err := local.FreePort(0)
	s.must(err)
	server := &local.Postgres{
		Dir: s.path("database"), Port: port, Passwords: local.NewPasswords(), Programs: programs,
		Settings: []string{"fsync=off"},
	}
	server.Passwords["admin"] = "secret"
	s.must(server.Start(t.Context()))
	t.Cleanup(server.Stop)
	s.must(server.Admin(t.Context(), "postgres", "CREATE ROLE admin LOGIN CREATEROLE CREATEDB PASSWORD 'secret'"))
	s.psql(server.URL("admin", "postgres"), "-c", "CREATE DATABASE gpuledger")

	psql, err := local.PostgresProgram("", "psql")
	s.must(err)
	admin := server.URL("admin", "gpuledger")
	roles := s.write("roles.sql", s.run("gpuledger", "migrate", "--print-roles"))
	for range 2 {
		said, err := s.try(psql, "-X", "-v", "ON_ERROR_STOP=1", "-f", roles, admin)
		if err != nil || !strings.Contains(said, "readers can fill the disk") {
			t.Fatalf("%v: %s", err, said)
		}
	}
	for _, role := range []string{local.Owner, local.Ingester, local.Reader} {
		s.psql(admin, "-c", fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'", role, server.Passwords[role]))
	}

	as := func(role string) shell { return s.with("GPULEDGER_DATABASE_URL=" + server.URL(role, "gpuledger")) }
	reader := as(local.Reader)
	reader.fails("run `gpuledger migrate`", "gpuledger", "check", "server")
	as(local.Owner).run("gpuledger", "migrate")
	as(local.Ingester).start("gpuledger", "ingest", "--stream-size", "64MiB")
	reader.wait()
	s.start("gpuledger", "simulate", "--no-history")
	reader.eventuallyAnswers("SELECT count(*) FROM job_findings WHERE job_id = '4211' AND code = 'NO_GPU_VISIBLE'", "1")
	reader.wait()

	reader.says("gpuledger report 4211 --as user2", "NO_GPU_VISIBLE")
	reader.says("gpuledger ask inventory", "MI300X")
	reader.says("gpuledger check server", "warn roles all four exist, but", "large objects", "ok schema", "ok lz4")
	reader.expect("SELECT (SELECT count(*) FROM refresh_failures), (SELECT count(*) FROM quarantine)", "0,0")
	if programs == "" { // the system's pg_dump refuses a newer server
		s.run("pg_dump", "--format=custom", "--file=dump", server.URL(local.Owner, "gpuledger"))
	}
	reader.fails("permission denied", "gpuledger", "sql", "TABLE ledger.process")
}
