package queries_test

import (
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

const wholeHistory = `SELECT host, job_id, code, severity, first_seen_at, cleared_at
	FROM finding_history ORDER BY 1, 2, 3, 5`

func TestAJobsFindingsHaveAHistory(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("gpu1", simulate.MI210)
	ended := h.Epoch.Add(-48 * time.Hour).Truncate(time.Second)
	past := simulate.PastJob{ID: "1", From: ended.Add(-time.Hour), To: ended, Granted: []int{0, 1}, Uses: []int{0}}
	h.Replay(simulate.Run{From: past.From, To: past.To, Jobs: []simulate.PastJob{past}})
	idling := simulate.Process{
		Job: "2", Age: 20 * time.Minute, Granted: []int{0, 1}, Accessible: []int{0, 1}, Uses: []int{0},
	}
	h.Start(idling)
	h.Recall()
	s.Collect(h)

	const idle = `SELECT job_id, first_seen_at = ended_at, first_seen_at > now() - interval '10 minutes',
			cleared_at > first_seen_at
		FROM finding_history JOIN jobs USING (job_id) WHERE code = 'GRANTED_IDLE' ORDER BY job_id`
	s.Expect(idle, "1|t|f|NULL", "2|NULL|t|NULL")

	idling.Rank, idling.Uses, idling.Age = 1, []int{1}, 0
	h.Start(idling)
	s.Collect(h)
	s.Expect(idle, "1|t|f|NULL", "2|NULL|t|t")

	before := s.Rows(wholeHistory)
	s.Upgrade("facts", "jobs", "hosts")
	s.Wait()
	s.Expect(wholeHistory, before...)

	// A release that brings a new finding dates it by each old job's end.
	s.Exec("DELETE FROM ledger.job_finding_seen")
	s.Upgrade("jobs")
	s.Wait()
	s.Expect(idle, "1|t|f|NULL")
}

func TestAHostsFindingClearsOnlyWithEvidence(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("gpu1.example.org", simulate.MI210)
	h.Start(simulate.Process{Job: "1", Granted: []int{0}, Uses: []int{0}})
	h.Recall()
	s.Collect(h)
	h.Write(simulate.CardDir(2)+"/ras/umc_err_count", "ue: 0\nce: 3\n")
	s.Collect(h)

	const errors = `SELECT severity, cleared_at IS NULL FROM finding_history
		WHERE code = 'HARDWARE_ERRORS' ORDER BY first_seen_at`
	note := func(want ...string) {
		t.Helper()
		s.Exec("SELECT rules.note_host_findings()")
		s.Expect(errors, want...)
	}
	s.Eventually(errors, "warning|t") // which the ingester sees to
	h.Write(simulate.CardDir(2)+"/ras/umc_err_count", "ue: 1\nce: 3\n")
	s.Collect(h)
	note("error|t")
	s.Expect("SELECT pci_addresses FROM host_findings WHERE code = 'HARDWARE_ERRORS'", "{0000:45:00.0}")

	before := s.Rows(wholeHistory)
	s.Upgrade("facts", "jobs", "hosts")
	s.Wait()
	note("error|t")
	s.Expect(wholeHistory, before...)

	// The week passes while the host is silent.
	s.Exec(`UPDATE ledger.run SET received_at = received_at - interval '1 hour';
		UPDATE ledger.error_counts SET read_at = read_at - interval '8 days'`)
	s.Expect("SELECT code FROM host_findings WHERE code = 'HARDWARE_ERRORS'")
	note("error|t")
	s.Collect(h)
	note("error|f")

	h.Write(simulate.CardDir(2)+"/ras/umc_err_count", "ue: 2\nce: 3\n")
	s.Collect(h)
	note("error|f", "error|t")
}
