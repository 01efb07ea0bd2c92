package slurm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/scheduler"
	"github.com/gpuledger/gpuledger/internal/scheduler/slurm"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

func (s standIns) source() *slurm.Source { return slurm.NewSource(s.dir, time.Minute) }

func (s standIns) poll(source *slurm.Source) scheduler.Listing {
	s.Helper()
	listing, err := source.Poll(s.Context())
	s.must(err)
	return listing
}

// expect checks the named fields of each record. A time is in seconds since the first submission.
func expect[T any](t testing.TB, records []*T, fields string, want ...string) {
	t.Helper()
	var got []string
	for _, record := range records {
		var values []string
		for name := range strings.FieldsSeq(fields) {
			value := reflect.Indirect(reflect.ValueOf(*record).FieldByName(name))
			if !value.IsValid() {
				values = append(values, "-")
			} else if moment, isTime := value.Interface().(time.Time); isTime {
				values = append(values, fmt.Sprint(moment.Unix()-1700000000))
			} else {
				values = append(values, fmt.Sprint(value))
			}
		}
		got = append(got, strings.Join(values, " "))
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s\n got: %q\nwant: %q", fields, got, want)
	}
}

func expectError(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestARequestIsReadInEachSpelling(t *testing.T) {
	s := newStandIns(t)
	none := waiting.with("tres-per-node", "N/A")
	s.lists(waiting,
		waiting.with("tres-per-node", "gres/gpu:mi210:8", "NumNodes", "4-8"),
		none.with("tres-per-job", "gres/gpu=3"),
		none.with("tres-per-task", "cpu=8,gres/gpu:mi210=1"),
		none.with("tres-alloc", "cpu=4,gres/gpu=5"),
		none)
	expect(t, s.poll(s.source()).Jobs, "AskedGPUs GPUType AskedNodes GPUCount",
		"4 - 2 -", "32 mi210 4 -", "3 - 2 -", "4 mi210 2 -", "5 - 2 -")
}

func TestOnlyWhatHasHappenedIsKept(t *testing.T) {
	s := newStandIns(t)
	failed := running.with("State", "FAILED", "EndTime", "1700000090")
	s.lists(waiting, running,
		waiting.with("State", "CANCELLED", "StartTime", "1700000030", "EndTime", "1700000030"),
		failed.with("exit_code", "3:0"), failed.with("exit_code", "768"), failed.with("exit_code", "11"),
		failed.with("exit_code", "4294967294"))
	expect(t, s.poll(s.source()).Jobs, "State EligibleAt StartedAt EndedAt ExitCode TimeLimit Account",
		"PENDING 5 - - - 3600 -", "RUNNING 5 60 - - 3600 -", "CANCELLED 5 - 30 - 3600 -",
		"FAILED 5 60 90 3:0 3600 -", "FAILED 5 60 90 3:0 3600 -", "FAILED 5 60 90 0:11 3600 -",
		"FAILED 5 60 90 - 3600 -")
}

func TestArrays(t *testing.T) {
	s := newStandIns(t)
	s.lists(waiting.with("ArrayTaskID", "3"), waiting.with("ArrayTaskID", "4-9:2,12%3"))
	expect(t, s.poll(s.source()).Jobs, "ArrayID Tasks", "7_3 -", "7_[4-9:2,12] 4")
}

func TestANameStaysAName(t *testing.T) {
	s := newStandIns(t)
	for _, name := range []string{"a|b", " two\nlines\n", "8|9|RUNNING|", "größe\t'\"%s", "(null)"} {
		s.lists(waiting.with("Name", name), waiting.with("JobID", "8"))
		expect(t, s.poll(s.source()).Jobs, "JobID JobName", "7 "+name, "8 train")
	}
}

func TestAnOddRowIsRefusedByNameAndSparesTheRest(t *testing.T) {
	s := newStandIns(t)
	for want, row := range map[string]cells{
		`the state "HIBERNATING" is unknown`:      running.with("State", "HIBERNATING"),
		`the start: "2023-11-14T22:14" is not in`: running.with("StartTime", "2023-11-14T22:14"),
		`NodeList:`: running.with("NodeList", "n[1-"),
		`the resources for each node: "gpu:a:b" is no`: running.with("tres-per-node", "gres/gpu:a:b"),
		`the exit code "bad" is neither`:               running.with("State", "FAILED", "exit_code", "bad"),
	} {
		s.lists(row, waiting.with("JobID", "8"))
		listing := s.poll(s.source())
		expectError(t, listing.Problem, `squeue: job "7": `+want)
		expect(t, listing.Jobs, "JobID", "8")
		if !listing.Unread["7"] {
			t.Errorf("%s: the job would count as gone", want)
		}
	}
}

func TestAPartOfAnAnswerIsNoAnswer(t *testing.T) {
	rows := []cells{running}
	for _, fault := range []struct {
		question string
		reply    reply
		want     string
	}{
		{"squeue", reply{Rows: rows, Complaint: "Socket timed out"}, "squeue: exit status 1: Socket timed out"},
		{"squeue", reply{Rows: rows, Text: "8"}, `squeue: its output ends in "8"`},
		{"squeue", reply{Text: "JOBID PARTITION NAME\n"}, "which is no whole cell"},
		{"squeue", reply{Rows: rows, Hangs: true}, "gave no whole answer within 2s"},
		{"node", reply{}, "scontrol: it lists no node"},
		{"node", reply{Text: "NodeName=n1\n   Gres=gpu:8\n"}, `node "n1" lacks the line Gres or State`},
	} {
		s := newStandIns(t)
		s.reply(fault.question, fault.reply)
		timeout := time.Minute
		if fault.reply.Hangs {
			timeout = 2 * time.Second
		}
		_, err := slurm.NewSource(s.dir, timeout).Poll(t.Context())
		expectError(t, err, fault.want)
	}
}

func TestNodes(t *testing.T) {
	s := newStandIns(t)
	s.reply("node", reply{Text: nodeText("n1", "gpu:mi210:8(S:0-1),shard:32", "MIXED+PLANNED") +
		nodeText("n2", "gpu:4", "IDLE+DRAIN", "   Reason=fan [2] [root@1700000007]\n          State=IDLE\n") +
		nodeText("n3", "(null)", "DOWN+NOT_RESPONDING", "   Reason=Not responding\n")})
	expect(t, s.poll(s.source()).Nodes, "Node GPUs GPUType Partitions Flags Reason Since",
		"n1 8 mi210 [main long] [] - -", "n2 4 - [main long] [DRAIN] fan [2] 7",
		"n3 0 - [main long] [DOWN NOT_RESPONDING] Not responding -")
}

func TestASiteThatManagesNoGPUsCountsNone(t *testing.T) {
	s := newStandIns(t)
	s.reply("node", reply{Text: nodeText("n1", "(null)", "ALLOCATED")})
	s.lists(running.with("tres-per-node", "N/A", "NodeList", "n1"))
	listing := s.poll(s.source())
	expect(t, listing.Nodes, "GPUs", "-")
	expect(t, listing.Jobs, "GPUCount Placement", "- {[n1] []}")
}

func TestIndexesAreAskedForOnce(t *testing.T) {
	s := newStandIns(t)
	source := s.source()
	s.lists(running)
	s.reply("job", reply{Complaint: "busy"})
	listing := s.poll(source)
	expectError(t, listing.Problem, "scontrol: exit status 1: busy")
	expect(t, listing.Jobs, "GPUCount Placement", "- {[n1 n2] []}")

	s.reply("job", reply{Text: jobText("7", "n2 gpu:mi210:1(IDX:7)", "n1 gpu:mi210:3(IDX:0-1,4)")})
	for range 3 {
		expect(t, s.poll(source).Jobs, "GPUCount GPUType Placement", "4 mi210 {[n1 n2] [0-1,4 7]}")
	}
	if calls := len(s.asked("job")); calls != 2 {
		t.Errorf("scontrol show job ran %d times", calls)
	}
}

func TestIndexesThatMayBeWrongAreLeftOut(t *testing.T) {
	const two = "n[1-2] gpu:2(IDX:0-1)"
	for name, text := range map[string]string{
		"a node is missing":      jobText("7", "n1 gpu:4(IDX:0-3)"),
		"another count":          jobText("7", "n[1-2] gpu:1(IDX:0)"),
		"too few indexes":        jobText("7", "n[1-2] gpu:2(IDX:0)"),
		"shards":                 jobText("7", "n[1-2] shard:2(1/8,1/8)"),
		"another attempt":        strings.Replace(jobText("7", two), "Restarts=0", "Restarts=1", 1),
		"a name repeats the id":  jobText("7", "n[1-2] gpu:2(IDX:6-7)") + jobText("7", two),
		"a name adds a line":     jobText("7", "n1 gpu:2(IDX:6-7)", two),
		"a name takes its lines": jobText("7", "n[1-2] gpu:2(IDX:6-7)") + jobText("99", two),
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandIns(t)
			s.lists(running.with("tres-alloc", "gres/gpu=4"))
			s.reply("job", reply{Text: text})
			expect(t, s.poll(s.source()).Jobs, "GPUCount Placement", "4 {[n1 n2] []}")
		})
	}
}

