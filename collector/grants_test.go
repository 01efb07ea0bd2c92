package collector_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// collectOnce scans a host with settings of its own.
func collectOnce(s *stacktest.Stack, h *simulate.Host, settings ...func(*collector.Config)) {
	s.Helper()
	h.Tick()
	config := s.CollectorConfig(h)
	config.Once = true
	for _, set := range settings {
		set(&config)
	}
	s.Must(h.Err)
	s.Must(collector.Run(s.Context(), s.NATS, config))
	s.Wait()
}

// runAs gives a process a uid that etc/passwd does not list, or root's.
func runAs(h *simulate.Host, pid int32, uid int) {
	h.Write(procFile(pid, "status"), "Uid:\t%[1]d\t%[1]d\t%[1]d\t%[1]d\n", uid)
}

// On this machine PCI order differs from KFD's, and from that of the render nodes.
func TestSlurmsNumbersOnARealMachine(t *testing.T) {
	s := newStack(t)
	const files = "Name=gpu File=/dev/dri/renderD"
	var hosts []*simulate.Host
	for name, conf := range map[string]string{
		"all":       "AutoDetect=rsmi",
		"beside":    "AutoDetect=rsmi\n" + files + "[128-135]",
		"foreign":   "Name=gpu File=/dev/nvidia[0-7]",
		"none":      "",
		"off":       "AutoDetect=rsmi\nNodeName=off AutoDetect=off " + files + "[135,128-134]",
		"own":       "NodeName=own,other[1-3] AutoDetect=RSMI",
		"some":      "AutoDetect=rsmi\n" + files + "[128,129,132,133]",
		"stale":     "AutoDetect=rsmi\n" + files + "[128-136]",
		"unmatched": "NodeName=other " + files + "[128-135]",
	} {
		h := simulate.OnCapture(stacktest.Unpack(t, "mi210"), name, time.Now())
		h.Write("etc/slurm/gres.conf", "%s", conf)
		hosts = append(hosts, h)
	}
	s.Collect(hosts...)

	const pci, unknown = "3 2 0 1 7 6 4 5", "- - - - - - - -"
	const numbers = "array_to_string(array_agg(%s ORDER BY node_id), ' ', '-') FROM gpu_nodes GROUP BY host"
	s.Expect("SELECT host, "+fmt.Sprintf(numbers, "gres_index")+" ORDER BY host",
		"all|"+pci, "beside|"+pci, "foreign|"+unknown, "none|0 1 2 3 4 5 6 7", "off|1 2 3 4 5 6 7 0", "own|"+pci,
		"some|1 0 - - 3 2 - -", "stale|"+unknown, "unmatched|"+unknown)
	s.Expect("SELECT DISTINCT "+fmt.Sprintf(numbers, "smi_index"), pci)
	s.Expect("SELECT host, code FROM source_failures WHERE error LIKE '%numbers are unknown%' ORDER BY host",
		"foreign|partial", "stale|partial", "unmatched|partial")
}

func TestTheCgroupOverrulesAVariable(t *testing.T) {
	s := newStack(t)
	h := s.Host("a", simulate.MI210)
	start := func(job, step string, granted []int, accessible ...[]int) {
		for rank, gpus := range accessible {
			h.Start(simulate.Process{Job: job, Step: step, Rank: rank, Granted: granted, Accessible: gpus})
		}
	}
	start("1", "0", []int{7}, []int{0, 1})                     // another GPU
	start("2", "0", []int{0}, []int{0, 1})                     // too few
	start("3", "batch", []int{0, 1, 2}, []int{0, 1})           // too many
	start("4", "0", []int{0, 1, 2}, []int{0}, []int{1})        // each task has a part of a true list
	start("5", "0", []int{3}, nil)                             // unconfined
	start("6", "0", nil, []int{0, 1, 2, 3}, []int{4, 5, 6, 7}) // the parts make the whole host
	start("7", "0", []int{0}, []int{0})
	h.Start(simulate.Process{Job: "7", Cgroup: docker, Accessible: []int{5}}) // Docker's devices are the user's word
	s.Collect(h)

	s.Expect("SELECT job_id, number_list(granted), grant_source FROM job_hosts ORDER BY job_id",
		"1|2-3|cgroup", "2|2-3|cgroup", "3|2-3|cgroup", "4|2-4|SLURM_JOB_GPUS", "5|5|SLURM_JOB_GPUS", "6|2-9|cgroup",
		"7|2|SLURM_JOB_GPUS")
}

