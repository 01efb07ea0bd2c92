package slurm

import (
	"fmt"
	"strings"
	"testing"
)

func TestLocate(t *testing.T) {
	for paths, want := range map[string]string{
		"/slurm/uid_5/job_12/step_batch /":                                               "job_12 12 batch",
		"/slurm_n1/uid_0/job_3/step_0/task_1 /slurm_n1/uid_0/job_3/step_0":               "job_3 3 0 1",
		"/system.slice/n1_slurmstepd.scope/job_7/step_2/user/task_13/own":                "job_7 7 2 13",
		"/../../system.slice/slurmstepd.scope/job_7/step_extern/user/task_special":       "job_7 7 extern",
		"/system.slice/slurmstepd.scope/s8FXKTA79XAR00/step_0/user/task_0":               "s8FXKTA79XAR00  0 0",
		"/kubepods.slice/c.scope/system.slice/slurmstepd.scope/job_9/step_0/user/task_0": "job_9 9 0 0",
		"/system.slice/slurmstepd.scope/system":                                          "",
		"/system.slice/slurmstepd.scope/job_7x/step_0":                                   "",
		"/../../user.slice/user@5.service/slurmstepd.scope/job_7/step_0":                 "",
		"/hpc.slice/hpc-gpu.slice/slurmstepd.scope/job_7/step_0":                         "job_7 7 0",
		"/user.slice/user@5.service/slurmstepd.scope/job_7/step_0":                       "",
	} {
		got := ""
		if place, found := Locate(strings.Fields(paths)); found {
			got = fmt.Sprint(place.Dir, " ", place.JobID, " ", *place.Step)
			if place.Task != nil {
				got += fmt.Sprint(" ", *place.Task)
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", paths, got, want)
		}
	}
}
