package kubernetes

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/gpuledger/gpuledger/schema"
)

// internal/test/endtoend runs a real cluster. These are the states that it does not reach.
const onNode = `
spec: {nodeName: n1, containers: [{name: main, resources: {limits: {amd.com/gpu: 2}}}]}
status: {startTime: "2025-01-01T10:00:00Z"}`

// recordOf lays each of the texts over those before it.
func recordOf(t *testing.T, layers ...string) *schema.Accounting {
	t.Helper()
	var whole core.Pod
	for _, layer := range layers {
		if err := yaml.UnmarshalStrict([]byte(layer), &whole); err != nil {
			t.Fatal(err)
		}
	}
	return reducePod(&whole).record
}

func show(values ...any) string {
	var shown []string
	for _, value := range values {
		if target := reflect.Indirect(reflect.ValueOf(value)); target.IsValid() {
			shown = append(shown, fmt.Sprint(target))
		} else {
			shown = append(shown, "-")
		}
	}
	return strings.Join(shown, "|")
}

func TestHowAPodEnded(t *testing.T) {
	const killed = `status: {phase: Failed, containerStatuses: [
  {name: main, state: {terminated: {exitCode: 137, reason: Error, finishedAt: "2025-01-01T11:00:00Z"}}}]}`
	disrupted := func(reason string) string {
		return `status: {conditions: [{type: DisruptionTarget, status: "True", reason: ` + reason + `}]}`
	}
	deletedAt := func(clock string) string {
		return `metadata: {deletionTimestamp: "2025-01-01T` + clock + `Z", deletionGracePeriodSeconds: 30}`
	}
	for layer, want := range map[string]string{
		"{}": "FAILED|137:0|-",
		"status: {reason: Evicted, message: low on memory}": "EVICTED|137:0|Evicted: low on memory",
		"status: {reason: DeadlineExceeded}":                "TIMEOUT|137:0|DeadlineExceeded",
		disrupted("PreemptionByScheduler"):                  "PREEMPTED|137:0|PreemptionByScheduler",
		disrupted("DeletionByTaintManager"):                 "NODE_FAIL|137:0|DeletionByTaintManager",
		deletedAt("11:00:00"):                               "CANCELLED|137:0|Deleted",
		deletedAt("12:00:00"):                               "FAILED|137:0|-",
	} {
		job := recordOf(t, onNode, killed, layer)
		if got := show(job.State, job.ExitCode, job.Reason); got != want || job.EndedAt.Hour() != 11 {
			t.Errorf("%s: got %s at %s, want %s", layer, got, job.EndedAt, want)
		}
	}
}

func TestAPodThatHasNotEnded(t *testing.T) {
	for want, layer := range map[string]string{
		"CONFIGURING|-|ErrImagePull|0": `status: {phase: Pending, containerStatuses: [
			{name: main, state: {waiting: {reason: ErrImagePull}}}]}`,
		"RUNNING|137:0|OOMKilled|4": `status: {phase: Running, containerStatuses: [
			{name: main, restartCount: 4, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]}`,
		"RUNNING|-|-|1": `{spec: {initContainers: [{name: log, restartPolicy: Always}]}, status: {phase: Running,
			initContainerStatuses: [{name: log, restartCount: 1, lastState: {terminated: {exitCode: 1}}}]}}`,
	} {
		job := recordOf(t, onNode, "---\n"+strings.ReplaceAll(layer, "\t", " "))
		if got := show(job.State, job.ExitCode, job.Reason, job.Restarts); got != want || job.EndedAt != nil {
			t.Errorf("%s: got %s, want %s", layer, got, want)
		}
	}
}

func TestWhatAPodAsksFor(t *testing.T) {
	asks := func(resource string, n int) string { return fmt.Sprintf("resources: {limits: {%s: %d}}", resource, n) }
	one, four := asks("amd.com/gpu", 1), asks("amd.com/gpu", 4)
	for _, c := range []struct{ spec, want string }{
		{"containers: [{" + one + "}, {" + four + "}]", "5|-"},
		{"initContainers: [{" + four + "}], containers: [{" + one + "}]", "4|-"},
		{"initContainers: [{restartPolicy: Always, " + four + "}], containers: [{" + one + "}]", "5|-"},
		{"containers: [{" + asks("amd.com/cpx_nps4", 3) + "}]", "3|cpx_nps4"},
	} {
		job := recordOf(t, "spec: {"+c.spec+"}")
		if got := show(job.AskedGPUs, job.GPUType); got != c.want {
			t.Errorf("%s: got %s, want %s", c.spec, got, c.want)
		}
	}
	for _, resource := range []string{"cpu", "amd.com/vnic", "nvidia.com/gpu"} {
		if recordOf(t, "spec: {containers: [{"+asks(resource, 1)+"}]}") != nil {
			t.Errorf("%s counts as a GPU", resource)
		}
	}
}

func TestWorkloads(t *testing.T) {
	const owned = "metadata: {labels: {%s}, ownerReferences: [{controller: true, kind: %s, name: %s}]}"
	for _, c := range []struct{ kind, name, labels, want string }{
		{"Job", "tune", `batch.kubernetes.io/job-completion-index: "3"`, "Job|tune|-|3"},
		{"Job", "set-workers-0", "jobset.sigs.k8s.io/jobset-name: set", "JobSet|set|set-workers-0|-"},
		{
			"PyTorchJob", "bert",
			`training.kubeflow.org/replica-type: worker, training.kubeflow.org/replica-index: "1"`,
			"PyTorchJob|bert|worker|1",
		},
		{"ReplicaSet", "serve-5d8f", "pod-template-hash: 5d8f", "Deployment|serve|-|-"},
		{"StatefulSet", "nodes", `apps.kubernetes.io/pod-index: "-1"`, "StatefulSet|nodes|-|-"},
	} {
		job := recordOf(t, onNode, fmt.Sprintf(owned, c.labels, c.kind, c.name))
		if got := show(job.WorkloadKind, job.Workload, job.WorkloadRole, job.WorkloadIndex); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
