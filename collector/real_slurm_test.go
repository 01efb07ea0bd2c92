package collector_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// A cluster is a real one-node Slurm with four GPUs that no driver is behind. It
// has a network namespace of its own, so nothing outside can reach it.
type cluster struct {
	*stacktest.Stack
	dir, node string
	network   int // a pid in that namespace
}

func startSlurm(s *stacktest.Stack) *cluster {
	c := &cluster{Stack: s, dir: s.TempDir(), node: fmt.Sprint("gpuledger", os.Getpid())}
	hostname, err := os.Hostname()
	s.Must(err)
	short, _, _ := strings.Cut(hostname, ".")
	fill := strings.NewReplacer("@DIR@", c.dir, "@NODE@", c.node, "@HOST@", short)
	for _, name := range []string{"slurm.conf", "gres.conf", "cgroup.conf", "task"} {
		text, err := os.ReadFile("testdata/slurm/" + name)
		s.Must(err)
		s.Must(os.WriteFile(filepath.Join(c.dir, name), []byte(fill.Replace(string(text))), 0o700))
	}
	const unassignedMajor = 60 // kept for local use, so no driver answers
	for minor := uint32(128); minor < 132; minor++ {
		s.Must(unix.Mknod(fmt.Sprint(c.dir, "/renderD", minor), unix.S_IFCHR|0o600,
			int(unix.Mkdev(unassignedMajor, minor))))
	}
	s.Must(os.WriteFile(c.dir+"/munge.key", []byte(strings.Repeat(c.node, 4)), 0o600))
	s.Cleanup(func() {
		for _, hierarchy := range []string{"devices", "freezer"} {
			_ = os.Remove("/sys/fs/cgroup/" + hierarchy + "/slurm_" + c.node)
		}
	})
	holder := exec.Command("sleep", "600")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	c.network = c.daemon(holder)
	c.run("ip", "link", "set", "lo", "up")
	c.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo") // with 127.0.0.1 alone, AI_ADDRCONFIG finds no IPv4
	c.daemon(c.command("munged", "-F", "--force", "--key-file=munge.key", "--socket="+c.dir+"/munge.sock",
		"--pid-file=munge.pid", "--seed-file=munge.seed"))
	c.await("", "test", "-S", "munge.sock")
	c.daemon(c.command("slurmctld", "-D", "-c"))
	c.daemon(c.command("slurmd", "-D", "-N", c.node))
	s.Cleanup(func() {
		c.run("scancel", "--user=root")
		c.await("", "squeue", "-h")
	})
	c.await("idle", "sinfo", "-h", "-o", "%t")
	return c
}

func (c *cluster) command(args ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{fmt.Sprint("--net=/proc/", c.network, "/ns/net")}, args...)...)
	cmd.Dir, cmd.Env = c.dir, []string{"PATH=" + os.Getenv("PATH"), "SLURM_CONF=" + c.dir + "/slurm.conf"}
	return cmd
}

func (c *cluster) daemon(cmd *exec.Cmd) (pid int) {
	c.Must(cmd.Start())
	c.Cleanup(func() { _ = cmd.Process.Signal(syscall.SIGTERM); _ = cmd.Wait() })
	return cmd.Process.Pid
}

func (c *cluster) run(args ...string) {
	c.Helper()
	if output, err := c.command(args...).CombinedOutput(); err != nil {
		c.Fatalf("%s: %v: %s", args, err, output)
	}
}

// await repeats a command until it succeeds with the given output.
func (c *cluster) await(want string, args ...string) {
	c.Helper()
	for limit := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		output, err := c.command(args...).Output()
		if err == nil && strings.TrimSpace(string(output)) == want {
			return
		}
		if time.Now().After(limit) {
			logs, _ := c.command("tail", "slurmctld.log", "slurmd.log").Output()
			c.Fatalf("%s: %v: got %q, want %q\n%s", args, err, output, want, logs)
		}
	}
}

// The collector reads the real /proc and Slurm's real cgroups. Only the GPU driver's files are simulated.
func TestRealSlurm(t *testing.T) {
	for _, program := range []string{"slurmd", "slurmctld", "munged", "ip", "nsenter"} {
		testenv.Program(t, program)
	}
	if os.Geteuid() != 0 || unix.Access("/sys/fs/cgroup/devices/devices.deny", unix.W_OK) != nil {
		testenv.Missing(t, "running Slurm takes root and a writable cgroup v1 tree")
	}
	s := newStack(t)
	c := startSlurm(s)
	h := s.Host(c.node, simulate.MI210)
	h.Remove("proc")
	h.Write("etc/slurm/gres.conf", "Include /cluster/gres.conf\n")
	for link, target := range map[string]string{
		"proc": "/proc", "etc/passwd": "/etc/passwd", "cluster": c.dir,
		"sys/fs/cgroup/devices/slurm": "/sys/fs/cgroup/devices/slurm_" + c.node,
		"sys/fs/cgroup/freezer/slurm": "/sys/fs/cgroup/freezer/slurm_" + c.node,
	} {
		s.Must(os.Symlink(target, h.Root+"/link"))
		h.Move("link", link)
	}
	s.Must(h.Err)
	config := s.CollectorConfig(h)
	config.Interval = 50 * time.Millisecond
	s.Background(func(ctx context.Context) error { return collector.Run(ctx, s.NATS, config) })

	c.run("sbatch", "-J", "idle", "--gres=gpu:1", "--requeue", "--wrap", "sleep 120")
	c.await("R", "squeue", "-h", "-j", "1", "-o", "%t")
	c.run("sbatch", "-J", "train", "-A", "vision", "-n2", "--gpus-per-task=1", "--wrap",
		"srun ./task "+h.Root+"/"+clients)
	c.run("sbatch", "-J", "brief", "--array=7", "--gres=gpu:1", "--wrap", "sleep 2; false")
	const jobs = "SELECT job_id, attempt, array_id, job_name, user_name, account, partition, state, granted " +
		"FROM jobs JOIN job_hosts USING (job_id, job_key) ORDER BY 1, 2"
	// gres.conf numbers the render nodes backwards, so index 0 is KFD node 5.
	s.Eventually(jobs, "1|0|NULL|idle|root|NULL|main|running|{5}", "2|0|NULL|train|root|vision|main|running|{3,4}",
		"3|0|3_7|brief|root|NULL|main|ended|{2}")
	s.Eventually("SELECT step, rank, node_id, granted, hip_index, used "+
		"FROM process_visibility WHERE accessible ORDER BY 2", "0|0|4|t|0|t", "0|1|3|t|0|t")

	c.run("scontrol", "requeue", "1")
	c.await("PD", "squeue", "-h", "-j", "1", "-o", "%t")
	c.run("scontrol", "update", "JobId=1", "StartTime=now+2")
	s.Eventually("SELECT attempt, state FROM jobs WHERE job_id = '1' ORDER BY 1", "0|ended", "1|running")
}
