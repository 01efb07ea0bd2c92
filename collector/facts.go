package collector

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/collector/internal/kube"
	"github.com/gpuledger/gpuledger/collector/internal/process"
	"github.com/gpuledger/gpuledger/collector/internal/slurm"
	"github.com/gpuledger/gpuledger/schema"
)

// facts is what has been read of a process so far.
type facts struct {
	schema.Process
	topology            *kfd.Snapshot // in force when it was first seen
	held                []int32       // the KFD nodes on which it has had a queue or memory; Used, but for a monitor
	usedIDs             []int32       // held, as gpu_ids
	queues              []int32       // those that usedIDs accounts for
	image               *string       // the program whose environment was read
	slurm               slurm.Place
	podUID, containerID string
	claimedUser         *string // SLURM_JOB_USER, for a uid that only a directory service knows
	isService           bool
	mappings            []process.Mapping
	unreadable          error
}

// read returns f brought up to date. It runs behind a gate, so it uses only c's settings.
func (c *collector) read(f facts, topology *kfd.Snapshot, isClient bool, depth depth) (facts, error) {
	stat, err := c.proc.Stat(f.PID)
	if err == nil && f.Command != nil && stat.StartTicks != f.StartTicks {
		err = process.ErrGone // the pid has been reused
	}
	if err != nil {
		return f, err
	}

	// The environment is read again only after an exec, since a process can overwrite what /proc shows
	// of it. A GPU process keeps the one that it ran under, unless the next program opens the driver too.
	hasExeced := f.image != nil && *f.image != stat.Image && !stat.Exiting && (isClient || !f.OpenedKFD)
	isNew := f.image == nil || hasExeced
	if hasExeced {
		f.ROCmRelease = nil
		depth = mappings
	}

	if f.Command == nil {
		f.ParentPID = &stat.Parent
	}
	f.ProcessID = stat.ProcessID
	f.Command = &stat.Command
	f.OpenedKFD = f.OpenedKFD || isClient

	// A topology that lacks some of the process's GPUs, as when a node could not be read, is replaced by the next.
	lacksGPUs := isClient && f.Accessible == nil
	if f.topology != topology && (f.topology == nil || lacksGPUs) {
		f.topology = topology
		f.held = nil
	}
	if f.topology != nil {
		f.TopologyHash = &f.topology.Topology.Hash
	}

	if isNew || depth >= memory {
		c.readOwner(&f)
	}
	if isNew {
		c.readEnvironment(&f, stat)
	}
	if isClient && f.topology != nil {
		c.readGPUs(&f, stat, depth)
	}
	if depth == mappings {
		f.mappings, _ = c.proc.Mappings(f.PID) // readEnvironment reports a refusal
		if f.ROCmRelease == nil {
			f.ROCmRelease = process.ROCmRelease(f.mappings)
		}
	}
	return f, nil
}

func (c *collector) readOwner(f *facts) {
	uid, cpus := c.proc.Status(f.PID)
	if cpus != nil {
		f.CPUs = cpus
	}
	if uid != nil && (f.UID == nil || *f.UID != *uid) {
		f.UID, f.User = uid, c.proc.UserName(*uid)
	}

	// An exiting process is moved out of its cgroups, so a place once known is kept.
	cgroups := c.proc.Cgroups(f.PID)
	if place, found := slurm.Locate(cgroups); found {
		f.slurm = place
	}
	if pod, container := kube.Locate(cgroups); pod != "" || container != "" {
		f.podUID, f.containerID = pod, container
	}
	f.isService = f.isService || inSystemService(cgroups)
}

func (c *collector) readEnvironment(f *facts, before process.Stat) {
	env, err := c.proc.Environment(f.PID, c.AllowEnv)
	f.unreadable = nil
	if errors.Is(err, fs.ErrPermission) {
		f.unreadable = fmt.Errorf("%w: the collector needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH", err)
	}
	if err != nil {
		return
	}

	// An exiting process shows an empty environment, which must not be taken for one with nothing set.
	if c.hasLivedOn(before) {
		f.Env, f.EnvCut = env.Allowed, env.Cut
		f.AskedForProbe = f.AskedForProbe || env.AsksForProbe // an exec may drop what was asked for
		f.image = &before.Image
		f.claimedUser = c.claimedUser(f)
	}
}

// hasLivedOn tells whether a process still runs the same program, so that what was read of it meanwhile is whole.
func (c *collector) hasLivedOn(before process.Stat) bool {
	after, err := c.proc.Stat(before.PID)
	return err == nil && !after.Exiting && after.ProcessID == before.ProcessID && after.Image == before.Image
}

// claimedUser is nil where the host knows the uid by a name, or the name as another uid's.
func (c *collector) claimedUser(f *facts) *string {
	name := f.Env["SLURM_JOB_USER"]
	if f.User != nil || f.UID == nil || *f.UID == 0 || name == "" || name == "root" || c.proc.HasUser(name) {
		return nil
	}
	return &name
}

// readGPUs only ever adds: the driver removes a client's files one by one as it exits.
func (c *collector) readGPUs(f *facts, before process.Stat, depth depth) {
	if depth >= memory {
		f.queues = nil // the driver hands a destroyed queue's number out again
	}
	var used []int32
	f.queues, used = c.kfd.Queues(f.PID, f.queues)

	if depth >= memory || f.Accessible == nil {
		accessible := c.kfd.Accessible(f.PID)
		used = append(used, c.kfd.HoldingMore(f.PID, accessible, maxIdleVRAM)...)
		nodes := nodesOf(f.topology, accessible)
		isMore := f.Accessible == nil || len(nodes) > len(f.Accessible)
		if accessible != nil && nodes != nil && isMore && c.hasLivedOn(before) {
			f.Accessible = nodes
		}
	}

	used = union(used, f.usedIDs)
	if f.held == nil || len(used) > len(f.usedIDs) {
		f.usedIDs = used
		f.held = nodesOf(f.topology, used)
	}
}

// nodesOf turns gpu_ids into KFD nodes. It is nil, unknown, if the topology lacks one of them.
func nodesOf(topology *kfd.Snapshot, ids []int32) []int32 {
	nodes := topology.NodesWhere(func(a *schema.Agent) bool {
		return a.GPUID != nil && slices.Contains(ids, int32(*a.GPUID))
	})
	if len(nodes) < len(ids) {
		return nil
	}
	return nodes
}

func union(these, those []int32) []int32 {
	all := append(append([]int32{}, these...), those...)
	slices.Sort(all)
	return slices.Compact(all)
}
