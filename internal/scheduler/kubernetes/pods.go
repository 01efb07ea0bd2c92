package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gpuledger/gpuledger/schema"
)

// A pod is all that is kept of one. Its record is nil if it has neither GPUs nor claims.
type pod struct {
	meta.ObjectMeta
	record *schema.Accounting
	claims []string // by name
}

func identity(object meta.ObjectMeta) meta.ObjectMeta {
	return meta.ObjectMeta{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion,
	}
}

func reducePod(whole *core.Pod) *pod {
	p := &pod{ObjectMeta: identity(whole.ObjectMeta), claims: claimsOf(whole)}
	gpus, kind, container := requestOf(whole.Spec)
	if gpus == 0 && len(whole.Spec.ResourceClaims) == 0 {
		return p
	}

	p.record = &schema.Accounting{
		Job: schema.Job{
			Scheduler: "kubernetes", JobID: string(whole.UID), JobName: &p.Name, Account: &p.Namespace,
		},
		SubmittedAt: whole.CreationTimestamp.UTC(),
		QOS:         known(whole.Spec.PriorityClassName),
		AskedGPUs:   known(gpus),
		AskedNodes:  new(int32(1)),
		GPUType:     kind,
		TimeLimit:   whole.Spec.ActiveDeadlineSeconds,
	}
	addState(p.record, whole)
	addImage(p.record, whole, container)
	addWorkload(p.record, whole)
	return p
}

func known[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// requestOf counts as the scheduler does: ordinary init containers run one at a time, and before the others.
// It also returns the first container that asks for a GPU.
func requestOf(spec core.PodSpec) (gpus int32, kind *string, main core.Container) {
	var together, mostAtStart int32
	for i, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		own, ownKind := countGPUs(container.Resources.Limits) // for such a resource, the request must equal it
		isInit := i < len(spec.InitContainers)
		if isInit && container.RestartPolicy == nil {
			mostAtStart = max(mostAtStart, together+own)
		} else {
			together += own
		}

		kind = cmp.Or(kind, ownKind)
		if main.Name == "" && !isInit && (own > 0 || len(container.Resources.Claims) > 0) {
			main = container
		}
	}
	if main.Name == "" && len(spec.Containers) > 0 {
		main = spec.Containers[0]
	}
	return max(together, mostAtStart), kind, main
}

func addImage(job *schema.Accounting, p *core.Pod, container core.Container) {
	job.Image = known(fmt.Sprintf("%.500s", container.Image))
	for _, status := range p.Status.ContainerStatuses {
		if at := strings.LastIndex(status.ImageID, "sha256:"); status.Name == container.Name && at >= 0 {
			job.ImageDigest = new(status.ImageID[at:])
		}
	}
}

// addState puts a pod's state in Slurm's words. It holds its GPUs from when its kubelet takes it on.
func addState(job *schema.Accounting, p *core.Pod) {
	if p.Spec.NodeName != "" && p.Status.StartTime != nil {
		job.StartedAt, job.GPUCount = new(p.Status.StartTime.UTC()), job.AskedGPUs
		job.Placement = &schema.Placement{Hosts: []string{p.Spec.NodeName}}
	}

	containers := slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
	restarts := int32(0)
	for _, container := range containers {
		restarts += container.RestartCount
	}
	job.Restarts = &restarts

	failure := firstFailure(p)
	if failure != nil {
		job.ExitCode = new(fmt.Sprint(failure.ExitCode, ":", failure.Signal))
		if failure.Reason != "Error" { // which says no more than the exit code
			job.Reason = known(failure.Reason)
		}
	}

	switch {
	case p.Status.Phase == core.PodSucceeded:
		job.State, job.ExitCode, job.Reason = new("COMPLETED"), new("0:0"), nil
		job.EndedAt = endOf(p, containers)
	case p.Status.Phase == core.PodFailed:
		job.EndedAt = endOf(p, containers)
		state, reason := whyItFailed(p, failure, *job.EndedAt)
		job.State, job.Reason = &state, cmp.Or(known(reason), job.Reason)
	case job.StartedAt == nil:
		job.State, job.Reason = new("PENDING"), whyItWaits(p, containers)
	case p.Status.Phase == core.PodPending:
		job.State, job.Reason = new("CONFIGURING"), cmp.Or(job.Reason, whyItWaits(p, containers))
	default:
		job.State = new("RUNNING")
	}
}

