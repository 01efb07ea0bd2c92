package faulttest

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// changeJobs ends job 1 and starts job 2, and the database is about to forget both.
func (s *site) changeJobs(first int32) {
	s.tree.End(first)
	s.startJob("2")
	s.awaitRows(jobStates, "1,ended", "2,running")
}

// expectHealed needs no operator: the collector has kept running.
func (s *site) expectHealed() {
	s.awaitRows(jobStates, "1,unknown", "2,running")
	s.awaitRows("SELECT count(*), count(missing_messages) FROM collector_runs", "2,1")
	s.awaitRows("SELECT count(*) FROM host_gaps WHERE NOT lower_inf(during) AND NOT upper_inf(during)", "1")
	s.awaitStatus(true, "Hosts +1 reporting")
}

func TestRunbookBackupAndRestore(t *testing.T) {
	testenv.Program(t, "pg_restore")
	s := newSite(t)
	first := s.startJob("1")
	s.awaitRows(jobStates, "1,running")
	s.follow("Back up", s.postgres)
	s.changeJobs(first)

	s.ingester.stop(syscall.SIGTERM)
	s.follow("Restore", s.postgres)
	s.ingester.start()
	s.expectHealed()
}

func TestRunbookFailover(t *testing.T) {
	testenv.Program(t, "psql")
	port := (&world{}).freePort()
	s := newSite(t, port)
	first := s.startJob("1")
	s.awaitRows(jobStates, "1,running")

	// The standby is started only later, so it is behind.
	standby := &local.Postgres{Dir: s.mountDisk(filepath.Join(s.dir, "standby")), Port: port}
	standby.Passwords, standby.Settings = s.postgres.Passwords, s.postgres.Settings
	s.must(stacktest.BaseBackup(s.postgres, filepath.Join(standby.Dir, "data"), "--write-recovery-conf"))
	s.changeJobs(first)
	s.postgres.Signal(syscall.SIGKILL)
	s.postgres = standby
	s.must(standby.Start(t.Context()))

	s.follow("Fail over", standby)
	s.expectHealed()
}
