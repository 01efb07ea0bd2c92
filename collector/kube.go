package collector

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gpuledger/gpuledger/collector/internal/gate"
	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/collector/internal/kube"
	"github.com/gpuledger/gpuledger/collector/internal/slurm"
	"github.com/gpuledger/gpuledger/internal/text/optional"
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
	listed     map[kube.Name][]string // the containers that those grants speak for
	runsSlurm  map[string]bool        // by UID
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
	k.askKubelet(ctx, topology, &now)
	now.runsSlurm = map[string]bool{}
	for uid, dir := range kube.PodDirs(k.Root) {
		nodes, isKnown := now.grants[now.names[uid]]
		if len(nodes) > 0 {
			for _, container := range kube.ContainerDirs(dir, now.containers) {
				now.leaders = append(now.leaders, k.proc.Leaders(container, leaders)...)
			}
		}
		if len(nodes) > 0 || !isKnown {
			now.runsSlurm[uid] = before.runsSlurm[uid] || slurm.RunsInPod(dir) || k.proc.RootRuns(dir, "slurmd")
		}
	}
	return now
}

// askKubelet leaves out a pod that has a device it cannot place: half a grant would raise false alarms.
func (k *kubeSource) askKubelet(ctx context.Context, topology *kfd.Snapshot, into *pods) {
	grants, problem := kube.Grants(ctx, filepath.Join(k.Root, k.KubeletSocket))
	into.grants, into.listed, into.problem = map[kube.Name][]int32{}, map[kube.Name][]string{}, problem
	cdi := sync.OnceValue(func() map[string][]uint32 { return kube.RenderNodes(k.Root) })

	for pod, grant := range grants {
		granted := []int32{}
		for _, device := range grant.Devices {
			nodes := k.nodesOfDevice(topology, device, cdi)
			if len(nodes) == 0 {
				into.problem = partial(fmt.Errorf("the kubelet's device %.60q is no GPU that KFD lists", device.ID))
				granted = nil
				break
			}
			granted = union(granted, nodes)
		}
		if granted != nil {
			into.grants[pod], into.listed[pod] = granted, grant.Containers
		}
	}
}

// nodesOfDevice knows the device plugin's PCI addresses, of which a divided card's stands for its first
// partition; its amdgpu_xcp_N for the other partitions; and the DRA driver's gpu-CARD-RENDER. The devices
// that the DRA driver partitions on demand, such as gpu-0-cpx-nps4, are found by their CDI names.
func (k *kubeSource) nodesOfDevice(
	topology *kfd.Snapshot, device kube.Device, cdi func() map[string][]uint32,
) []int32 {
	var minors []uint32
	if minor := k.renderMinorOf(device.ID); minor != 0 {
		minors = append(minors, minor)
	} else {
		for _, name := range device.CDINames {
			minors = append(minors, cdi()[name]...)
		}
	}

	return topology.NodesWhere(func(a *schema.Agent) bool {
		hasMinor := a.DRMRenderMinor != nil && slices.Contains(minors, *a.DRMRenderMinor)
		return hasMinor || strings.EqualFold(kfd.Address(a), device.ID)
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
		if k.isInInitContainer(t, name) {
			t.Granted = union(t.Granted, k.ownOfInitContainer(t))
		}
	}

	// A pod that runs Slurm is a node of that cluster. What opens the driver there outside Slurm's jobs, such as
	// a health check or a login, is in no job, as it would be on any other node.
	if k.runsSlurm[t.podUID] {
		t.Role = new(roleSlurmNode)
	}
	if optional.OrZero(t.Role) == roleSlurmNode && t.OpenedKFD && t.containerID != "" {
		t.Scheduler, t.JobID = "container", t.shortContainerID()
		t.Granted = nil
	}
}

// isInInitContainer is true in any container that the kubelet's list leaves out.
func (k *kubeSource) isInInitContainer(t *tracked, pod kube.Name) bool {
	container, listed := k.containers[t.containerID], k.listed[pod]
	return container != "" && len(listed) > 0 && !slices.Contains(listed, container)
}

// ownOfInitContainer is what its cgroup allows. If that is every GPU it may be privileged, so only its use is believed.
func (k *kubeSource) ownOfInitContainer(t *tracked) []int32 {
	isGPU := func(a *schema.Agent) bool { return a.SIMDCount != nil && *a.SIMDCount > 0 }
	if t.topology != nil && len(t.Accessible) < len(t.topology.NodesWhere(isGPU)) {
		return t.Accessible
	}
	return t.held
}

// addPodGPUs tells a Slurm job inside a pod which GPUs Slurm has there.
func (k *kubeSource) addPodGPUs(t *tracked) {
	if name, known := k.names[t.podUID]; known && len(k.grants[name]) > 0 {
		t.PodGPUs = k.grants[name]
	}
}