func TestOnlyARunningJobIsKnownToHoldNoGPU(t *testing.T) {
	for state, want := range map[string]string{
		"RUNNING": "0 {[n1 n2] [ ]}", "COMPLETING": "- {[n1 n2] []}", "COMPLETED": "- {[n1 n2] []}",
	} {
		s := newStandIns(t)
		s.lists(running.with("tres-per-node", "N/A"))
		s.reply("job", reply{Text: strings.Replace(jobText("7", "n[1-2] "), "RUNNING", state, 1)})
		expect(t, s.poll(s.source()).Jobs, "GPUCount Placement", want)
	}
}

func TestARealSitesDetails(t *testing.T) {
	for file, want := range map[string]string{
		"all_gpus": "8 [0-7]", "no_gpus": "0 []", "multi_node": "64 [0-7 0-7 0-7 0-7 0-7",
	} {
		text, err := os.ReadFile(testenv.Shared(t, "data/slurm/scontrol/gcm/scontrol_out_"+file+".txt"))
		s := newStandIns(t)
		s.must(err)
		first := regexp.MustCompile(`(?s)JobId=(\d+).*? NodeList=(\S+)`).FindStringSubmatch(string(text))
		s.lists(running.with("JobID", first[1], "NodeList", first[2]))
		s.reply("job", reply{Text: string(text)})

		job := s.poll(s.source()).Jobs[0]
		if job.GPUCount == nil || !strings.HasPrefix(fmt.Sprint(*job.GPUCount, job.Placement.GPUIndexes), want) {
			t.Errorf("%s: got %v, want %s", file, job.Placement, want)
		}
	}
}

