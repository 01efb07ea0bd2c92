// Package simulate writes sysfs and /proc trees, in the kernel's formats, for real collectors
// to read. The demo's fleet and most tests are made of them. Nothing here is a measurement.
package simulate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/schema"
)

// uptimeAtEpoch is how long every host has been up when a simulation starts.
const uptimeAtEpoch = 60 * 24 * time.Hour

// A Host is one simulated machine. Its methods keep their first error in Err.
type Host struct {
	Root, Name string
	Model      Model     // zero for a capture
	Epoch      time.Time // when the simulation started; ages count back from it
	BootID     uuid.UUID
	GPUs       []int32 // KFD nodes; a Process names GPUs by their positions here
	Outbox     []Message
	Logged     int // the number of the last record in the kernel's log
	Err        error

	generation int
	cpus       int
	lastPID    int32
	running    map[int32]Process
	reported   map[schema.Lane]int64
}

// NewHost writes a machine of the given model under root.
func NewHost(root, name string, model Model, epoch time.Time) *Host {
	h := boot(root, name, epoch)
	h.Install(model)
	return h
}

// OnCapture adds an operating system to the KFD tree of a real machine under root.
func OnCapture(root, name string, epoch time.Time) *Host {
	h := boot(root, name, epoch)
	h.findGPUs()
	return h
}

func boot(root, name string, epoch time.Time) *Host {
	h := &Host{
		Root:     root,
		Name:     name,
		Epoch:    epoch,
		BootID:   uuid.NewSHA1(uuid.Nil, fmt.Append(nil, name, epoch.UnixNano())),
		lastPID:  20000,
		running:  map[int32]Process{},
		reported: map[schema.Lane]int64{},
	}
	h.Write("proc/sys/kernel/random/boot_id", "%s\n", h.BootID)
	h.Write("proc/sys/kernel/hostname", "%s\n", name)
	h.Write("proc/sys/kernel/osrelease", "6.8.0-simulated\n")
	h.Write(kernelLog, "")
	h.Tick()
	return h
}

// Uptime is the host's boot-time clock at a wall time.
func (h *Host) Uptime(at time.Time) time.Duration { return uptimeAtEpoch + at.Sub(h.Epoch) }

// Tick brings /proc/uptime up to now.
func (h *Host) Tick() { h.Write("proc/uptime", "%.2f 0.00\n", h.Uptime(time.Now()).Seconds()) }

// KeepTime ticks until ctx ends. It alone may run beside the other methods.
func (h *Host) KeepTime(ctx context.Context, every time.Duration) {
	clock := Host{Root: h.Root, Epoch: h.Epoch}
	for outage.Sleep(ctx, every) {
		clock.Tick()
	}
}

// Write replaces a file under the root in one step, so that a collector never reads half of it.
func (h *Host) Write(name, format string, args ...any) {
	draft := filepath.Base(name) + ".draft"
	h.keepError(os.MkdirAll(h.Root, 0o755))
	h.keepError(os.WriteFile(filepath.Join(h.Root, draft), fmt.Appendf(nil, format, args...), 0o644))
	h.Move(draft, name)
}

// Move renames a file or a tree under the root.
func (h *Host) Move(from, to string) {
	to = filepath.Join(h.Root, to)
	h.keepError(os.MkdirAll(filepath.Dir(to), 0o755))
	h.keepError(os.Rename(filepath.Join(h.Root, from), to))
}

// Remove deletes a file or a tree under the root.
func (h *Host) Remove(name string) { h.keepError(os.RemoveAll(filepath.Join(h.Root, name))) }

func (h *Host) keepError(err error) { h.Err = cmp.Or(h.Err, err) }

func (h *Host) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(h.Root, name))
	return string(content)
}

func (h *Host) findGPUs() {
	entries, err := os.ReadDir(filepath.Join(h.Root, nodesDir))
	h.keepError(err)

	h.GPUs = nil
	h.cpus = 0
	for _, entry := range entries {
		node, _ := strconv.Atoi(entry.Name())
		var cores int
		_, _ = fmt.Sscanf(h.read(fmt.Sprint(nodesDir, "/", node, "/properties")), "cpu_cores_count %d", &cores)
		if cores == 0 {
			h.GPUs = append(h.GPUs, int32(node))
			continue
		}
		h.Write(fmt.Sprintf("sys/devices/system/node/node%d/cpulist", node), "%d-%d\n", h.cpus, h.cpus+cores-1)
		h.cpus += cores
	}
	slices.Sort(h.GPUs)
	for _, node := range h.GPUs {
		if file := fmt.Sprint(nodesDir, "/", node, "/gpu_id"); h.read(file) == "" {
			h.Write(file, "%d\n", 1000+node) // some captures were trimmed of it
		}
	}
}

func (h *Host) gpuID(position int) string {
	return strings.TrimSpace(h.read(fmt.Sprint(nodesDir, "/", h.GPUs[position], "/gpu_id")))
}
