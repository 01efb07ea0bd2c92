package queries_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/importer"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

const verdictsSQL = "SELECT job_id, verdict, doubt FROM job_verdicts ORDER BY job_id"

func TestCleanNeedsEvidence(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	newHost := func(name string) past { return past{s.Host(name, simulate.MI210)} }

	watched := newHost("watched")
	starting := watched.job("starting", 3, 2, -10)
	starting.Uses = nil
	watched.run(300, 0, watched.job("healthy", 0, 250, 100), watched.job("running", 1, 200, -10),
		watched.job("brief", 2, 50, 49.9), starting)

	restarted := newHost("restarted")
	jobs := []simulate.PastJob{restarted.job("restart", 0, 290, 210), restarted.job("gap", 1, 290, 100)}
	restarted.run(300, 250, jobs...)
	restarted.run(249.75, 200, jobs...)
	restarted.run(190, 50, append(jobs, restarted.job("cut-off", 2, 180, -10))...)
	restarted.run(49.75, 0)

	blind := newHost("blind")
	blind.run(300, 0, blind.job("blind", 0, 250, 100))
	blind.fail("unreadable", 200)
	blind.fail("unreadable", 150)

	// The errors are first read just after the job's start, by a collector that was away before it.
	ailing := newHost("ailing")
	ailing.Replay(simulate.Run{
		From: ailing.ago(300), To: ailing.ago(260), Errors: []simulate.PastErrors{{At: ailing.ago(300)}},
	})
	ailing.Replay(simulate.Run{
		From: ailing.ago(249.9), To: ailing.ago(0), Jobs: []simulate.PastJob{ailing.job("ailing", 0, 250, 100)},
		Errors: []simulate.PastErrors{{At: ailing.ago(249.9), Uncorrectable: 1}},
	})

	unsampled := newHost("unsampled")
	unsampled.run(300, 0, unsampled.job("unsampled", 0, 250, 100))

	for _, h := range []past{watched, restarted, blind, ailing} {
		s.Publish(h.Outbox...)
	}
	for _, message := range unsampled.Outbox {
		if !strings.Contains(message.Subject, "."+schema.Samples{}.Kind()) {
			s.Publish(message)
		}
	}
	s.Wait()

	want := []string{
		"ailing|unknown|card_errors",
		"blind|unknown|blind",
		"brief|unknown|too_short",
		"cut-off|unknown|end_unseen",
		"gap|unknown|unwatched",
		"healthy|clean|NULL",
		"restart|clean|NULL",
		"running|clean|NULL",
		"starting|unknown|no_use",
		"unsampled|unknown|no_samples",
	}
	s.Expect(verdictsSQL, want...)
	s.Expect("SELECT summary, cause FROM job_verdicts WHERE job_id IN ('gap', 'healthy', 'running') ORDER BY job_id",
		"no verdict, as part of it was not recorded: no collector was watching|NULL",
		"nothing wrong was found|NULL",
		"nothing wrong was found so far|NULL")

	// The samples expire, and everything is judged again.
	s.Exec("DELETE FROM ledger.samples")
	s.Exec("INSERT INTO cache.history (part, stages) VALUES ('processes', '{facts}'), ('hours', '{facts}')")
	s.Wait()
	s.Expect(verdictsSQL, want...)
}

func TestTheSchedulersWordCanOnlyTakeCleanAway(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := past{s.Host("a", simulate.MI210)}
	var jobs []simulate.PastJob
	accounting := "JobIDRaw|State|ExitCode|Submit|Start|End|AllocTRES\n"
	for i, c := range []struct {
		state, exit string
		gpus        int
	}{
		{"COMPLETED", "0:0", 1}, {"CANCELLED by 1000", "0:15", 1}, {"REQUEUED", "1:0", 1}, {"COMPLETED", "0:0", 16},
		{"FAILED", "1:0", 1}, {"COMPLETED", "0:0", 1},
	} {
		job := h.job(fmt.Sprint(i+1), i, 250, 100)
		jobs = append(jobs, job)
		accounting += fmt.Sprintf("%s|%s|%s|%d|%[4]d|%d|gres/gpu=%d\n",
			job.ID, c.state, c.exit, job.From.Unix(), job.To.Unix(), c.gpus)
	}
	h.run(300, 0, jobs[:5]...)
	s.Publish(h.Outbox...)
	publish := func(ctx context.Context, subject string, message []byte) error {
		return bus.Publish(ctx, s.NATS, subject, message)
	}
	s.Must(importer.Run(s.Context(), importer.Config{
		Cluster: simulate.Cluster, Stdin: strings.NewReader(accounting), Out: io.Discard, Errors: s.Output(),
		Publish: publish,
	}, []string{"-"}))
	s.Wait()

	s.Expect("SELECT job_id, verdict, doubt FROM job_verdicts WHERE job_id <> '5' ORDER BY job_id",
		"1|clean|NULL", "2|clean|NULL", "3|unknown|no_success", "4|unknown|gpus_unseen", "6|unknown|only_accounting")
	s.Expect("SELECT verdict <> 'clean' FROM job_verdicts WHERE job_id = '5'", "t")
}

