package kfd

import (
	"errors"
	"io/fs"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
)

const clientDir = "sys/class/kfd/kfd/proc"

// Clients lists the processes that have the driver open.
func (root FS) Clients() ([]int32, error) {
	pids, err := sysfile.Numbered(root.path(clientDir), "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // the topology's reader reports a missing driver
	}
	return pids, err
}

// Accessible returns the ids of the GPUs that a client's cgroup allowed when it opened
// the driver, which makes a vram file for each. It is nil if the client is gone.
func (root FS) Accessible(pid int32) []int32 {
	ids, _ := sysfile.Numbered(root.path(clientDir+"/%d", pid), "vram_")
	return ids
}

// Queued returns the GPU id of each of a client's queues.
func (root FS) Queued(pid int32) []int32 {
	var ids []int32
	dir := root.path(clientDir+"/%d/queues/", pid)
	queues, _ := sysfile.Names(dir) // a client can vanish at any moment
	for _, queue := range queues {
		if id := sysfile.Number(dir + "/" + queue + "/gpuid"); id != nil {
			ids = append(ids, int32(*id))
		}
	}
	return ids
}

// VRAM returns the bytes that a client holds on a GPU.
func (root FS) VRAM(pid, gpuID int32) *int64 {
	return sysfile.Number(root.path(clientDir+"/%d/vram_%d", pid, gpuID))
}

// EvictedMS returns for how long a client's queues on a GPU have been evicted.
func (root FS) EvictedMS(pid, gpuID int32) *int64 {
	return sysfile.Number(root.path(clientDir+"/%d/stats_%d/evicted_ms", pid, gpuID))
}
