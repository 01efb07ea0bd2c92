package kfd

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"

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

// Queues returns those of a client's queues whose GPU is known, and the GPU ids of the ones that were not before.
func (root FS) Queues(pid int32, before []int32) (known, newGPUs []int32) {
	queues, _ := sysfile.Numbered(root.path(clientDir+"/%d/queues", pid), "") // a client can vanish at any moment
	for _, queue := range queues {
		if slices.Contains(before, queue) {
			known = append(known, queue)
		} else if id := sysfile.Number(root.path(clientDir+"/%d/queues/%d/gpuid", pid, queue)); id != nil {
			known = append(known, queue)
			newGPUs = append(newGPUs, int32(*id))
		}
	}
	return known, newGPUs
}

// HoldingMore returns those of some GPUs on which a client holds more than so many bytes.
func (root FS) HoldingMore(pid int32, gpuIDs []int32, bytes int64) (holding []int32) {
	client, err := sysfile.Open(root.path(clientDir+"/%d", pid))
	if err != nil {
		return nil // it has gone
	}
	defer client.Close()

	for _, id := range gpuIDs {
		if held := client.Number("vram_" + strconv.Itoa(int(id))); held != nil && *held > bytes {
			holding = append(holding, id)
		}
	}
	return holding
}

// VRAM returns the bytes that a client holds on a GPU.
func (root FS) VRAM(pid, gpuID int32) *int64 {
	return sysfile.Number(root.path(clientDir+"/%d/vram_%d", pid, gpuID))
}

// EvictedMS returns for how long a client's queues on a GPU have been evicted.
func (root FS) EvictedMS(pid, gpuID int32) *int64 {
	return sysfile.Number(root.path(clientDir+"/%d/stats_%d/evicted_ms", pid, gpuID))
}
