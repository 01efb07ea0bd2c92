package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// Env is a process's environment.
type Env = map[string]string

// A Process is a task of a Slurm job, unless Job is empty. GPUs are positions in Host.GPUs.
type Process struct {
	Job, Name, User, Account string
	Step                     string // 0
	Rank                     int
	Granted                  []int // becomes SLURM_JOB_GPUS
	Env                      Env
	CleanEnv                 bool   // Env is all that it has, as after env -i
	Cgroup                   string // the text of /proc/PID/cgroup; Slurm's v2 layout, or a login session
	Accessible               []int  // nil for all
	Uses                     []int
	VRAM                     int64         // on each GPU that it uses; 1 GiB
	Busy                     int16         // the percentage of each, in the demo's fleet; 99
	NoDriver                 bool          // it never opens /dev/kfd
	CPUs                     string        // all
	Age                      time.Duration // at the host's epoch; 5 s. Negative for a later start
	Command                  string        // python3
	Maps                     []string      // the files whose code it has mapped
}

// Span returns the numbers from first to last.
func Span(first, last int) []int {
	numbers := []int{}
	for n := first; n <= last; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// List writes numbers as a device list.
func List(numbers []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}

// Start writes a process into the tree.
func (h *Host) Start(p Process) schema.ProcessID {
	h.lastPID++
	p.Age = cmp.Or(p.Age, 5*time.Second)
	p.User = cmp.Or(p.User, "user1")
	p.Step = cmp.Or(p.Step, "0")
	if p.Cgroup == "" && p.Job != "" {
		p.Cgroup = fmt.Sprintf("0::/system.slice/slurmstepd.scope/job_%s/step_%s/user/task_%d", p.Job, p.Step, p.Rank)
	}

	id := p.id(h.lastPID)
	h.writeProcDir(id, p)
	h.running[id.PID] = p
	h.listInCgroups(p)
	if !p.NoDriver {
		h.openDriver(id.PID, p)
	}
	return id
}

// writeProcDir writes stat last, since a collector takes the process to be there once it can read that.
func (h *Host) writeProcDir(id schema.ProcessID, p Process) {
	dir := fmt.Sprint("proc/", id.PID)

	const status = "Uid:\t%[1]d\t%[1]d\t%[1]d\t%[1]d\nGid:\t100\t100\t100\t100\nGroups:\t\nCpus_allowed_list:\t%s\n"
	cpus := cmp.Or(p.CPUs, fmt.Sprint("0-", h.cpus-1))
	h.Write(dir+"/status", status, h.addUser(p.User), cpus)
	h.Write(dir+"/environ", "%s", p.environ())
	h.Write(dir+"/cgroup", "%s\n", cmp.Or(p.Cgroup, "0::/user.slice/session-1.scope"))

	var mapped strings.Builder
	for i, path := range p.Maps {
		fmt.Fprintf(&mapped, "7f%04x000000-7f%04[1]x100000 r-xp 00000000 00:00 0   %s\n", i, path)
	}
	h.Write(dir+"/maps", "%s", mapped.String())

	stat := "%d (%s) S 1" + strings.Repeat(" 0", 13) + " 20 0 4 0 %d 1000000" + strings.Repeat(" 0", 29) + "\n"
	h.Write(dir+"/stat", stat, id.PID, cmp.Or(p.Command, "python3"), id.StartTicks)
}

// addUser lists a user in etc/passwd, if it is new there.
func (h *Host) addUser(name string) (uid uint64) {
	uid = 1000 + hash(name)%9000
	if passwd := h.read("etc/passwd"); !strings.Contains(passwd, name+":") {
		h.Write("etc/passwd", "%s%s:x:%d:100::/home/%s:/bin/bash\n", passwd, name, uid, name)
	}
	return uid
}

func (p Process) id(pid int32) schema.ProcessID {
	return schema.ProcessID{PID: pid, StartTicks: int64((uptimeAtEpoch - p.Age) / (10 * time.Millisecond))}
}

func (p Process) environ() string {
	env := Env{}
	if p.Job != "" && !p.CleanEnv {
		env = Env{
			"SLURM_JOB_ID":        p.Job,
			"SLURM_PROCID":        fmt.Sprint(p.Rank),
			"SLURM_JOB_USER":      p.User,
			"SLURM_JOB_PARTITION": "gpu",
			"SLURM_JOB_NAME":      p.Name,
			"SLURM_JOB_ACCOUNT":   p.Account,
			"SLURM_JOB_GPUS":      List(p.Granted),
		}
		maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	}
	maps.Copy(env, p.Env)
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		text.WriteString(name + "=" + env[name] + "\x00")
	}
	return text.String()
}

// listInCgroups rewrites the member lists of a process's cgroups, and removes those that are empty.
func (h *Host) listInCgroups(p Process) {
	for line := range strings.FieldsSeq(p.Cgroup) {
		var members strings.Builder
		for pid, other := range h.running {
			if slices.Contains(strings.Fields(other.Cgroup), line) {
				fmt.Fprintln(&members, pid)
			}
		}
		parts := strings.SplitN(line, ":", 3)
		controller, path := parts[1], parts[2]
		dir := "sys/fs/cgroup/" + controller + path
		if members.Len() > 0 || path == "/" {
			h.Write(dir+"/cgroup.procs", "%s", members.String())
		} else {
			h.Remove(dir)
		}
	}
}

// The client's directory appears in one step, as it nearly does in the kernel.
func (h *Host) openDriver(pid int32, p Process) {
	const draft = "client"
	if p.Accessible == nil {
		p.Accessible = Span(0, len(h.GPUs)-1)
	}
	h.Write(draft+"/pasid", "0\n")
	for _, gpu := range p.Accessible {
		h.Write(draft+"/vram_"+h.gpuID(gpu), "0\n")
	}
	h.Move(draft, fmt.Sprint("sys/class/kfd/kfd/proc/", pid))
	for _, gpu := range p.Uses {
		h.Use(pid, gpu, p.vram())
	}
}

// Use gives a process a queue and memory on a GPU.
func (h *Host) Use(pid int32, gpu int, vramBytes int64) {
	dir := fmt.Sprint("sys/class/kfd/kfd/proc/", pid)
	h.Write(fmt.Sprint(dir, "/queues/", gpu, "/gpuid"), "%s", h.gpuID(gpu))
	h.Write(dir+"/vram_"+h.gpuID(gpu), "%d\n", vramBytes)
	h.Write(dir+"/stats_"+h.gpuID(gpu)+"/evicted_ms", "0\n")
}

// End takes a process out of the tree.
func (h *Host) End(pid int32) {
	p := h.running[pid]
	delete(h.running, pid)
	h.Move(fmt.Sprint("proc/", pid), "ended")
	h.Remove("ended")
	h.Remove(fmt.Sprint("sys/class/kfd/kfd/proc/", pid))
	h.listInCgroups(p)
}
