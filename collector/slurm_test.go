package collector_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	scope  = "0::/system.slice/slurmstepd.scope/"
	docker = "0::/system.slice/docker-0123456789ab0123456789ab0123456789ab0123456789ab0123456789abcdef.scope"
	login  = "0::/user.slice/session-1.scope"
)

func cgroupV1(job string, task int) string {
	return fmt.Sprintf("7:freezer:/slurm_a/uid_1000/job_%[1]s/step_0\n"+
		"4:devices:/slurm_a/uid_1000/job_%[1]s/step_0/task_%d\n0::/", job, task)
}

func TestSlurmAttribution(t *testing.T) {
	s := newStack(t)
	a, b := s.Host("a", simulate.MI210), s.Host("b", simulate.MI210)
	train := simulate.Process{
		Job: "1", Name: "train", User: "ada", Account: "vision", Granted: []int{0}, Step: "batch", NoDriver: true,
		Age: time.Minute,
	}
	a.Start(train)
	train.Step, train.NoDriver, train.Age = "0", false, 0
	for rank, h := range []*simulate.Host{a, b} {
		train.Rank, train.Accessible = rank, []int{4 * rank}
		h.Start(train)
	}
	for task := range 2 {
		a.Start(simulate.Process{Job: "2", Rank: task, Cgroup: cgroupV1("2", task), NoDriver: true})
	}
	// An opaque directory: its job is what its oldest process says, and unknown if none does.
	a.Start(simulate.Process{Job: "3", Cgroup: scope + "s8FXKTA79XAR00/step_0/user/task_0", Age: time.Minute})
	a.Start(simulate.Process{Job: "3", CleanEnv: true, Cgroup: scope + "s8FXKTA79XAR00/step_1/user/task_5"})
	a.Start(simulate.Process{Job: "4", CleanEnv: true, Cgroup: scope + "s8FXKTA79XAR01/step_0/user/task_0"})
	a.Start(simulate.Process{Job: "5", Env: simulate.Env{
		"SLURM_ARRAY_JOB_ID": "9", "SLURM_ARRAY_TASK_ID": "7", "SLURM_RESTART_COUNT": "2", "RANK": "11",
	}})
	a.Start(simulate.Process{Job: "5", CleanEnv: true, Step: "1"})
	// The variables of another job say nothing, inside a job or outside.
	a.Start(simulate.Process{
		Job: "1", Name: "stale", Granted: []int{7}, Cgroup: scope + "job_6/step_extern/user/task_special",
		Env: simulate.Env{"SLURM_ARRAY_JOB_ID": "1", "SLURM_ARRAY_TASK_ID": "0"}})
	a.Start(simulate.Process{Job: "1", User: "eve", Cgroup: login})
	a.Start(simulate.Process{User: "eve", Cgroup: "0::/user.slice/user@1000.service/slurmstepd.scope/job_1/step_0"})
	a.Start(simulate.Process{Job: "1", User: "ada", Rank: 2, Accessible: []int{0}, Cgroup: docker})
	a.Start(simulate.Process{Job: "7", Command: "slurmstepd", NoDriver: true})
	// A site that keeps no cgroups, and whose users only a directory service knows.
	bare := s.Host("c", simulate.MI210)
	bare.Start(simulate.Process{
		Job: "8", User: "lin", Cgroup: login, Env: simulate.Env{"SLURM_STEP_ID": "4", "SLURM_STEP_GPUS": "2,3"},
	})
	bare.Remove("etc/passwd")
	s.Collect(a, b, bare)

	s.Expect("SELECT job_id, scheduler, attempt, array_id, job_name, user_name, account, partition, hosts, "+
		"rank_count FROM jobs ORDER BY 1",
		"1|slurm|0|NULL|train|ada|vision|gpu|{a,b}|3",
		"2|slurm|0|NULL|NULL|user1|NULL|gpu|{a}|2",
		"3|slurm|0|NULL|NULL|user1|NULL|gpu|{a}|2",
		"5|slurm|2|9_7|NULL|user1|NULL|gpu|{a}|2",
		"6|slurm|0|NULL|NULL|user1|NULL|NULL|{a}|1",
		"8|slurm|0|NULL|NULL|lin|NULL|gpu|{c}|1",
		"eve@a|user|0|NULL|NULL|eve|NULL|NULL|{a}|1",
		"s8FXKTA79XAR01|slurm|0|NULL|NULL|user1|NULL|NULL|{a}|1")
	s.Expect("SELECT job_id, host, step, rank FROM processes WHERE job_id IN ('1', '3', '5', '8') ORDER BY 1, 2, pid",
		"1|a|batch|0", "1|a|0|0", "1|a|NULL|2", "1|b|0|1", "3|a|0|0", "3|a|1|5", "5|a|0|11", "5|a|1|0", "8|c|4|0")
	s.Expect("SELECT job_id, host, granted, grant_source FROM job_hosts WHERE granted IS NOT NULL ORDER BY 1, 2",
		"1|a|{2}|SLURM_JOB_GPUS", "1|b|{6}|cgroup", "8|c|{4,5}|SLURM_STEP_GPUS")
}

