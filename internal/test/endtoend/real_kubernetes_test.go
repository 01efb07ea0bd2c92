package endtoend

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
)

func (s *kubeSite) kubectl(line string) { s.run(strings.Fields("kubectl " + line)...) }

// applyPod changes a pod of deploy/kubernetes no more than the sandbox makes necessary.
func (s *kubeSite) applyPod(name string) {
	changes := strings.NewReplacer("rocm/pytorch", "localhost/tools:1", "\nspec:", "\nspec:\n  hostNetwork: true",
		"[python, train.py]", "[sh, -c, sleep 3; job steady; sleep 3]")
	s.kubectl("apply -f " + s.write(name, changes.Replace(s.read(s.repository("deploy/kubernetes/"+name)))))
}

// enrol is the manual's one step for the keys of the nodes that a command lists.
func (s *kubeSite) enrol(list string) {
	s.run("bash", "-eo", "pipefail", "-c", list+" | gpuledger credentials credentials - --cluster lab --watcher "+
		"--secrets all | kubectl -n gpuledger apply --server-side -f -")
}

// install follows docs/kubernetes.md, but leaves the one real node without a key.
func (s *kubeSite) install() {
	url := s.securePostgres()
	s.shell = s.operator(fmt.Sprintf(url, "reader"))
	inPod := strings.Replace(s.move(url)[0], s.path("credentials"), "/etc/gpuledger", 1)
	s.run("install", "-d", "-m", "777", "/var/lib/store")
	s.kubectl("apply -f store.yaml")

	s.kubectl("create namespace gpuledger")
	s.kubectl("label namespace gpuledger pod-security.kubernetes.io/enforce=privileged")
	secret := "-n gpuledger create secret generic gpuledger-database"
	for _, role := range []string{"owner", "ingest", "reader"} {
		secret += " --from-literal " + role + "=" + fmt.Sprintf(inPod, role)
	}
	s.kubectl(secret)
	s.enrol("echo node0")
	s.run("helm", "install", "gpuledger", s.repository("deploy/helm/gpuledger"), "--namespace", "gpuledger",
		"--set-file", "ca=credentials/ca.crt", "--values", "values.yaml")
}

// deploy gives the collector a simulated host's /sys, with the real cgroups in it.
func (s *kubeSite) deploy() *simulate.Host {
	host := simulate.NewHost("/run/node1", "node1", simulate.MI210, time.Now())
	s.must(host.Err)
	s.run("mount", "--mkdir", "--rbind", "/sys/fs/cgroup", host.Root+"/sys/fs/cgroup")
	// A collector rightly distrusts any pid namespace but the machine's first. The simulated driver shares this one.
	s.run("mount", "-t", "tmpfs", "none", "/proc/1/ns")
	s.install()
	s.run("kubectl", "-n", "gpuledger", "patch", "daemonset", "gpuledger-collect", "--patch",
		`{"spec": {"template": {"spec": {"volumes": [{"name": "sys", "hostPath": {"path": "/run/node1/sys"}}]}}}}`)

	s.wait()
	s.eventuallyRuns("sh", "-c", "grep -r 'has no key for node1' /var/log/pods")
	s.enrol("kubectl get nodes --no-headers -o custom-columns=NAME:.metadata.name")
	s.eventuallyAnswers("SELECT count(*) FROM gpus", "8")
	s.offerGPUs(strings.Fields(s.query("SELECT pci_address FROM gpus")))
	s.eventuallyAnswers("SELECT node, host, gpus, state FROM host_offers", "node1,node1,8,up")
	return host
}

func TestRealKubernetes(t *testing.T) {
	if !inSandbox(t, kubePrograms...) {
		return
	}
	s := startKubernetes(t)
	host := s.deploy()
	s.kubectl("apply -f pods.yaml")
	s.applyPod("probed-pod.yaml")

	const pods = `SELECT regexp_replace(label, '(pair-.).*', '\1'), state, scheduler_state, exit_code, asked_gpus
		FROM jobs JOIN job_requests USING (job_key) ORDER BY label`
	s.eventuallyAnswers(pods, rows(
		"default/claimant,pending,PENDING,,3",
		"default/failed,ended,FAILED,3:0,1",
		"default/granted,running,RUNNING,,2",
		"default/greedy,ended,OUT_OF_MEMORY,137:0,1",
		"default/pair-0,ended,COMPLETED,0:0,1",
		"default/pair-1,ended,COMPLETED,0:0,1",
		"default/pending,pending,PENDING,,9",
		"default/train,ended,COMPLETED,0:0,1"))
	s.eventuallyAnswers("SELECT label, kernel, calls FROM job_kernels JOIN jobs USING (job_key)",
		`default/train,"steady(float*, int)",100`)
	s.checkGrantedPod(host)

	s.wait()
	s.says("gpuledger report default/failed", "JOB_FAILED", "exit status 3", "kubectl logs", "image localhost/tools:1")
	s.says("gpuledger report greedy", "OOMKilled", "resources.limits.memory")
	s.says("gpuledger report pending", "has waited", "Insufficient amd.com/gpu")
	s.says("gpuledger report pair", "Job default/pair, 2 pods", " 0 pair-0-", " 1 pair-1-")
	s.says("gpuledger report failed --against granted", "GPUs 1 2")
	s.expect("SELECT count(*) FROM job_disagreements", "0")
	s.expect("SELECT count(*) FROM job_requests WHERE started_at IS NOT NULL AND image_digest IS NULL", "0")

	s.checkTheChart()

	s.kubectl("cordon node1")
	s.eventuallyAnswers("SELECT state, count(*) FROM gpu_occupancy GROUP BY state ORDER BY state",
		rows("drained,6", "granted,1", "used,1"))
	s.checkOutage()
}