func TestARequeueEndsTheRunBefore(t *testing.T) {
	s := newStandIns(t)
	source := s.source()
	s.lists(running)
	s.poll(source)
	s.lists(running.with("State", "COMPLETING", "RestartCnt", "1"))
	expect(t, s.poll(source).Jobs, "JobID")

	s.lists(waiting.with("RestartCnt", "1", "SubmitTime", "1700000500"))
	s.poll(source)
	listing := s.poll(source) // the first was not kept
	expect(t, listing.Jobs, "Attempt State", "1 PENDING")
	expect(t, listing.Past, "Attempt State StartedAt EndedAt", "0 REQUEUED 60 500")
	s.must(listing.Kept())
	expect(t, s.poll(source).Past, "JobID")
}

func TestTheAccountingIsReadFromWhereItWasLeft(t *testing.T) {
	s := newStandIns(t)
	s.reply("config", reply{Text: "AccountingStorageType   = accounting_storage/slurmdbd\n"})
	left := time.Now().UTC().Add(-14 * time.Hour).Truncate(time.Second)
	s.must(os.WriteFile(filepath.Join(s.dir, "accounting-read-until"), []byte(left.Format(time.RFC3339)), 0o600))

	s.reply("sacct", reply{Complaint: "Connection refused"})
	listing := s.poll(s.source())
	expectError(t, listing.Problem, "sacct: exit status 1: Connection refused")
	s.must(listing.Kept())

	s.reply("sacct", reply{Rows: []cells{{
		"JobIDRaw": "12", "JobID": "10_2", "State": "CANCELLED by 0", "ExitCode": "0:15", "Submit": "1700000000",
		"Start": "1700000060", "End": "1700000090", "NodeList": "n1", "AllocTRES": "gres/gpu=2",
	}}})
	source := s.source()
	for _, want := range [][]string{{"12 10_2 -1 CANCELLED 2"}, nil, nil, nil} {
		listing = s.poll(source)
		expect(t, listing.Past, "JobID ArrayID Attempt State GPUCount", want...)
		s.must(listing.Kept())
	}

	calls := s.asked("sacct")
	if len(calls) != 4 {
		t.Fatalf("sacct was asked:\n%s", strings.Join(calls, "\n"))
	}
	for i, hours := range []time.Duration{0, 0, 6, 12} {
		since := left.Add(hours * time.Hour).Format("--starttime=2006-01-02T15:04:05")
		if !strings.Contains(calls[i], since) {
			t.Errorf("call %d lacks %s: %s", i, since, calls[i])
		}
	}

	// After a restore, what had been sent is sent again.
	s.must(source.Rewind(left.Add(15 * time.Minute)))
	expect(t, s.poll(source).Past, "JobID", "12")
	if call := s.asked("sacct")[4]; !strings.Contains(call, left.Format("--starttime=2006-01-02T15:04:05")) {
		t.Errorf("after a rewind, sacct was asked: %s", call)
	}
}
