package simulate

import "time"

// unknownGrantScenes has a job that never ran srun, so that its second host shows only the extern step.
var unknownGrantScenes = []scene{
	{
		model: MI210, hosts: []string{"sim-mi210-batch", "sim-mi210-extern"}, isNew: true,
		findings: map[string][]string{"4235": nil},
		play: func(hosts []*Host) {
			job := confined("4235", "forgot-srun", "user3", "physics", 90*time.Minute, Span(0, 7)...)
			job.Step, job.Uses = "batch", job.Granted
			hosts[0].Start(job)

			hosts[1].Start(Process{
				Job: job.Job, User: job.User, Step: "extern", Command: "sleep", Age: job.Age,
				CleanEnv: true, NoDriver: true,
			})
		},
	},
}
