package endtoend

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
)

// A slurmSite is a real Slurm of two nodes with four GPUs each, that no driver is behind. Only node1 has a collector.
type slurmSite struct {
	shell
	controller *daemon
}

var slurmPrograms = []string{"slurmctld", "slurmd", "munged"}

func startSlurm(t *testing.T, withAccounting bool) *slurmSite {
	s := &slurmSite{shell: startLedger(t)}
	s.shell = s.with("SLURM_CONF=" + s.path("slurm/slurm.conf"))
	s.must(os.CopyFS(s.path("slurm"), os.DirFS("testdata/slurm")))
	s.run("mkdir", "/run/dri", "/run/munge", "/var/lib/munge")
	const unassignedMajor = 60 // kept for local use, so no driver answers
	for minor := uint32(128); minor < 132; minor++ {
		device := int(unix.Mkdev(unassignedMajor, minor))
		s.must(unix.Mknod(fmt.Sprint("/run/dri/renderD", minor), unix.S_IFCHR|0o600, device))
	}

	s.start("munged", "--foreground", "--force", "--key-file", s.write("munge.key", strings.Repeat("test", 8)))
	s.eventuallyRuns("munge", "--no-input")
	if withAccounting {
		s.startAccounting()
	}
	s.controller = s.start("slurmctld", "-D")
	s.start("slurmd", "-D", "-N", "node1")
	s.start("slurmd", "-D", "-N", "node2")
	s.eventuallyRuns("sh", "-c", `test "$(sinfo -h -o %t)" = idle`)
	s.startCollector()
	return s
}

func (s *slurmSite) startAccounting() {
	s.run("mkdir", "/var/lib/mysql")
	s.start("mariadbd", "--no-defaults", "--user=root", "--datadir=/var/lib/mysql", "--socket=/run/mysql.sock",
		"--bind-address=127.0.0.1", "--skip-grant-tables").await("ready for connections")
	s.must(os.Chmod(s.path("slurm/slurmdbd.conf"), 0o600))
	s.write("slurm/slurm.conf", s.read(s.path("slurm/slurm.conf"))+
		"AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageTRES=gres/gpu\n")
	s.start("slurmdbd", "-D")
	s.eventuallyRuns("sacctmgr", "show", "cluster")
}

// startCollector has it read the real /proc and Slurm's real cgroups. Only the GPU driver's files are simulated.
func (s *slurmSite) startCollector() {
	host := simulate.NewHost(s.path("node1"), "node1", simulate.MI210, time.Now())
	s.must(host.Err)
	s.symlink("/proc", "node1/proc")
	s.symlink("/etc/passwd", "node1/etc/passwd")
	s.symlink(s.path("slurm"), "node1/etc/slurm")
	for _, hierarchy := range []string{"devices", "freezer"} {
		s.symlink("/sys/fs/cgroup/"+hierarchy+"/slurm_node1", "node1/sys/fs/cgroup/"+hierarchy+"/slurm")
	}
	s.start("gpuledger", "collect", "--cluster", "lab", "--root", host.Root, "--host", "node1", "--interval", "200ms",
		"--nats-credential", "credentials/nodes/lab/node1.nk")
}

// watch runs the watcher as its unit does, as a user with no rights.
func (s *slurmSite) watch() *daemon {
	s.run("install", "-d", "-o", fmt.Sprint(nobody), "watcher")
	s.run("install", "-o", fmt.Sprint(nobody), "credentials/watchers/lab.nk", "credentials/ca.crt", "watcher")
	return s.asNobody().start("gpuledger", "watch", "slurm", "--cluster", "lab", "--poll-every", "500ms",
		"--data", "watcher", "--nats-credential", "watcher/lab.nk", "--nats-ca", "watcher/ca.crt")
}

func (s *slurmSite) submit(name, script, options string) {
	s.Helper()
	s.run(append([]string{"sbatch", "--job-name", name, "--wrap", script}, strings.Fields(options)...)...)
}

// runsOf waits until the attempts of a job are as given.
func (s *slurmSite) runsOf(id string, want ...string) {
	s.Helper()
	s.eventuallyAnswers("SELECT attempt, state, scheduler_state, exit_code, gpu_count FROM jobs "+
		"WHERE cluster = 'lab' AND job_id = '"+id+"' ORDER BY attempt", rows(want...))
}

