package simulate

import (
	"cmp"
	"fmt"
	"time"
)

var rocm = []string{
	"/opt/rocm-6.4.1/lib/libamdhip64.so.6.4.60401",
	"/opt/rocm-6.4.1/lib/libhsa-runtime64.so.1.15.60401",
}

// confined is a job as a well set-up Slurm starts it: in a device cgroup, with its GPUs numbered from 0.
func confined(id, name, user, account string, age time.Duration, gpus ...int) Process {
	return Process{
		Job: id, Name: name, User: user, Account: account, Age: age, Granted: gpus, Accessible: gpus, Maps: rocm,
		Env: Env{"ROCR_VISIBLE_DEVICES": List(Span(0, len(gpus)-1))},
	}
}

// startRanks starts one rank on each GPU that the job was granted, numbered from first.
func (h *Host) startRanks(job Process, first int) {
	job.VRAM = cmp.Or(job.VRAM, h.Model.VRAM/int64(h.Model.Partitions)*6/10)
	for i, gpu := range job.Granted {
		job.Rank = first + i
		job.Uses = []int{gpu}
		h.Start(job)
	}
}

// healthyScenes has the jobs with which nothing is wrong.
var healthyScenes = []scene{
	{
		model: MI300X, hosts: []string{"sim-mi300x-1", "sim-mi300x-2"},
		findings: map[string][]string{"4201": nil},
		play: func(hosts []*Host) {
			for i, h := range hosts {
				h.startRanks(confined("4201", "pretrain-70b", "user1", "language", 3*time.Hour, Span(0, 7)...), 8*i)
			}
		},
	},
	{
		model: MI300XCPX, hosts: []string{"sim-mi300x-cpx-1"},
		findings: map[string][]string{"4300": nil, "4301": nil, "4302": nil, "4303": nil, "4304": nil, "4305": nil},
		play: func(hosts []*Host) {
			for task := range 6 {
				job := confined(fmt.Sprint(4300+task), "sweep", "user2", "vision", 25*time.Minute, 3*task)
				job.Env["SLURM_ARRAY_JOB_ID"] = "4300"
				job.Env["SLURM_ARRAY_TASK_ID"] = fmt.Sprint(task)
				hosts[0].startRanks(job, 0)
			}
		},
	},
}
