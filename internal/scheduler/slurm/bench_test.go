package slurm_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/read/status"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// listFullMachine makes 10,000 nodes of 8 GPUs, on which 20,000 simulated jobs run while 30,000 wait.
func (s standIns) listFullMachine(now time.Time) {
	var nodes, details strings.Builder
	for node := range 10_000 {
		nodes.WriteString(nodeText(fmt.Sprintf("n%05d", node), "gpu:mi250x:8(S:0)", "ALLOCATED"))
	}

	var jobs []cells
	for i := range 50_000 {
		id, submitted := fmt.Sprint(1_000_000+i), fmt.Sprint(now.Unix()-3600-int64(i%3600))
		own := []string{
			"JobID", id, "Name", "train-llama-70b-sweep-" + id, "UserName", fmt.Sprint("user", i%500),
			"Account", fmt.Sprint("project", i%50), "SubmitTime", submitted, "EligibleTime", submitted,
			"NumNodes", "1", "tres-per-node", "gres/gpu:4", "tres-alloc", "cpu=32,mem=256G,node=1,gres/gpu=4",
		}
		if i < 20_000 {
			node := fmt.Sprintf("n%05d", i/2)
			jobs = append(jobs, running.with(own...).with("NodeList", node, "StartTime", fmt.Sprint(now.Unix()-1800)))
			details.WriteString(jobText(id, fmt.Sprintf("%s gpu:mi250x:4(IDX:%d-%d)", node, i%2*4, i%2*4+3)))
		} else {
			jobs = append(jobs, waiting.with(own...))
			details.WriteString(jobText(id))
		}
		details.WriteString(strings.Repeat("   Other=lines that scontrol prints for each job, and are not read\n", 28))
	}
	s.reply("node", reply{Text: nodes.String()})
	s.reply("job", reply{Text: details.String()})
	s.lists(jobs...)
}

// BenchmarkPoll measures the built program alone, without Slurm's. Its first poll has to send everything.
func BenchmarkPoll(b *testing.B) {
	stack, s := stacktest.New(b), newStandIns(b)
	began := time.Now()
	s.listFullMachine(began)
	watcher := exec.Command(stacktest.Binary(b), "watch", "slurm", "--poll-every", "5s",
		"--data", b.TempDir(), "--nats-url", stack.NATSURL)
	watcher.Stderr = b.Output()
	s.must(watcher.Start())
	defer func() {
		s.must(watcher.Process.Signal(syscall.SIGTERM))
		s.must(watcher.Wait())
	}()

	// awaitPoll returns the CPU time used by the end of the first poll that begins after now.
	awaitPoll := func(since time.Time) time.Duration {
		for stack.Rows("SELECT count(*) FROM watchers WHERE last_answer_at > $1", since)[0] == "0" {
			time.Sleep(100 * time.Millisecond)
		}
		return stack.CPU(watcher.Process.Pid)
	}
	first := awaitPoll(began)
	began = time.Now()
	s.must(status.Wait(b.Context(), stack.NATS, stack.Reader))
	b.ReportMetric(time.Since(began).Seconds(), "s-until-in-views")
	stack.Expect("SELECT count(*), count(gpu_indexes) FROM job_requests", "50000|20000")

	before := awaitPoll(time.Now())
	b.ReportMetric(first.Seconds(), "first-CPU-s")
	b.ReportMetric((awaitPoll(time.Now()) - before).Seconds(), "later-CPU-s")

	memory, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", watcher.Process.Pid))
	s.must(err)
	peak, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(memory)[1]), 64)
	b.ReportMetric(peak*1024/1e6, "peak-MB")
}