func TestRealSlurmWithAccounting(t *testing.T) {
	if !inSandbox(t, append(slurmPrograms, "slurmdbd", "mariadbd")...) {
		return
	}
	s := startSlurm(t, true)
	watcher := s.watch()
	s.followJobs()

	// A job comes, fails and is forgotten by the controller, all while nothing watches.
	watcher.end(syscall.SIGTERM)
	s.submit("unwatched", "exit 9", "--gres=gpu:1 --nodelist=node1")
	s.eventuallyRuns("sh", "-c", "sleep 1; ! scontrol show job 10")
	s.watch()
	s.runsOf("10", "0,ended,FAILED,9:0,1")
	s.checkEnds()

	// Another cluster gets the same records from sacct's output.
	s.write("sacct.txt", s.run("sacct", "--allusers", "--duplicates", "--parsable2", "--jobs=1,2,3,4,10",
		"--format=JobID,JobIDRaw,JobName,User,Account,Partition,QOS,State,ExitCode,Submit,Eligible,Start,End,"+
			"Timelimit,ReqNodes,NodeList,ReqTRES,AllocTRES"))
	s.run("gpuledger", "import", "sacct.txt", "--cluster", "copy", "--nats-credential", "credentials/importer.nk")
	const records = `SELECT job_id, job_name, j.user_name, j.partition, scheduler_state, gpu_count, asked_gpus,
			asked_nodes, node_list, r.submitted_at, r.started_at, eligible_at
		FROM jobs j JOIN job_requests r USING (job_id, job_key)
		WHERE j.cluster = '%s' AND job_id IN ('1', '2', '3', '4', '10') ORDER BY job_id`
	s.wait()
	s.expect(fmt.Sprintf(records, "copy"), s.query(fmt.Sprintf(records, "lab")))
}

func TestRealSlurmWithoutAccounting(t *testing.T) {
	if !inSandbox(t, slurmPrograms...) {
		return
	}
	s := startSlurm(t, false)
	watcher := s.watch()
	s.followJobs()

	// Nothing tells how many GPUs a job had if it ended between two polls, and that is not none.
	watcher.end(syscall.SIGTERM)
	s.submit("unwatched", "true", "--gres=gpu:1 --nodelist=node2")
	s.eventuallyRuns("sh", "-c", "scontrol show job 10 | grep JobState=COMPLETED")
	s.watch()
	s.runsOf("10", "0,ended,COMPLETED,0:0,")
	s.checkEnds()
	s.checkMail()
	s.checks("node --root node1", "ok collector", "ok rights", "ok cgroup", "ok slurmd: 4 GPUs")
	s.write("reversed/gres.conf", "Name=gpu File=/dev/dri/renderD[131,130,129,128]")
	s.checks("node --root node1 --gres-conf ../reversed/gres.conf", "FAIL slurmd: its GPU 0 is renderD128")

	s.controller.end(syscall.SIGTERM)
	s.eventuallyAnswers("SELECT state FROM watchers", "failing")
	s.says("gpuledger status", "Scheduler slurm in lab: failing", "Unable to contact slurm controller")
	s.runsOf("1", "0,running,RUNNING,,3")
	s.runsOf("5", "0,pending,PENDING,,")

	s.start("slurmctld", "-D")
	s.eventuallyRuns("scancel", "1")
	s.eventuallyAnswers("SELECT state, scheduler_state FROM jobs WHERE job_id = '1'", "ended,CANCELLED")
	s.eventuallyAnswers("SELECT state FROM watchers", "reporting")
}

