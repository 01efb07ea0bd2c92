package report_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// failedPod is of a PyTorchJob called bert. It waited for a minute, and ran for some more.
func failedPod(namespace, role string, index int32, minutes time.Duration, exitCode string) *schema.Accounting {
	name, started := fmt.Sprint("bert-", role, "-", index), time.Now().Add(-time.Hour).Truncate(time.Second)
	return &schema.Accounting{
		Job:         schema.Job{Scheduler: "kubernetes", JobID: namespace + name, JobName: &name, Account: &namespace},
		SubmittedAt: started.Add(-time.Minute), StartedAt: &started, EndedAt: new(started.Add(minutes * time.Minute)),
		State: new("FAILED"), ExitCode: &exitCode, AskedGPUs: new(int32(8)), GPUCount: new(int32(8)),
		Placement: &schema.Placement{Hosts: []string{"n1"}},
		Image:     new("train:1"), ImageDigest: new("sha256:" + namespace),
		WorkloadKind: new("PyTorchJob"), Workload: new("bert"), WorkloadID: &namespace,
		WorkloadRole: &role, WorkloadIndex: &index,
	}
}

func TestPodsThatOnlyTheSchedulerSaw(t *testing.T) {
	s := stacktest.New(t)
	s.List("kubernetes", simulate.Scheduler{Jobs: []*schema.Accounting{
		failedPod("ml", "worker", 10, 5, "3:0"), failedPod("ml", "worker", 2, 6, "1:0"),
		failedPod("ml", "master", 0, 7, "1:0"), failedPod("test", "master", 0, 1, "1:0"),
	}})
	holds(t, written(t, load(s, "bert-worker-10"), "text"),
		"Job ml/bert-worker-10", "JOB_FAILED", "exit status 3", "kubectl logs",
		"asked for 8 GPUs", "waited 1 min", "was given n1", "part of PyTorchJob bert, image train:1, sha256:ml")

	comparison, err := report.Compare(t.Context(), s.Reader, find(s, "ml/bert-master-0"), find(s, "test/bert-master-0"))
	s.Must(err)
	holds(t, written(t, comparison, "text"), "image digest", "sha256:ml", "sha256:test")

	workload := func(name string) (*report.Workload, error) {
		_, err := report.Find(t.Context(), s.Reader, name, "")
		missed, _ := errors.AsType[*report.NoMatch](err)
		found, err := missed.Workload(t.Context(), s.Reader, "")
		s.Must(err)
		return found, missed
	}
	if found, missed := workload("bert"); found == nil {
		holds(t, missed.Error(), "fits several workloads", "ml/PyTorchJob/bert", "test/PyTorchJob/bert")
	} else {
		t.Errorf("one of two was chosen: %s", found.FullName())
	}

	for _, name := range []string{"ml/bert", "ml/PyTorchJob/bert"} {
		found, _ := workload(name)
		holds(t, written(t, found, "text"), "PyTorchJob ml/bert, 3 pods: 3 error", "In ml/bert-worker-10",
			"exit status 3", "0 bert-master-0", "1 bert-worker-2", "2 bert-worker-10")
	}
}
