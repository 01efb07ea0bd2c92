package collector

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/gpuledger/gpuledger/collector/internal/gate"
	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/collector/internal/kube"
	"github.com/gpuledger/gpuledger/collector/internal/slurm"
	"github.com/gpuledger/gpuledger/schema"
)

// After the pods or their containers change, the kubelet is asked at each of this many scans.
// Otherwise it is asked once in as many.
const askKubeletScans = 10

// kubeSource knows the node's pods, and finds the first process of each container of those with GPUs.
type kubeSource struct {
	*collector
	gate gate.Gate[pods]
	pods
}

type pods struct {
	names      map[string]kube.Name // by UID
	containers map[string]string    // names by id
	grants     map[kube.Name][]int32
	runsSlurm  map[string]bool // by UID
	changedAt  int64
	leaders    []int32
	problem    error
}

func (k *kubeSource) scan(s *scan) error {
	// The gate may outlast this scan, so it gets copies.
	before := k.pods
	leaders := k.processes.leaders()
	topology := k.topology.current
	now, err := k.gate.Do(2*s.timeout, func() (pods, error) { return k.readPods(s, before, leaders, topology), nil })
	if err != nil {
		return err
	}

	k.pods = now
	k.processes.watchLeaders(now.leaders)
	return now.problem
}

func (k *kubeSource) readPods(s *scan, before pods, leaders map[int32]bool, topology *kfd.Snapshot) pods {
	now := before
	now.leaders = nil
	now.names = kube.Names(k.Root)
	if len(now.names) == 0 {
		return pods{}
	}

	// A container can start minutes after its pod, when its image has been pulled.
	now.containers = kube.ContainerNames(k.Root)
	if !maps.Equal(now.names, before.names) || !maps.Equal(now.containers, before.containers) {
		now.changedAt = s.number
	}
	isDue := s.number-now.changedAt < askKubeletScans || s.every(askKubeletScans)
	if topology == nil || !isDue {
		return now
	}

	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	now.grants, now.problem = k.askKubelet(ctx, topology)
	now.runsSlurm = map[string]bool{}
	for uid, dir := range kube.PodDirs(k.Root) {
		nodes, isKnown := now.grants[now.names[uid]]
		if len(nodes) > 0 {
			now.leaders = append(now.leaders, k.proc.Leaders(dir, leaders)...)
		}
		if len(nodes) > 0 || !isKnown {
			now.runsSlurm[uid] = before.runsSlurm[uid] || slurm.RunsInPod(dir) || k.proc.RootRuns(dir, "slurmd")
		}
	}
	return now
}

// askKubelet leaves out a pod that has a device it cannot place: half a grant would raise false alarms.
func (k *kubeSource) askKubelet(ctx context.Context, topology *kfd.Snapshot) (map[kube.Name][]int32, error) {
	devices, problem := kube.Grants(ctx, filepath.Join(k.Root, k.KubeletSocket))
	grants := map[kube.Name][]int32{}
	for pod, ids := range devices {
		grants[pod] = []int32{}
		for _, id := range ids {
			nodes := k.nodesOfDevice(topology, id)
			if len(nodes) == 0 {
				problem = partial(fmt.Errorf("the kubelet's device %.60q is no GPU that KFD lists", id))
				delete(grants, pod)
				break
			}
			grants[pod] = union(grants[pod], nodes)
		}
	}
	return grants, problem
}

// nodesOfDevice knows the device plugin's PCI addresses, of which a divided card's stands for its first
// partition; its amdgpu_xcp_N for the other partitions; and the DRA driver's gpu-CARD-RENDER. The devices
// that the DRA driver partitions on demand (gpu-0-cpx-nps4) or passes to a virtual machine name no render node.
func (k *kubeSource) nodesOfDevice(topology *kfd.Snapshot, id string) []int32 {
	minor := k.renderMinorOf(id)
	return topology.NodesWhere(func(a *schema.Agent) bool {
		hasMinor := minor != 0 && a.DRMRenderMinor != nil && *a.DRMRenderMinor == minor
		return hasMinor || strings.EqualFold(kfd.Address(a), id)
	})
}

// renderMinorOf returns 0 for a device whose id names no render node.
func (k *kubeSource) renderMinorOf(id string) (minor uint32) {
	suffix, isPartition := strings.CutPrefix(id, "amdgpu_xcp")
	if !isPartition {
		var card uint32
		_, _ = fmt.Sscanf(id, "gpu-%d-%d", &card, &minor) // leaves it 0 for any other id
		return minor
	}

	number := strings.TrimLeft(suffix, "_.")
	for _, separator := range []string{"_", "."} {
		if found, ok := k.kfd.RenderMinor("devices/platform/amdgpu_xcp" + separator + number); ok {
			minor = found
		}
	}
	return minor
}

// attribute keeps what it knew of a pod that the kubelet has already forgotten.
func (k *kubeSource) attribute(t *tracked) {
	t.Scheduler, t.JobID = "kubernetes", t.podUID
	if name, known := k.names[t.podUID]; known {
		t.JobName, t.Account = &name.Pod, &name.Namespace
		if nodes, known := k.grants[name]; known && len(t.Granted) == 0 {
			t.Granted = nodes
		}
	}

	// A pod that runs Slurm is a node of that cluster. What opens the driver there outside Slurm's jobs, such as
	// a health check or a login, is in no job, as it would be on any other node.
	if k.runsSlurm[t.podUID] {
		t.Role = new(roleSlurmNode)
	}
	if orEmpty(t.Role) == roleSlurmNode && t.OpenedKFD && t.containerID != "" {
		t.Scheduler, t.JobID = "container", t.shortContainerID()
		t.Granted = nil
	}
}

// addPodGPUs tells a Slurm job inside a pod which GPUs Slurm has there.
func (k *kubeSource) addPodGPUs(t *tracked) {
	if name, known := k.names[t.podUID]; known && len(k.grants[name]) > 0 {
		t.PodGPUs = k.grants[name]
	}
}