func (s *kubeSite) checkTheChart() {
	if page := s.page("/hosts/node1"); !strings.Contains(page, "MI210") {
		s.Errorf("the page lacks the host's GPUs:\n%s", page)
	}
	const exec = "kubectl -n gpuledger exec "
	s.says(exec+"deploy/gpuledger-ingest -c ingest -- gpuledger check", "ok schema", "ok quorum", "failed 0")
	s.says(exec+"daemonset/gpuledger-collect -c collect -- gpuledger check",
		"ok rights", "ok cgroup", "ok key", "ok clock", "ok kubelet", "ok probe socket", "failed 0")
	s.says(exec+"daemonset/gpuledger-collect -c collect -- gpuledger capture /tmp/node.tar.gz", "the same agents")

	s.applyPod("restricted-pod.yaml")
	s.eventuallyAnswers("SELECT calls, state FROM job_kernels JOIN jobs USING (job_key) "+
		"WHERE job_name = 'train-restricted'", "100,ended")

	// Pod Security forbids the host's network, so it judges the pods without it, and none is started.
	s.kubectl("create namespace strict")
	s.kubectl("label namespace strict pod-security.kubernetes.io/enforce=restricted")
	try := []string{"kubectl", "-n", "strict", "apply", "--dry-run=server", "--warnings-as-errors", "-f"}
	s.eventuallyRuns(append(try, s.repository("deploy/kubernetes/restricted-pod.yaml"))...)
	s.fails("hostPath", append(try, s.repository("deploy/kubernetes/probed-pod.yaml"))...)
	allButCollectors := s.renderChart("--namespace", "strict", "--set", "collector.enabled=false")
	s.run(append(try, s.write("server.yaml", allButCollectors))...)
}

// checkGrantedPod has the simulated driver list the pod's process, with memory on one of its GPUs.
func (s *kubeSite) checkGrantedPod(host *simulate.Host) {
	const ofPod = " JOIN jobs USING (job_key) WHERE job_name = 'granted'"
	s.eventuallyAnswers("SELECT container, command FROM processes"+ofPod, "main,sleep")
	s.expect("SELECT count(*) FROM processes WHERE container IS DISTINCT FROM 'main' AND container <> 'train'", "0")

	granted := "SELECT gpu_id FROM agents WHERE node_id IN (SELECT unnest(granted) FROM job_hosts" + ofPod + ")"
	for i, id := range strings.Fields(s.query(granted + " ORDER BY node_id")) {
		host.Write("sys/draft/vram_"+id, "%d\n", []int{1 << 30, 0}[i])
	}
	pid := s.query("SELECT pid FROM processes" + ofPod)
	host.Move("sys/draft", fmt.Sprint("sys/class/kfd/kfd/proc/", pid))
	s.must(host.Err)
	s.eventuallyAnswers("SELECT cardinality(granted), grant_source, used = granted[:1] FROM job_hosts"+ofPod,
		"2,kubelet,true")
	s.wait()
	s.expect("SELECT code FROM job_findings"+ofPod+" AND severity <> 'advice'", "")
	s.expect("SELECT error FROM source_failures", "")
}

const laterPod = `apiVersion: v1
kind: Pod
metadata: {name: later}
spec:
  containers: [{name: main, image: "localhost/tools:1", resources: {limits: {amd.com/gpu: 9}}}]
`

// checkOutage shows that no job ends with the API server, and that the watcher goes on afterwards.
func (s *kubeSite) checkOutage() {
	const open = "SELECT job_name, state FROM jobs WHERE ended_at IS NULL ORDER BY job_name"
	s.apiServer.end(syscall.SIGKILL)
	s.eventuallyAnswers("SELECT state FROM watchers", "failing")
	s.says("gpuledger status", "Scheduler kubernetes in lab: failing", "connection refused")
	s.expect(open, rows("claimant,pending", "granted,running", "pending,pending"))

	s.startAPIServer()
	s.eventuallyAnswers("SELECT state FROM watchers", "reporting")

	// A watch opens again some time after the server answers, and misses deletions until then.
	s.kubectl("apply -f " + s.write("later.yaml", laterPod))
	s.eventuallyAnswers("SELECT state FROM jobs WHERE job_name = 'later'", "pending")
	s.kubectl("delete pod granted pending")
	s.eventuallyAnswers("SELECT job_name, state, scheduler_state FROM jobs WHERE job_name IN ('granted', 'pending') "+
		"ORDER BY job_name", rows("granted,ended,CANCELLED", "pending,ended,CANCELLED"))
}