// firstFailure is the earliest bad end of a container, which the others may only have followed.
// Sidecars do not count, since the kubelet kills them when the rest is done.
func firstFailure(p *core.Pod) (first *core.ContainerStateTerminated) {
	for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		isSidecar := slices.ContainsFunc(p.Spec.InitContainers, func(c core.Container) bool {
			return c.Name == status.Name && c.RestartPolicy != nil
		})
		end := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		if !isSidecar && end != nil && end.ExitCode != 0 && (first == nil || end.FinishedAt.Before(&first.FinishedAt)) {
			first = end
		}
	}
	return first
}

// endOf falls back on the pod's last change, since one that is evicted or refused may have run no container.
func endOf(p *core.Pod, containers []core.ContainerStatus) *time.Time {
	var ends []time.Time
	for _, container := range containers {
		if end := container.State.Terminated; end != nil && !end.FinishedAt.IsZero() {
			ends = append(ends, end.FinishedAt.Time)
		}
	}
	if len(ends) == 0 {
		for _, condition := range p.Status.Conditions {
			ends = append(ends, condition.LastTransitionTime.Time)
		}
	}

	ends = append(ends, cmp.Or(p.Status.StartTime, &p.CreationTimestamp).Time)
	return new(slices.MaxFunc(ends, time.Time.Compare).UTC())
}

var stateOfDisruption = map[string]string{
	"PreemptionByScheduler": "PREEMPTED", "EvictionByEvictionAPI": "PREEMPTED",
	"DeletionByTaintManager": "NODE_FAIL", "DeletionByPodGC": "NODE_FAIL",
	"TerminationByKubelet": "EVICTED",
}

// whyItFailed tells a pod that failed from one that was stopped, whose containers end with a signal's status too.
func whyItFailed(p *core.Pod, failure *core.ContainerStateTerminated, endedAt time.Time) (state, reason string) {
	switch p.Status.Reason {
	case "Evicted":
		return "EVICTED", sentence(p.Status.Reason, p.Status.Message)
	case "DeadlineExceeded":
		return "TIMEOUT", p.Status.Reason
	}
	for _, c := range p.Status.Conditions {
		if c.Type == core.DisruptionTarget && c.Status == core.ConditionTrue {
			return cmp.Or(stateOfDisruption[c.Reason], "PREEMPTED"), sentence(c.Reason, c.Message)
		}
	}

	switch {
	case failure != nil && failure.Reason == "OOMKilled":
		return "OUT_OF_MEMORY", failure.Reason
	case wasDeletedBy(p, endedAt):
		return "CANCELLED", "Deleted"
	}
	return "FAILED", sentence(p.Status.Reason, p.Status.Message)
}

// wasDeletedBy reports whether someone had asked to delete the pod by then. Its timestamp is the end of its grace.
func wasDeletedBy(p *core.Pod, moment time.Time) bool {
	if p.DeletionTimestamp == nil || p.DeletionGracePeriodSeconds == nil {
		return false
	}
	askedAt := p.DeletionTimestamp.Add(-time.Duration(*p.DeletionGracePeriodSeconds) * time.Second)
	return !askedAt.After(moment)
}

func whyItWaits(p *core.Pod, containers []core.ContainerStatus) *string {
	for _, c := range p.Status.Conditions {
		if c.Type == core.PodScheduled && c.Status == core.ConditionFalse {
			return known(sentence(c.Reason, c.Message))
		}
	}
	for _, container := range containers {
		if waiting := container.State.Waiting; waiting != nil {
			return known(waiting.Reason)
		}
	}
	return nil
}

func sentence(reason, message string) string {
	if message == "" {
		return reason
	}
	return fmt.Sprintf("%s: %.300s", reason, message)
}
