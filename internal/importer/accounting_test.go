package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

const sacctHeader = "JobIDRaw|Cluster|Account|State|ExitCode|Submit|Start|End|AllocTRES\n"

func piped(rows ...string) Config {
	return Config{Stdin: strings.NewReader(sacctHeader + strings.Join(rows, "\n"))}
}

// run is a row of a job that was submitted and started on a day of March 2025, and ended an hour later.
func run(id string, day int, state string) string {
	end := fmt.Sprintf("2025-03-%02dT11:00:00", day)
	if state == "RUNNING" {
		end = "Unknown"
	}
	return fmt.Sprintf("%s|lab|physics|%s|1:0|2025-03-%02[3]dT09:59:00|2025-03-%02[3]dT10:00:00|%[4]s|gres/gpu=8", id,
		state, day, end)
}

func TestTheFurtherRecordWins(t *testing.T) {
	s := stacktest.New(t)
	load(s, piped(run("1", 1, "RUNNING"), run("2", 1, "FAILED")), stdin)
	s.Expect("SELECT scheduler_state, exit_code, ended_at FROM jobs WHERE job_id = '1'", "RUNNING|NULL|NULL")
	load(s, piped(run("1", 1, "FAILED"), run("2", 1, "RUNNING")), stdin)
	load(s, piped(), stdin)
	s.Expect("SELECT job_id, account, state, scheduler_state, exit_code, gpu_count, ended_at - submitted_at "+
		"FROM jobs ORDER BY 1",
		"1|physics|ended|FAILED|1:0|8|01:01:00", "2|physics|ended|FAILED|1:0|8|01:01:00")
	s.Expect("SELECT state, accounting_rows FROM imports ORDER BY received_at",
		"complete|2", "complete|2", "complete|0")
	s.Expect("SELECT host FROM hosts")
}

func TestRequeuesAndReusedIDsStayApart(t *testing.T) {
	rows := []string{
		run("1", 1, "REQUEUED"), run("1", 2, "PREEMPTED"), run("1", 3, "COMPLETED"),
		run("1", 25, "FAILED"), run("1.0", 3, "CANCELLED"),
	}
	for range 2 {
		s := stacktest.New(t)
		for _, row := range rows {
			load(s, piped(row), stdin)
		}
		s.Expect("SELECT attempt, scheduler_state FROM jobs ORDER BY submitted_at",
			"0|REQUEUED", "1|PREEMPTED", "2|COMPLETED", "0|FAILED")
		slices.Reverse(rows)
	}
}

func TestAccountingJoinsWhatWasCollected(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("n1", simulate.MI300X)
	h.Start(simulate.Process{Job: "7", Age: time.Hour, Env: map[string]string{"SLURM_RESTART_COUNT": "2"}})
	h.Start(simulate.Process{Job: "8", Age: time.Hour})
	// Without --duplicates, sacct shows only the last run of a job that was requeued.
	start := time.Now().Add(-61 * time.Minute).Unix()
	load(s, piped(fmt.Sprintf("7|lab|physics|RUNNING|0:0|%d|%[1]d|Unknown|gres/gpu=2", start)), stdin)
	s.Collect(h)
	// sacct's default columns have no times.
	load(s, Config{
		Stdin: strings.NewReader("JobID|Account|State|ExitCode\n8|biology|TIMEOUT|0:15\n9|biology|FAILED|2:0\n"),
	}, stdin)
	s.Expect("SELECT job_id, attempt, process_count, account, scheduler_state, submitted_at IS NULL "+
		"FROM jobs ORDER BY 1",
		"7|2|1|physics|RUNNING|f", "8|0|1|biology|TIMEOUT|t", "9|0|0|biology|FAILED|t")
}

func TestATraceJoinsTheJobOfItsTime(t *testing.T) {
	s := stacktest.New(t)
	path := write(t, t.TempDir(), "trace.csv", kernelCSV(1, 630*time.Minute))
	load(s, Config{Job: "1", BootedAt: time.Date(2025, 3, 2, 0, 0, 0, 0, time.UTC)}, path)
	load(s, Config{Job: "2"}, path)
	load(s, piped(run("1", 1, "REQUEUED"), run("1", 2, "FAILED"), run("2", 1, "REQUEUED"), run("2", 2, "FAILED")),
		stdin)
	s.Expect("SELECT job_id, scheduler, attempt FROM jobs WHERE process_count = 1 ORDER BY 1",
		"1|slurm|1", "2|import|0")
}

func TestRealSacct(t *testing.T) {
	s := stacktest.New(t)
	load(s, Config{}, testenv.Shared(t, "data/slurm/sacct-parsable"))
	s.Expect("SELECT job_id, cluster, scheduler_state, gpu_count "+
		"FROM jobs WHERE job_id IN ('201729', '201844', '6539485') ORDER BY 1",
		"201729|cluster|FAILED|1024", "201844|cluster|REQUEUED|256", "6539485|simulated|NULL|1")
}

func TestSacctAloneGivesAHistoryOfUsage(t *testing.T) {
	s := stacktest.New(t)
	load(s, Config{Stdin: strings.NewReader(
		"JobID|User|QOS|State|Submit|Start|End|Timelimit|ReqNodes|NodeList|ReqTRES|AllocTRES\n" +
			"1|ann|high|COMPLETED|2025-03-01T22:00:00|2025-03-01T23:00:00|2025-03-02T02:00:00|1-00:00:00|2|n[08-09]|" +
			"gres/gpu=4|gres/gpu=4,gres/gpu:mi210=4\n" +
			"2|ann|high|CANCELLED by 7|2025-03-01T22:00:00|2025-03-01T22:30:00|2025-03-01T22:30:00|10:00|1|" +
			"None assigned|gres/gpu=8|\n")}, stdin)
	s.Expect("SELECT job_id, qos, asked_gpus, asked_nodes, time_limit, waited, node_list FROM job_requests ORDER BY 1",
		"1|high|4|2|24:00:00|01:00:00|{n08,n09}", "2|high|8|1|00:10:00|00:30:00|NULL")
	s.Expect("SELECT day, user_name, model, granted_hours, scheduler_hours, busy_hours FROM usage_daily ORDER BY day",
		"2025-03-01|ann|MI210|4|4|NULL", "2025-03-02|ann|MI210|8|8|NULL")
	s.Expect("SELECT host FROM hosts")
}