func TestGrantsByGresConf(t *testing.T) {
	s := newStack(t)
	hosts := map[string]*simulate.Host{}
	for name, conf := range map[string]string{
		"detected": "AutoDetect=rsmi\n",
		"listed": "NodeName=other Name=gpu File=/dev/dri/renderD[128-135]\n" +
			"NodeName=listed Name=gpu File=/dev/dri/renderD[135,130-134]\n",
		"linked":  "Name=gpu File=/dev/dri/card3\nName=gpu File=/dev/dri/by-path/pci-0000:25:00.0-render\n",
		"partial": "Name=gpu File=/dev/dri/renderD128\n",
		"broken":  "Name=gpu File=/dev/dri/renderD[135-128]\n",
	} {
		h := s.Host(name, simulate.MI210)
		h.Write("etc/slurm/gres.conf", "%s", conf)
		h.Start(simulate.Process{Job: fmt.Sprint(len(hosts)), Granted: []int{0, 1}})
		hosts[name] = h
	}
	hosts["linked"].Write("sys/class/drm/card3/device/drm/renderD131/dev", "226:131\n")
	hosts["linked"].Write("dev/dri/by-path/other", "")
	s.Must(os.Symlink("../renderD129", hosts["linked"].Root+"/dev/dri/by-path/pci-0000:25:00.0-render"))
	edit(s, hosts["detected"], nodes+"2/properties", "drm_render_minor 128", "drm_render_minor 140")
	s.Collect(hosts["detected"], hosts["listed"], hosts["linked"], hosts["partial"], hosts["broken"])
	s.Expect("SELECT host, granted FROM job_hosts ORDER BY 1",
		"broken|NULL", "detected|{2,3}", "linked|{3,5}", "listed|{4,9}", "partial|NULL")
	s.Expect("SELECT host, error LIKE '/etc/slurm/gres.conf: %135-128%' FROM source_failures", "broken|t")
}

func TestShortStepsRequeuesAndReusedIDs(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	script := h.Start(simulate.Process{Job: "1", Step: "batch", NoDriver: true, Age: time.Hour})
	w := watch(s, h)
	w.await(12)
	for _, step := range []string{"0", "1"} {
		task := h.Start(simulate.Process{Job: "1", Step: step, NoDriver: true})
		w.await(2)
		h.End(task.PID)
		h.Remove("sys/fs/cgroup/system.slice/slurmstepd.scope/job_1/step_" + step)
		w.await(12)
	}
	h.End(script.PID)
	h.Start(simulate.Process{Job: "1", Step: "batch", NoDriver: true, Env: simulate.Env{"SLURM_RESTART_COUNT": "1"}})
	s.Eventually("SELECT job_id, attempt, state, process_count FROM jobs ORDER BY 1, 2", "1|0|ended|3", "1|1|running|1")

	// The same id, a month apart, is two jobs.
	for _, at := range []time.Time{time.Now().Add(-30 * 24 * time.Hour), time.Now()} {
		uptime := h.Uptime(at)
		simulate.Report(h, schema.Facts, at, schema.Process{
			ProcessID: schema.ProcessID{PID: 7, StartTicks: uptime.Milliseconds() / 10}, EndedNS: new(int64(uptime)),
			Job: schema.Job{Scheduler: "slurm", JobID: "3"},
		})
	}
	s.Must(h.Publish(t.Context(), s.NATS))
	s.Eventually("SELECT count(DISTINCT job_key), sum(process_count) FROM jobs WHERE job_id = '3'", "2|2")
}

func TestWorkOutsideSlurmAndKubernetes(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	h.Start(simulate.Process{Cgroup: docker, Accessible: []int{0}})
	h.Start(simulate.Process{User: "ada"})
	h.Start(simulate.Process{User: "ada", Env: simulate.Env{"PBS_JOBID": ""}})
	h.Start(simulate.Process{
		User: "lin", Accessible: []int{1}, Env: simulate.Env{"PBS_JOBID": "77.server", "PMI_RANK": "2"},
	})
	h.Start(simulate.Process{
		User: "lin", Cgroup: docker, Accessible: []int{2}, Env: simulate.Env{"PBS_JOBID": "77.server", "PMI_RANK": "3"},
	})
	config := s.CollectorConfig(h)
	config.Once, config.JobVariable = true, "PBS_JOBID"
	s.Must(collector.Run(t.Context(), s.NATS, config))
	s.Wait()
	s.Expect("SELECT job_id, scheduler, user_name, process_count, rank_count, granted "+
		"FROM jobs JOIN job_hosts USING (job_id) ORDER BY 1",
		"0123456789ab|container|user1|1|0|NULL", "77.server|pbs|lin|2|2|{3,4}", "ada@node|user|ada|2|0|NULL")
}