// followJobs runs the jobs 1 to 9, and leaves 1 running and 5 waiting.
func (s *slurmSite) followJobs() {
	s.eventuallyAnswers("SELECT state FROM watchers", "reporting")
	s.submit("holder", "sleep 900", "--gres=gpu:3 --nodelist=node2")
	s.runsOf("1", "0,running,RUNNING,,3")
	s.submit("slow", "sleep 900", "--gres=gpu:1 --nodelist=node1 --time=1")
	s.runsOf("2", "0,running,RUNNING,,1")
	s.run("scontrol", "update", "JobId=2", "EndTime=now+2")

	// Nothing of it ever runs on its second node.
	untilSeen := "until test -e " + s.path("seen") + "; do sleep 0.2; done"
	s.submit("wide", untilSeen, "--nodes=2 --gres=gpu:1 --account=vision")
	s.submit("broken", untilSeen+"; exit 3", "--gpus=2 --nodelist=node1")
	s.submit("large", "true", "--nodes=2 --gres=gpu:mi210:4 --time=10")
	s.eventuallyAnswers("SELECT count(*) FROM job_hosts "+
		"WHERE job_id IN ('3', '4') AND is_seen AND grant_source = 'scheduler'", "2")
	s.write("seen", "")
	s.runsOf("3", "0,ended,COMPLETED,0:0,2")
	s.expect("SELECT host, granted, grant_source, is_seen FROM job_hosts WHERE job_id = '3' ORDER BY host",
		rows("node1,{3},scheduler,true", "node2,,,false"))
	s.runsOf("4", "0,ended,FAILED,3:0,2")
	s.eventuallyAnswers(
		"SELECT asked_gpus, asked_nodes, gpu_type, time_limit = '10 min', is_waiting, reason FROM job_requests "+
			"WHERE job_id = '5'", "8,2,mi210,true,true,Resources")

	s.run("scontrol", "hold", "5")
	s.followRequeueAndCancel()
	s.submit("sweep", "true", "--array=0-5 --gres=gpu:1 --hold")
	s.eventuallyAnswers("SELECT array_id, tasks FROM jobs JOIN job_requests USING (job_id) WHERE job_id = '8'",
		"8_[0-5],6")

	const forged = "a|b\"\nJobId=1 JobName=x\n     Nodes=node2 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:3)"
	s.submit(forged, "true", "--gres=gpu:1 --nodelist=node1")
	s.eventuallyAnswers("SELECT job_name = $$"+forged+"$$, scheduler_state FROM jobs WHERE job_id = '9'",
		"true,COMPLETED")
	s.expect("SELECT gpu_indexes FROM job_requests WHERE job_id = '1'", "{0-2}")
}

func (s *slurmSite) followRequeueAndCancel() {
	s.submit("again", "sleep 900", "--gres=gpu:1 --nodelist=node1 --requeue")
	s.runsOf("6", "0,running,RUNNING,,1")
	s.run("scontrol", "requeue", "6")
	s.runsOf("6", "0,ended,REQUEUED,,1", "1,pending,PENDING,,")
	time.Sleep(time.Second) // Slurm refuses a job that starts in the second of its requeue
	s.run("scontrol", "update", "JobId=6", "StartTime=now+2")
	s.eventuallyAnswers("SELECT state FROM jobs WHERE job_id = '6' AND attempt = 1", "running")
	s.run("scancel", "6")

	s.submit("given-up", "true", "--gres=gpu:4 --nodelist=node2")
	s.runsOf("7", "0,pending,PENDING,,")
	s.run("scancel", "7")
	s.runsOf("7", "0,ended,CANCELLED,,")
}

// checkEnds looks at what is left once the time limit has struck, and drains a node.
func (s *slurmSite) checkEnds() {
	s.eventuallyAnswers("SELECT job_id, attempt, scheduler_state FROM jobs WHERE job_id IN ('2', '6') ORDER BY 1, 2",
		rows("2,0,TIMEOUT", "6,0,REQUEUED", "6,1,CANCELLED"))
	s.run("scontrol", "update", "NodeName=node1", "State=DRAIN", "Reason=fan [2] is loud")
	s.eventuallyAnswers("SELECT node, host, gpus, state, reason FROM host_offers ORDER BY node",
		rows("node1,node1,4,drained,fan [2] is loud", "node2,,4,up,"))
	s.eventuallyAnswers("SELECT state, count(*) FROM gpu_occupancy GROUP BY state", "drained,8")
	s.expect("SELECT state FROM host_offer_history WHERE node = 'node1' ORDER BY during", rows("up", "drained"))
	s.expect("SELECT job_id, topic, host, scheduler_says, nodes_say FROM job_disagreements", "")

	s.wait()
	s.says("gpuledger report 4", "JOB_FAILED", "exit status 3", "asked for 2 GPUs")
	s.says("gpuledger report 1", "only the scheduler", "was given node2")
	s.says("gpuledger report 5", "asked for 8 GPUs, type mi210, 2 nodes", "JobHeldAdmin")
	s.says("gpuledger ask not-offered", "fan [2] is loud")
	s.says("gpuledger ask failures", "node1")
	s.says("gpuledger ask queue", "MI210")
	s.says("gpuledger sql TABLE/**/host_findings", "SCHEDULER_MISMATCH", "Slurm offers 4 GPUs, and it has 8.")
}
