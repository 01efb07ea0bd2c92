// Package process reads /proc.
package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
	"github.com/gpuledger/gpuledger/schema"
)

// FS is a root directory that holds proc/ and etc/.
type FS string

// Path is the path of a file in a process's directory.
func (root FS) Path(pid int32, name string) string {
	return filepath.Join(string(root), "proc", strconv.Itoa(int(pid)), name)
}

// BootID returns the kernel's id for this boot.
func (root FS) BootID() (uuid.UUID, error) {
	text, err := sysfile.Read(filepath.Join(string(root), "proc/sys/kernel/random/boot_id"))
	if err != nil {
		return uuid.Nil, err
	}
	return uuid.Parse(strings.TrimSpace(text))
}

// Uptime returns CLOCK_BOOTTIME, to a hundredth of a second.
func (root FS) Uptime() (time.Duration, error) {
	text, err := sysfile.Read(filepath.Join(string(root), "proc/uptime"))
	if err != nil {
		return 0, err
	}
	seconds, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	return time.ParseDuration(seconds + "s")
}

// CheckNamespace fails if proc/ is known to number processes in another way than the GPU driver does.
func (root FS) CheckNamespace() error {
	const initial = "pid:[4026531836]" // the same on every kernel
	if link, err := os.Readlink(root.Path(1, "ns/pid")); err == nil && link != initial {
		return errors.New("/proc is a container's, and lacks the processes that use the GPUs: " +
			"run the collector in the host's pid namespace")
	}
	return nil
}

// ErrGone means that a process has ended.
var ErrGone = errors.New("the process is gone")

// Stat is what /proc/PID/stat says.
type Stat struct {
	schema.ProcessID
	Command string
	Parent  int32
	Exiting bool // it has given up its memory, and its environment with it
	// Image is where its code and its stack lie. It changes at an exec, and not when the process renames itself.
	Image string
}

// Stat reads a process's identity.
func (root FS) Stat(pid int32) (Stat, error) {
	text, err := sysfile.Read(root.Path(pid, "stat"))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		return Stat{}, ErrGone
	}
	if err != nil {
		return Stat{}, err
	}

	// The command may hold spaces and brackets, so the fields are counted from its end.
	const state, parent, threads, start, memory, code, stack = 0, 1, 17, 19, 20, 23, 25
	from, to := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[to+1:])
	if from < 0 || to < from || len(fields) <= stack {
		return Stat{}, fmt.Errorf("%s is not in the kernel's format", root.Path(pid, "stat"))
	}

	// A zombie with other threads is a live process whose first thread has exited.
	if strings.Contains("ZX", fields[state]) && (fields[threads] == "0" || fields[threads] == "1") {
		return Stat{}, ErrGone
	}

	parentPID, _ := strconv.ParseInt(fields[parent], 10, 32)
	ticks, err := strconv.ParseInt(fields[start], 10, 64)
	return Stat{
		ProcessID: schema.ProcessID{PID: pid, StartTicks: ticks},
		Command:   strings.Clone(text[from+1 : to]),
		Parent:    int32(parentPID),
		Exiting:   fields[memory] == "0",
		Image:     strings.Join(fields[code:stack+1], " "),
	}, err
}

// Status returns a process's real user id and the CPUs that it may run on.
func (root FS) Status(pid int32) (uid *uint32, cpus *string) {
	text, _ := sysfile.Read(root.Path(pid, "status"))
	first, _, _ := strings.Cut(sysfile.Field(text, "Uid:"), "\t")
	if number, err := strconv.ParseUint(first, 10, 32); err == nil {
		uid = new(uint32(number))
	}
	if list := sysfile.Field(text, "Cpus_allowed_list:"); list != "" {
		cpus = new(strings.Clone(list))
	}
	return uid, cpus
}

// An Environment is what may be told of a process's variables.
type Environment struct {
	Allowed      map[string]string
	Cut          []string // see AllowList.Filter
	AsksForProbe bool
}

// Environment returns the allowed variables that a process was started with. They are
// nil if it has written its title over them, as setproctitle does.
func (root FS) Environment(pid int32, allowed schema.AllowList) (env Environment, err error) {
	text, err := sysfile.Read(root.Path(pid, "environ"))
	isOverwritten := strings.HasSuffix(text, "\x00\x00") || (text != "" && !strings.Contains(text, "="))
	if err != nil || isOverwritten {
		return env, err
	}
	entries := strings.Split(text, "\x00")
	env.Allowed, env.Cut = allowed.Filter(slices.Values(entries))
	env.AsksForProbe = slices.ContainsFunc(entries, probesocket.AsksForProbe)
	return env, nil
}

// Cgroups returns a process's path in each cgroup hierarchy.
func (root FS) Cgroups(pid int32) []string {
	var paths []string
	text, _ := sysfile.Read(root.Path(pid, "cgroup"))
	for line := range strings.Lines(text) {
		if parts := strings.SplitN(strings.TrimSpace(line), ":", 3); len(parts) == 3 {
			paths = append(paths, parts[2])
		}
	}
	return paths
}

// UserName looks a user up in etc/passwd. Asking a directory service could hang.
func (root FS) UserName(uid uint32) *string {
	text, _ := sysfile.Read(filepath.Join(string(root), "etc/passwd"))
	for line := range strings.Lines(text) {
		if fields := strings.SplitN(line, ":", 4); len(fields) == 4 && fields[2] == fmt.Sprint(uid) {
			return new(strings.Clone(fields[0]))
		}
	}
	return nil
}

// HasUser reports whether etc/passwd lists a name.
func (root FS) HasUser(name string) bool {
	text, _ := sysfile.Read(filepath.Join(string(root), "etc/passwd"))
	return strings.Contains("\n"+text, "\n"+name+":")
}
