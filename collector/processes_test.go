package collector_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

func TestProcessFromStartToEnd(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	watch(s, h)
	id := h.Start(simulate.Process{
		User: "ada", Command: "a) (b", CPUs: "0-7,64", Accessible: []int{1, 2, 3}, Age: time.Minute,
		Maps: []string{"/opt/rocm-6.4.1/lib/libhsa-runtime64.so.1.15.60401"},
	})
	s.Eventually("SELECT user_name, command, parent_pid, cpus, rocm_release, accessible, used, state, ended_at "+
		"FROM processes",
		"ada|a) (b|1|0-7,64|6.4.1|{3,4,5}|{}|running|NULL")
	s.Expect(fmt.Sprintf("SELECT abs(extract(epoch FROM started_at) - %d) < 30 FROM processes",
		h.Epoch.Add(-time.Minute).Unix()), "t")

	h.Use(id.PID, 1, 0)                                               // a queue with no memory
	h.Write(fmt.Sprint(clients, id.PID, "/vram_1003"), "%d\n", 1<<30) // memory with no queue
	edit(s, h, procFile(id.PID, "status"), "0-7,64", "8")
	s.Eventually("SELECT cpus, used FROM processes", "8|{3,5}")

	// The driver lets go of an exiting process bit by bit, and its parent is slow to reap it.
	h.Remove(fmt.Sprint(clients, id.PID, "/queues"))
	h.Remove(fmt.Sprint(clients, id.PID, "/vram_1002"))
	edit(s, h, procFile(id.PID, "stat"), ") S 1"+strings.Repeat(" 0", 13)+" 20 0 4",
		") Z 1"+strings.Repeat(" 0", 13)+" 20 0 1")
	s.Eventually("SELECT state, accessible, used, ended_at > started_at FROM processes", "ended|{3,4,5}|{3,5}|t")
	s.Expect("SELECT state, ended_at = (SELECT ended_at FROM processes) FROM jobs", "ended|t")
}

// execute gives a process another program and environment.
func execute(s *stacktest.Stack, h *simulate.Host, pid int32, image int, environ string) {
	h.Write(procFile(pid, "environ"), "%s", environ)
	fields := strings.Fields(content(s, h, procFile(pid, "stat")))
	fields[27] = fmt.Sprint(image) // where its stack starts
	h.Write(procFile(pid, "stat"), "%s\n", strings.Join(fields, " "))
}

func TestExecRenameAndPIDReuse(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	id := h.Start(simulate.Process{Job: "1", NoDriver: true, Env: simulate.Env{"HIP_VISIBLE_DEVICES": "0"}})
	w := watch(s, h)
	const seen = "SELECT command, env ->> 'HIP_VISIBLE_DEVICES', opened_kfd, state FROM processes ORDER BY started_at"
	s.Eventually(seen, "python3|0|f|running")

	execute(s, h, id.PID, 1, "HIP_VISIBLE_DEVICES=1\x00")
	s.Eventually(seen, "python3|1|f|running")

	h.Write(procFile(id.PID, "environ"), "\x00\x00\x00\x00")
	edit(s, h, procFile(id.PID, "stat"), "python3", "worker")
	h.Use(id.PID, 1, 1<<20)
	s.Eventually(seen, "worker|1|t|running")

	execute(s, h, id.PID, 2, "HIP_VISIBLE_DEVICES=1,2\x00")
	s.Eventually(seen, "worker|1,2|t|running")

	h.Remove(fmt.Sprint(clients, id.PID))
	w.await(1)
	execute(s, h, id.PID, 3, "")
	edit(s, h, procFile(id.PID, "stat"), "worker", "rsync")
	s.Eventually(seen, "rsync|1,2|t|running")

	edit(s, h, procFile(id.PID, "stat"), fmt.Sprint(id.StartTicks), fmt.Sprint(id.StartTicks+100))
	s.Eventually(seen, "rsync|1,2|t|ended", "rsync|NULL|f|running")
	s.Expect("SELECT count(DISTINCT pid), count(DISTINCT process_key) FROM processes", "1|2")
}