func TestJobsUnderAnyCgroupSlice(t *testing.T) {
	s := newStack(t)
	h := s.Host("a", simulate.MI210)
	for job, slice := range []string{"hpc.slice", "hpc.slice/hpc-gpu.slice", "batch", "user.slice/user-7.slice"} {
		cgroup := fmt.Sprintf("0::/%s/a_slurmstepd.scope/job_%d/step_batch/user/task_0", slice, job+1)
		h.Start(simulate.Process{Job: fmt.Sprint(job + 1), Cgroup: cgroup, Granted: []int{job}, NoDriver: true})
	}
	s.Collect(h)
	s.Expect("SELECT job_id, granted FROM job_hosts ORDER BY job_id", "1|{2}", "2|{3}", "3|{4}")
}

func TestAVariableNeverJoinsAnotherUIDsJob(t *testing.T) {
	const opaque = scope + "s8FXKTA79XAR0%d/step_0/user/task_0"
	for _, order := range []string{"owner first", "owner last"} {
		t.Run(order, func(t *testing.T) {
			s := newStack(t)
			owner, other, bare := s.Host("a", simulate.MI210), s.Host("b", simulate.MI210), s.Host("c", simulate.MI210)
			start := func(h *simulate.Host, job string, uid int, cgroup string, age time.Duration) {
				runAs(h, h.Start(simulate.Process{Job: job, Cgroup: cgroup, Age: age}).PID, uid)
			}

			// Where the directories are opaque, the first to name an id has it.
			start(owner, "1", 20001, fmt.Sprintf(opaque, 1), time.Hour)
			start(other, "1", 20002, fmt.Sprintf(opaque, 2), time.Minute)
			// The kernel's word beats an older claim, from an opaque directory or from a host with no cgroups.
			start(owner, "2", 20001, "", time.Minute)
			start(other, "2", 20002, fmt.Sprintf(opaque, 3), time.Hour)
			start(bare, "2", 20003, login, time.Hour)
			// The same uid joins, and so does root.
			start(bare, "2", 20001, login, time.Second)
			start(bare, "2", 0, login, time.Second)
			// A pod is a pod, whatever its variables say.
			start(bare, "2", 20001, systemdV2("00000000-1111-2222-3333-444455556666", strings.Repeat("a", 64)), 0)

			hosts := []*simulate.Host{owner, other, bare}
			if order == "owner last" {
				hosts = []*simulate.Host{bare, other, owner}
			}
			const jobs = "SELECT left(job_id, 8), hosts, process_count FROM jobs ORDER BY job_id COLLATE \"C\""
			for range 2 { // the second readings build each job again
				for _, h := range hosts {
					s.Collect(h)
				}
			}
			s.Expect(jobs, "00000000|{c}|1", "1|{a}|1", "1~20002|{b}|1", "2|{a,c}|3", "2~20002|{b}|1", "2~20003|{c}|1")

			// They claim to be user1, whom these hosts know as another uid.
			s.Expect("SELECT count(*) FROM processes WHERE user_name = 'user1'", "0")
		})
	}
}

const findings = "SELECT coalesce(job_name, job_id), code FROM job_findings JOIN jobs USING (job_key, job_id) " +
	"WHERE severity <> 'advice' ORDER BY 1, 2"

