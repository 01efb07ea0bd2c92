package endtoend

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	deviceplugin "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/gpuledger/gpuledger/internal/test/probetest"
)

// A kubeSite is a real Kubernetes of one node. It can pull nothing, and has no network for pods.
type kubeSite struct {
	site
	apiServer *daemon
}

var kubePrograms = []string{
	"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubectl",
	"containerd", "runc", "busybox", "helm", "curl",
}

// Pods find the API server at the first address for services. With no proxy, it has to listen there itself.
const serviceRange, apiAddress = "198.51.100.0/24", "198.51.100.1"

func startKubernetes(t *testing.T) *kubeSite {
	s := &kubeSite{site: newSite(newShell(t))}
	s.ports["4222"], s.ports["9870"] = "4222", "9870" // the sandbox has ports of its own
	s.run("gpuledger", "credentials", "credentials", "--server", "localhost")
	s.shell = s.with("KUBECONFIG=" + s.path("kubeconfig"))
	s.must(os.CopyFS(s.home, os.DirFS("testdata/kubernetes")))
	s.run("ip", "address", "add", apiAddress, "dev", "lo")

	token := rand.Text()
	s.write("tokens.csv", token+",admin,admin,system:masters")
	s.write("kubeconfig", fmt.Sprintf(`---
{kind: Config, apiVersion: v1, current-context: lab, contexts: [{name: lab, context: {cluster: lab, user: admin}}],
 clusters: [{name: lab, cluster: {server: "https://%s", certificate-authority: certs/apiserver.crt}}],
 users: [{name: admin, user: {token: %s}}]}`, apiAddress, token))

	s.start("etcd", "--data-dir", "/var/lib/etcd")
	s.start("containerd", "--config", "containerd.toml")
	s.startAPIServer()
	s.importImages()

	s.startLine("kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0")
	s.startLine(`kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0
		--root-ca-file certs/apiserver.crt
		--controllers daemonset,deployment,replicaset,statefulset,job,nodelifecycle,persistentvolume-binder
		--controllers serviceaccount,root-ca-cert-publisher`)
	s.startLine(`kubelet --kubeconfig kubeconfig --config kubelet.yaml --node-ip 192.0.2.1
		--node-labels feature.node.kubernetes.io/amd-vgpu=true`)
	s.eventuallyRuns("kubectl", "wait", "--for", "condition=Ready", "node/node1")
	s.Cleanup(func() {
		if s.Failed() {
			state, _ := s.try("sh", "-c", "kubectl get pods,events --all-namespaces; tail /var/log/pods/*/*/*.log")
			s.Log(state)
		}
	})
	return s
}

func (s shell) startLine(line string) *daemon { return s.start(strings.Fields(line)...) }

// startAPIServer has it sign service accounts' tokens with a key that is at hand.
func (s *kubeSite) startAPIServer() {
	s.apiServer = s.startLine(`kube-apiserver --etcd-servers http://localhost:2379 --cert-dir certs
		--secure-port 443 --advertise-address 192.0.2.1 --service-cluster-ip-range ` + serviceRange + `
		--token-auth-file tokens.csv --authorization-mode RBAC --allow-privileged
		--service-account-issuer https://localhost --service-account-key-file credentials/server.crt
		--service-account-signing-key-file credentials/server.key`)
	s.eventuallyRuns("sh", "-c", "sleep 1; kubectl get --raw /readyz")
}

// importImages gives one layer the names that the manifests use. Its job runs on the stand-in for HIP.
func (s *kubeSite) importImages() {
	s.stageImage()
	s.addToImage(probetest.Job(s), "bin/job")
	s.run("tar", "-C", "layer", "-cf", "layer.tar", ".")
	digest := sha256.Sum256([]byte(s.read(s.path("layer.tar"))))

	const config = `{"os": "linux", "architecture": %q, "config": {"Entrypoint": %s, "Env": ["PATH=/usr/bin:/bin"]},
		"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`
	s.write("tools.json", fmt.Sprintf(config, runtime.GOARCH, `["sleep", "900"]`, digest))
	s.write("gpuledger.json", fmt.Sprintf(config, runtime.GOARCH, `["gpuledger"]`, digest))
	s.write("manifest.json", `[{"Config": "tools.json", "RepoTags": ["localhost/tools:1"], "Layers": ["layer.tar"]},
		{"Config": "gpuledger.json", "RepoTags": ["localhost/gpuledger:1"], "Layers": ["layer.tar"]}]`)
	s.run("tar", "-cf", "images.tar", "manifest.json", "tools.json", "gpuledger.json", "layer.tar")
	s.eventuallyRuns("ctr", "--namespace", "k8s.io", "images", "import", "images.tar")
}

// A devicePlugin stands in for AMD's. It offers GPUs by their PCI addresses, and gives a container no device.
type devicePlugin struct {
	deviceplugin.UnimplementedDevicePluginServer
	addresses []string
}

func (p devicePlugin) GetDevicePluginOptions(
	context.Context, *deviceplugin.Empty,
) (*deviceplugin.DevicePluginOptions, error) {
	return &deviceplugin.DevicePluginOptions{}, nil
}

func (p devicePlugin) ListAndWatch(_ *deviceplugin.Empty, stream deviceplugin.DevicePlugin_ListAndWatchServer) error {
	offer := &deviceplugin.ListAndWatchResponse{}
	for _, address := range p.addresses {
		offer.Devices = append(offer.Devices, &deviceplugin.Device{ID: address, Health: deviceplugin.Healthy})
	}
	err := stream.Send(offer)
	<-stream.Context().Done()
	return err
}

// Allocate is asked about one container at a time.
func (p devicePlugin) Allocate(context.Context, *deviceplugin.AllocateRequest) (*deviceplugin.AllocateResponse, error) {
	return &deviceplugin.AllocateResponse{ContainerResponses: []*deviceplugin.ContainerAllocateResponse{{}}}, nil
}

func (s *kubeSite) offerGPUs(addresses []string) {
	const socket = "gpus.sock"
	listener, err := net.Listen("unix", deviceplugin.DevicePluginPath+socket)
	s.must(err)
	server := grpc.NewServer()
	deviceplugin.RegisterDevicePluginServer(server, devicePlugin{addresses: addresses})
	go func() { _ = server.Serve(listener) }()
	s.Cleanup(server.Stop)

	kubelet, err := grpc.NewClient("unix:"+deviceplugin.KubeletSocket,
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	s.must(err)
	defer kubelet.Close()
	_, err = deviceplugin.NewRegistrationClient(kubelet).Register(s.Context(),
		&deviceplugin.RegisterRequest{Version: deviceplugin.Version, Endpoint: socket, ResourceName: "amd.com/gpu"})
	s.must(err)
}
