package collector_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// A kubelet serves the real pod-resources API, and lays pods out on a host as the real one does.
type kubelet struct {
	podresources.UnimplementedPodResourcesListerServer
	host *simulate.Host
	mu   sync.Mutex
	pods []*podresources.PodResources
}

func (k *kubelet) List(
	context.Context, *podresources.ListPodResourcesRequest,
) (*podresources.ListPodResourcesResponse, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return &podresources.ListPodResourcesResponse{PodResources: k.pods}, nil
}

func (k *kubelet) serve(s *stacktest.Stack) {
	dir, err := os.MkdirTemp("", "kubelet") // the test's own folder can be too long a name for a socket
	s.Must(err)
	listener, err := net.Listen("unix", filepath.Join(dir, "sock"))
	s.Must(err)
	server := grpc.NewServer()
	podresources.RegisterPodResourcesListerServer(server, k)
	go func() { _ = server.Serve(listener) }()
	s.Cleanup(func() { server.Stop(); _ = os.RemoveAll(dir) })
	s.Must(os.Symlink(filepath.Join(dir, "sock"), filepath.Join(k.host.Root, "kubelet")))
}

func (k *kubelet) configure(config *collector.Config) { config.KubeletSocket = "kubelet" }

// admit returns the new pod's UID.
func (k *kubelet) admit(name string, container *podresources.ContainerResources) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	container.Name = "main-app"
	uid := fmt.Sprintf("%08x-1111-2222-3333-444455556666", len(k.pods))
	k.pods = append(k.pods, &podresources.PodResources{
		Name: name, Namespace: "ml", Containers: []*podresources.ContainerResources{container},
	})
	k.host.Write("var/log/pods/ml_"+name+"_"+uid+"/log", "")
	return uid
}

// The cgroup of a container under each of the kubelet's drivers, given its pod's UID and its own id.
var (
	systemdV2 = func(uid, id string) string {
		return "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" +
			strings.ReplaceAll(uid, "-", "_") + ".slice/cri-containerd-" + id + ".scope"
	}
	cgroupfsV1 = func(uid, id string) string { return "4:devices:/kubepods/pod" + uid + "/" + id }
)

func (k *kubelet) start(uid string, cgroup func(uid, id string) string, p simulate.Process) {
	k.host.Start(simulate.Process{
		Cgroup: cgroup(uid, strings.Repeat("f", 56)+uid[:8]), Command: "pause", NoDriver: true,
	})
	id := strings.Repeat("a", 56) + uid[:8]
	p.Cgroup = cgroup(uid, id)
	k.host.Start(p)
	k.host.Write("var/log/containers/pod_ml_main-app-"+id+".log", "")
}

func devices(resource string, ids ...string) *podresources.ContainerResources {
	return &podresources.ContainerResources{
		Devices: []*podresources.ContainerDevices{{ResourceName: resource, DeviceIds: ids}},
	}
}

func claim(driver, device string) *podresources.ContainerResources {
	return &podresources.ContainerResources{DynamicResources: []*podresources.DynamicResource{{
		ClaimResources: []*podresources.ClaimResource{{DriverName: driver, PoolName: "node", DeviceName: device}},
	}}}
}

const podGrants = `SELECT job_name, account, container, granted, grant_source
	FROM jobs JOIN job_hosts USING (job_key) JOIN processes USING (job_key) WHERE scheduler = 'kubernetes' ORDER BY 1`

func TestKubernetesGrants(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI300XCPX)
	h.Write("sys/devices/platform/amdgpu_xcp_0/drm/renderD129/dev", "")
	h.Write("sys/devices/platform/amdgpu_xcp.1/drm/renderD130/dev", "")
	k := &kubelet{host: h}
	first := k.admit("plugin", devices("amd.com/cpx_nps1", "0000:05:00.0", "amdgpu_xcp_0", "amdgpu_xcp_1"))
	k.start(first, systemdV2, simulate.Process{Accessible: []int{0, 1, 2}})
	k.start(k.admit("dra", claim("gpu.amd.com", "gpu-9-136")), cgroupfsV1, simulate.Process{NoDriver: true})
	k.start(k.admit("idle", devices("amd.com/gpu", "0000:E5:00.0")), systemdV2, simulate.Process{NoDriver: true})
	k.start(k.admit("privileged", devices("amd.com/vnic", "0000:41:00.1")), systemdV2,
		simulate.Process{Accessible: []int{20, 21}, Uses: []int{20}})
	k.start(k.admit("on-demand", claim("gpu.amd.com", "gpu-3-cpx-nps1")), systemdV2,
		simulate.Process{Accessible: []int{24}})
	k.start(k.admit("web", claim("nic.example.org", "gpu-1-128")), systemdV2, simulate.Process{NoDriver: true})
	k.collect(s)
	s.Expect(podGrants, "dra|ml|main-app|{10}|kubelet", "idle|ml|main-app|{58}|kubelet",
		"on-demand|ml|main-app|{26}|cgroup",
		"plugin|ml|main-app|{2,3,4}|kubelet", "privileged|ml|main-app|{}|kubelet")
	s.Expect("SELECT job_id FROM jobs WHERE job_name = 'plugin'", first)
	s.Expect("SELECT source, error FROM source_failures",
		`kubernetes|the kubelet's device "gpu-3-cpx-nps1" is no GPU that KFD lists`)
}