func TestShardsShareAGPU(t *testing.T) {
	s := newStack(t)
	byVariable, byConf := s.Host("a", simulate.MI210), s.Host("b", simulate.MI210)
	byConf.Write("etc/slurm/gres.conf", "Name=gpu File=/dev/dri/renderD[128-135]\nName=shard Count=32\n")
	shard := simulate.Env{"SLURM_SHARDS_ON_NODE": "1"}
	start := func(h *simulate.Host, job string, granted, uses int, env simulate.Env) {
		h.Start(simulate.Process{Job: job, Granted: []int{granted}, Uses: []int{uses}, Env: env})
	}
	start(byVariable, "1", 0, 0, shard)
	start(byVariable, "2", 0, 0, shard)
	start(byConf, "3", 0, 0, nil)
	start(byConf, "4", 0, 0, nil)
	// A shard of one GPU gives no right to another, and an intruder's word does not make a whole GPU shared.
	start(byVariable, "5", 1, 1, shard)
	start(byVariable, "6", 2, 1, shard)
	start(byVariable, "7", 3, 3, nil)
	start(byVariable, "8", 3, 3, shard)
	s.Collect(byVariable, byConf)

	s.Expect(findings, "5|FOREIGN_PROCESS", "6|OUTSIDE_ALLOCATION", "7|FOREIGN_PROCESS")
}

func TestPodsShareAClaimAndAreToldNothingOfSlurm(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	k := &kubelet{host: h}
	k.serve(s)
	on := func(gpu int) simulate.Process { return simulate.Process{Accessible: []int{gpu}, Uses: []int{gpu}} }
	k.start(k.admit("first", claim("gpu.amd.com", "gpu-1-128")), systemdV2, on(0))
	k.start(k.admit("second", claim("gpu.amd.com", "gpu-1-128")), systemdV2, on(0))
	k.start(k.admit("victim", devices("amd.com/gpu", "0000:25:00.0")), systemdV2, on(1))
	k.start(k.admit("privileged", devices("amd.com/gpu")), systemdV2, simulate.Process{Uses: []int{1}})
	k.start(k.admit("visited", devices("amd.com/gpu", "0000:45:00.0")), systemdV2, on(2))
	h.Start(simulate.Process{User: "ada", Cgroup: docker, Uses: []int{2}})
	collectOnce(s, h, k.configure)

	s.Expect(findings, "privileged|OUTSIDE_ALLOCATION", "victim|FOREIGN_PROCESS", "visited|FOREIGN_PROCESS")
	s.Expect(`SELECT substring(evidence FROM ' of (.*), used'), split_part(fix, ' -', 1) FROM job_findings
		WHERE code = 'FOREIGN_PROCESS' ORDER BY 1`,
		"ada, in container 0123456789ab, outside any job|ssh node ps", `user1, in pod "ml/privileged"|kubectl get pods`)
	s.Expect("SELECT split_part(evidence, ' used', 1), fix ~ 'amd.com/gpu' FROM host_findings",
		"ada in container 0123456789ab|t")
	s.Expect(`SELECT fix FROM (SELECT code, fix FROM job_findings UNION ALL SELECT code, fix FROM host_findings) f
		WHERE code IN ('FOREIGN_PROCESS', 'UNSCHEDULED_USE') AND fix ~* 'slurm|cgroup.conf'`)
}

func TestUnscheduledUseFitsTheHostsScheduler(t *testing.T) {
	s := newStack(t)
	slurm, unknown := s.Host("a", simulate.MI210), s.Host("b", simulate.MI210)
	slurm.Start(simulate.Process{Job: "1", Granted: []int{0}, Uses: []int{0}})
	slurm.Start(simulate.Process{Uses: []int{1}})
	unknown.Start(simulate.Process{Uses: []int{1}})
	s.Collect(slurm, unknown)
	s.Expect("SELECT host, fix ~ 'slurm' FROM host_findings WHERE code = 'UNSCHEDULED_USE' ORDER BY host", "a|t", "b|f")
}