func TestAJobThatTheRefreshSkippedIsNotClean(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := past{s.Host("a", simulate.MI210)}
	h.run(300, 0, h.job("1", 0, 250, 100), h.job("2", 1, 250, 100), h.job("3", 2, 250, 100))
	s.Publish(h.Outbox...)
	s.Wait()
	s.Expect(verdictsSQL, "1|clean|NULL", "2|clean|NULL", "3|clean|NULL")

	// The stage jobs fails on job 1, and the stage facts on a process of job 2.
	s.Exec(`CREATE FUNCTION ledger.fail_on_job() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF NEW.job_key IN (SELECT job_key FROM jobs WHERE job_id = TG_ARGV[0]) THEN RAISE division_by_zero; END IF;
			RETURN NEW;
		END $$;
		CREATE TRIGGER fail BEFORE INSERT ON cache.judgement FOR EACH ROW EXECUTE FUNCTION ledger.fail_on_job('1');
		CREATE TRIGGER fail BEFORE INSERT ON cache.stale_job FOR EACH ROW EXECUTE FUNCTION ledger.fail_on_job('2');
		INSERT INTO cache.stale_job (job_key, since) SELECT job_key, now() FROM jobs WHERE job_id = '1';
		INSERT INTO cache.mark (kind, host_key, process_key)
		SELECT 'process', host_key, process_key FROM processes WHERE job_id = '2'`)
	s.Wait()
	s.Expect(verdictsSQL, "1|unknown|not_judged", "2|unknown|not_judged", "3|clean|NULL")

	// So it is tried again once the rules have changed.
	s.Exec(`DROP FUNCTION ledger.fail_on_job CASCADE;
		DELETE FROM cache.refresh_failure;
		INSERT INTO cache.history (part, stages) VALUES ('processes', '{facts}')`)
	s.Wait()
	s.Expect(verdictsSQL, "1|clean|NULL", "2|clean|NULL", "3|clean|NULL")
}

func TestFindingsGoUnderTheirFirstCause(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := s.Host("a", simulate.MI210)
	start := func(job string, rank int, granted, uses []int, env simulate.Env) {
		h.Start(simulate.Process{
			Job: job, Rank: rank, Granted: granted, Accessible: granted, Uses: uses, Env: env, Age: 20 * time.Minute,
		})
	}
	// Job 1 hides one rank's GPU, and also masks CUs, which is a mistake of its own.
	start("1", 0, []int{0, 1}, []int{0}, simulate.Env{"HIP_VISIBLE_DEVICES": "0", "HSA_CU_MASK": "0:0-15"})
	start("1", 1, []int{0, 1}, nil, simulate.Env{"HIP_VISIBLE_DEVICES": "7"})
	// The ranks of job 2 share a GPU, because HIP ignores the list that tells them apart.
	for rank := range 2 {
		lists := simulate.Env{"HIP_VISIBLE_DEVICES": "0,1", "CUDA_VISIBLE_DEVICES": fmt.Sprint(rank)}
		start("2", rank, []int{2, 3}, []int{2}, lists)
	}
	// Job 3 got a GPU on which someone else was at work.
	h.Start(simulate.Process{User: "user2", Uses: []int{4}, VRAM: 20 << 30, Age: time.Hour})
	start("3", 0, []int{4}, []int{4}, nil)
	h.Recall()
	s.Collect(h)

	s.Expect(`SELECT job_id, code, follows, cause FROM job_findings WHERE severity <> 'advice'
		ORDER BY job_id, priority, code`,
		"1|NO_GPU_VISIBLE|NULL|job", "1|CU_MASKED|NULL|job",
		"1|GPUS_HIDDEN|NO_GPU_VISIBLE|job", "1|GRANTED_IDLE|NO_GPU_VISIBLE|job",
		"2|MASKS_DISAGREE|NULL|job", "2|RANKS_SHARE_GPU|MASKS_DISAGREE|job", "2|GRANTED_IDLE|MASKS_DISAGREE|job",
		"3|FOREIGN_PROCESS|NULL|site", "3|DIRTY_AT_START|FOREIGN_PROCESS|site")
	s.Expect("SELECT job_id, verdict, cause, summary FROM job_verdicts WHERE headline IS NOT NULL ORDER BY job_id",
		"1|error|job|1 error and 3 warnings; the cause lies with the job (NO_GPU_VISIBLE)",
		"2|error|job|1 error and 2 warnings; the cause lies with the job (MASKS_DISAGREE)",
		"3|error|site|1 error and 1 warning; the cause lies with the site (FOREIGN_PROCESS)")
}