func TestKubeletComesLateAndForgetsEarly(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	k := &kubelet{host: h}
	uid := k.admit("train", devices("amd.com/gpu", "0000:25:00.0"))
	k.start(uid, systemdV2, simulate.Process{Uses: []int{1}})
	w := watch(s, h, k.configure)
	s.Eventually(failing, "{kubernetes}")
	s.Eventually(podGrants, "train|ml|main-app|NULL|NULL")
	k.serve(s)
	s.Eventually(failing, "{}")
	s.Eventually(podGrants, "train|ml|main-app|{3}|kubelet")

	h.Remove("var/log")
	w.await(12)
	w.stop()
	s.Wait()
	s.Expect(podGrants, "train|ml|main-app|{3}|kubelet")
}

func (k *kubelet) collect(s *stacktest.Stack) {
	s.Helper()
	k.serve(s)
	config := s.CollectorConfig(k.host)
	k.configure(&config)
	config.Once = true
	s.Must(collector.Run(s.Context(), s.NATS, config))
	s.Wait()
}

func TestPartitionsMadeOnDemandAreFoundByTheirCDINames(t *testing.T) {
	s := newStack(t)
	k := &kubelet{host: s.Host("node", simulate.MI300XCPX)}
	const spec = `{"kind": "k8s.gpu.amd.com/gpu", "devices": [
		{"name": "common", "containerEdits": {"deviceNodes": [{"path": "/dev/kfd"}]}},
		{"name": %q, "containerEdits": {"deviceNodes": [{"path": "/dev/dri/card3"}, {"path": "/dev/dri/renderD%d"}]}}]}`
	for pod, minor := range map[string]int{"first": 130, "second": 131} {
		container, name := claim("gpu.amd.com", "gpu-0-cpx-nps4"), pod+"-gpu-0-cpx-nps4"
		container.DynamicResources[0].ClaimResources[0].CdiDevices = []*podresources.CDIDevice{
			{Name: "k8s.gpu.amd.com/gpu=common"}, {Name: "k8s.gpu.amd.com/gpu=" + name},
		}
		k.host.Write("var/run/cdi/k8s.gpu.amd.com-gpu_"+pod+".json", spec, name, minor)
		k.start(k.admit(pod, container), systemdV2, simulate.Process{NoDriver: true})
	}
	k.collect(s)
	s.Expect(podGrants, "first|ml|main-app|{4}|kubelet", "second|ml|main-app|{5}|kubelet")
	s.Expect("SELECT error FROM source_failures")
}

func TestWhatRunsBesideAPodsContainers(t *testing.T) {
	s := newStack(t)
	k := &kubelet{host: s.Host("node", simulate.MI210)}
	uid := k.admit("train", devices("amd.com/gpu", "0000:05:00.0"))
	k.start(uid, systemdV2, simulate.Process{Command: "runc:[2:INIT]", NoDriver: true})
	k.host.Start(simulate.Process{Cgroup: systemdV2(uid, strings.Repeat("e", 64)), Command: "sleep", NoDriver: true})

	// The kubelet's list leaves out an init container, which may have more GPUs than the rest.
	id := strings.Repeat("b", 64)
	k.host.Write("var/log/containers/train_ml_check-"+id+".log", "")
	k.host.Start(simulate.Process{Cgroup: systemdV2(uid, id), Accessible: []int{0, 1}, Uses: []int{0, 1}})
	k.collect(s)
	s.Expect(podGrants, "train|ml|check|{2,3}|kubelet")
	s.Expect("SELECT code FROM job_findings WHERE code = 'OUTSIDE_ALLOCATION'")
}
