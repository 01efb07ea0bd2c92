package kubernetes

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gpuledger/gpuledger/schema"
)

// addWorkload names the owner that people know a pod by. Its labels tell of an owner's owner, which spares the
// right to read those.
func addWorkload(job *schema.Accounting, p *core.Pod) {
	owner := meta.GetControllerOfNoCopy(p)
	if owner == nil {
		return
	}
	label := func(key string) string { return fmt.Sprintf("%.253s", cmp.Or(p.Labels[key], p.Annotations[key])) }
	kind, name, id := owner.Kind, owner.Name, string(owner.UID)
	role := cmp.Or(label("training.kubeflow.org/replica-type"), label("ray.io/node-type"))

	if set := label("jobset.sigs.k8s.io/jobset-name"); set != "" {
		kind, name, id, role = "JobSet", set, label("jobset.sigs.k8s.io/jobset-uid"), owner.Name
	} else if set := label("leaderworkerset.sigs.k8s.io/name"); set != "" {
		kind, name, id, role = "LeaderWorkerSet", set, "", label("leaderworkerset.sigs.k8s.io/group-index")
	} else if deployment, is := strings.CutSuffix(name, "-"+label("pod-template-hash")); is && kind == "ReplicaSet" {
		kind, name, id = "Deployment", deployment, ""
	}

	// Labels are the user's word, so an id never reaches beyond its namespace.
	job.WorkloadKind, job.Workload, job.WorkloadRole = &kind, &name, known(role)
	job.WorkloadID = new(strings.Join([]string{p.Namespace, kind, name, id}, "/"))

	index := cmp.Or(
		label("training.kubeflow.org/replica-index"),
		label("batch.kubernetes.io/job-completion-index"),
		label("leaderworkerset.sigs.k8s.io/worker-index"),
		label("apps.kubernetes.io/pod-index"))
	if number, err := strconv.ParseUint(index, 10, 31); err == nil {
		job.WorkloadIndex = new(int32(number))
	}
}