func TestEnvironment(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	var many strings.Builder
	for i := range 200 {
		fmt.Fprintf(&many, "HSA_%d=1\x00", i)
	}
	for _, environ := range []string{
		"",
		"ROCR_VISIBLE_DEVICES=\x00",
		"HF_TOKEN=secret\x00SLURM_JWT=secret\x00MY_HSA_KEY=secret\x00SITE_TEAM=a=b\x00RANK=3\x00RANK=4\x00HSA_NO_VALUE\x00",
		"HSA_\xff=caf\xe9\x00HIP_VISIBLE_DEVICES=0,\xc3\x00",
		"HIP_VISIBLE_DEVICES=" + strings.Repeat("0,", 3000) + "\x00",
		many.String(),
		"a title --with=secret\x00\x00\x00\x00",
	} {
		pid := h.Start(simulate.Process{Command: "bad\xfe"}).PID
		h.Write(procFile(pid, "environ"), "%s", environ)
		h.Write(procFile(pid, "cmdline"), "train\x00--token=secret\x00")
	}
	config := s.CollectorConfig(h)
	config.Once, config.AllowEnv = true, schema.AllowList{"SITE_*"}
	s.Must(collector.Run(t.Context(), s.NATS, config))
	s.Wait()
	s.Expect(`SELECT CASE WHEN env_cut IS NULL THEN env END, env_cut,
			(SELECT count(hip_index) || ' seen, ' || count(hidden_by) || ' hidden'
			FROM process_visibility WHERE pid = p.pid)
		FROM processes p ORDER BY pid`,
		"{}|NULL|8 seen, 0 hidden",
		`{"ROCR_VISIBLE_DEVICES": ""}|NULL|0 seen, 8 hidden`,
		`{"RANK": "3", "SITE_TEAM": "a=b"}|NULL|8 seen, 0 hidden`,
		`{"HSA_\\xff": "caf\\xe9", "HIP_VISIBLE_DEVICES": "0,\\xc3"}|NULL|1 seen, 7 hidden`,
		"NULL|{HIP_VISIBLE_DEVICES}|0 seen, 0 hidden",
		"NULL|{*}|0 seen, 0 hidden",
		"NULL|NULL|0 seen, 0 hidden")
	s.Expect("SELECT DISTINCT command FROM processes", `bad\xfe`)
	var leaks int
	s.Must(s.Admin.QueryRow(t.Context(),
		"SELECT count(*) FROM ledger.process p WHERE p::text LIKE '%secret%'").Scan(&leaks))
	if leaks > 0 {
		t.Errorf("%d records hold what the allow-list does not name", leaks)
	}
	s.Expect("SELECT reason FROM quarantine")
}

func TestChangesAndHeartbeatsButNoRepeats(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	id := h.Start(simulate.Process{Job: "1", Uses: []int{0}})
	var mu sync.Mutex
	sent := map[string]int{}
	subscription, err := s.NATS.Subscribe(">", func(message *nats.Msg) {
		isDelivery := strings.HasPrefix(message.Reply, "$JS.ACK.") // to the ingester, of a message that was counted
		if subject, err := schema.ParseSubject(message.Subject); err == nil && !isDelivery {
			mu.Lock()
			defer mu.Unlock()
			sent[subject.Kind]++
		}
	})
	s.Must(err)
	w := watch(s, h)
	w.await(130) // past a reading of every depth
	h.Use(id.PID, 1, 1<<20)
	s.Eventually("SELECT used FROM processes", "{2,3}")
	w.await(30)
	w.stop()
	drained := subscription.StatusChanged(nats.SubscriptionClosed)
	s.Must(subscription.Drain())
	<-drained
	mu.Lock()
	defer mu.Unlock()
	if sent["process"] != 2 || sent["topology"] != 1 || sent["agent"] != 1 || sent["heartbeat"] < 6 {
		t.Errorf("want the process twice, the topology and its agents once, and six heartbeats or more; got %v", sent)
	}
}

func TestProcOfAContainerIsAFailure(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	h.Use(4242, 0, 1)
	h.Write(procFile(1, "ns/mnt"), "")
	s.Must(os.Symlink("pid:[4026532999]", h.Root+"/"+procFile(1, "ns/pid")))
	s.Collect(h)
	s.Expect("SELECT source, error LIKE '%host''s pid namespace' FROM source_failures", "processes|t")
	s.Expect("SELECT pid FROM processes")
}

func TestEndThatNoCollectorSawIsUnknown(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	missed := h.Start(simulate.Process{Job: "1"})
	h.Start(simulate.Process{Job: "2"})
	s.Collect(h)
	h.End(missed.PID)
	s.Collect(h)
	s.Expect("SELECT job_id, state, ended_at, process_count FROM jobs ORDER BY 1",
		"1|unknown|NULL|1", "2|running|NULL|1")
}

// A collector's first reading of a process may be in its last moment, when the driver has removed some of its files.
func TestAListOfGPUsThatAnExitCutShortIsUnknown(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	id := h.Start(simulate.Process{Job: "1", Uses: []int{7}, Env: simulate.Env{"HIP_VISIBLE_DEVICES": "7"}})
	queue := pipe(s, h, fmt.Sprint(clients, id.PID, "/queues/7/gpuid"))
	watch(s, h)

	writer, err := os.OpenFile(queue, os.O_WRONLY, 0) // once the collector has the environment, and is at the queues
	s.Must(err)
	h.Move(fmt.Sprint("proc/", id.PID), "ended")
	h.Remove(fmt.Sprint(clients, id.PID, "/vram_1002"))
	_, err = writer.WriteString("1007")
	s.Must(errors.Join(err, writer.Close()))

	s.Eventually("SELECT state, accessible, used FROM processes", "ended|NULL|{9}")
}