func TestSlurmInsideAPod(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	k := &kubelet{host: h}
	k.serve(s)
	inside := func(below string) func(uid, id string) string {
		return func(uid, id string) string { return systemdV2(uid, id) + below }
	}
	const age = 20 * time.Minute

	// Slurm has the pod's three GPUs, and counts them from 0.
	pod := k.admit("slurmd-0", devices("amd.com/gpu", "0000:25:00.0", "0000:45:00.0", "0000:65:00.0"))
	k.start(pod, systemdV2, simulate.Process{Command: "supervisord", NoDriver: true, Age: age})
	ofPod := []int{1, 2, 3}
	for job, gpu := range []int{1, 2} {
		id := fmt.Sprint(job + 1)
		k.start(pod, inside("/system.slice/slurmstepd.scope/job_"+id+"/step_0/user/task_0"),
			simulate.Process{Job: id, Granted: []int{job}, Accessible: ofPod, Uses: []int{gpu}, Age: age})
	}
	k.start(pod, systemdV2, simulate.Process{Command: "check", Accessible: ofPod})

	// This one keeps no cgroups and has no job yet. The last is an ordinary pod that does nothing.
	waiting := k.admit("slurmd-1", devices("amd.com/gpu", "0000:85:00.0"))
	slurmd := simulate.Process{Command: "slurmd", NoDriver: true, Age: age}
	slurmd.Cgroup = systemdV2(waiting, strings.Repeat("b", 64))
	h.Write("var/log/containers/slurmd-1_ml_main-app-"+strings.Repeat("b", 64)+".log", "")
	runAs(h, h.Start(slurmd).PID, 0)
	k.start(k.admit("idle", devices("amd.com/gpu", "0000:a5:00.0")), systemdV2, slurmd)
	h.Recall()
	s.Must(h.Publish(t.Context(), s.NATS))
	collectOnce(s, h, k.configure)

	s.Expect(`SELECT scheduler, coalesce(job_name, job_id), granted, grant_source
		FROM jobs JOIN job_hosts USING (job_key, job_id) ORDER BY 1, 2`,
		"container|slurmd-0|NULL|NULL", "kubernetes|idle|{7}|kubelet",
		"kubernetes|slurmd-0|{}|slurm_node", "kubernetes|slurmd-1|{}|slurm_node",
		"slurm|1|{3}|SLURM_JOB_GPUS", "slurm|2|{4}|SLURM_JOB_GPUS")
	s.Expect(findings, "idle|GRANTED_IDLE")
	s.Expect("SELECT round(sum(granted_hours)::numeric, 1) FROM job_usage", "1.0")
}

func TestMonitoringDaemons(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	k := &kubelet{host: h}
	k.serve(s)
	for gpu := range 6 {
		h.Start(simulate.Process{Job: fmt.Sprint(gpu), Granted: []int{gpu}, Accessible: []int{gpu}, Uses: []int{gpu}})
	}
	daemon := func(command string, gpu int) simulate.Process {
		return simulate.Process{Command: command, Cgroup: "0::/system.slice/" + command + ".service", Uses: []int{gpu}}
	}
	withNoQueue := func(p simulate.Process, bytes int64) {
		p.VRAM = bytes
		h.Remove(fmt.Sprint(clients, h.Start(p).PID, "/queues"))
	}
	withNoQueue(daemon("unnamed", 0), 2<<20)
	withNoQueue(daemon("hoarder", 1), 8<<30)
	h.Start(daemon("amd-metrics-exp", 2))
	h.Start(simulate.Process{Command: "amd-metrics-exp", Uses: []int{3}}) // a user's program of the same name
	k.start(k.admit("exporter-x7", devices("amd.com/gpu")), systemdV2, simulate.Process{Uses: []int{4}})
	h.Start(daemon("server", 5))
	collectOnce(s, h, k.configure, func(c *collector.Config) {
		c.Monitors = []string{"amd-metrics-exporter", "ml/exporter-*"}
	})

	s.Expect(findings, "1|FOREIGN_PROCESS", "3|FOREIGN_PROCESS", "5|FOREIGN_PROCESS")
	s.Expect("SELECT substring(evidence FROM 'nodes [0-9,-]*') FROM host_findings", "nodes 3,5,7")
	s.Expect("SELECT command, used FROM processes WHERE role = 'monitor' ORDER BY 1", "amd-metrics-exp|{}", "python3|{}")

	config := s.CollectorConfig(h)
	config.Once, config.Monitors = true, []string{"/usr/bin/rdcd"}
	if err := collector.Run(t.Context(), s.NATS, config); err == nil || !strings.Contains(err.Error(), "/usr/bin/rdcd") {
		t.Errorf("a path as a monitor gave %v", err)
	}
}
