package simulate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/internal/scheduler"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	batchHost, spareHost   = "sim-mi300x-q1", "sim-mi300x-q2"
	drainedHost, shortHost = "sim-mi300x-drained", "sim-mi210-short"
)

// queueScenes has what only the scheduler can tell: who waits, what failed, and which hosts take no work.
var queueScenes = []scene{
	{
		model: MI300X, hosts: []string{batchHost, spareHost, drainedHost}, isNew: true,
		findings: map[string][]string{
			"4701": {"GRANTED_IDLE"},
			"4711": nil, "4712": nil, "4713": nil, "4714": nil,
			"4721": {"JOB_FAILED"},
		},
		play: func(hosts []*Host) {
			// It never runs srun, so nothing of it is ever seen on its second host.
			job := confined("4701", "finetune-2node", "user2", "language", 50*time.Minute, Span(0, 7)...)
			job.Step, job.Uses = "batch", job.Granted
			hosts[0].Start(job)
			hosts[1].Replay(Run{From: hosts[1].Epoch.Add(-time.Hour), To: hosts[1].Epoch})
		},
	},
	{
		model: MI210, hosts: []string{shortHost}, isNew: true,
		play: func(hosts []*Host) {
			hosts[0].Write("etc/slurm/gres.conf", "Name=gpu File=/dev/dri/renderD[128-133]\n")
		},
	},
}

// A Scheduler always gives the same answer.
type Scheduler scheduler.Listing

// Poll implements scheduler.Source.
func (s Scheduler) Poll(context.Context) (scheduler.Listing, error) { return scheduler.Listing(s), nil }

// slurm is what the demo's scheduler lists: its queue and the past, but not the jobs of the other scenes.
func (f *Fleet) slurm(ctx context.Context, epoch time.Time) (Scheduler, error) {
	var s Scheduler
	for _, h := range f.Hosts {
		node := &schema.Offer{Node: h.Name, GPUs: new(int32(len(h.GPUs))), Partitions: []string{"gpu"}}
		switch h.Name {
		case batchHost, spareHost:
			node.Partitions = []string{"large"}
		case drainedHost:
			node.Partitions, node.Flags = []string{"large"}, []string{"DRAIN"}
			node.Reason, node.Since = new("power supply, ticket 5512"), new(epoch.Add(-26*time.Hour))
		case shortHost:
			node.GPUs = new(int32(6))
		}
		s.Nodes = append(s.Nodes, node)
	}

	s.Jobs = queuedJobs(epoch)
	if f.SkipHistory {
		return s, nil
	}
	queued, err := pastQueue(ctx, epoch)
	s.Jobs = slices.Concat(s.Jobs, queued, f.pastRecords())
	return s, err
}

func submit(id int, name, user, account string, gpus int32, at time.Time) *schema.Accounting {
	return &schema.Accounting{
		Job: schema.Job{
			Scheduler: "slurm", JobID: fmt.Sprint(id), JobName: &name, Account: &account, Partition: new("large"),
		},
		User: &user, QOS: new("normal"), State: new("PENDING"), Reason: new("Resources"),
		SubmittedAt: at, EligibleAt: &at,
		AskedGPUs: &gpus, AskedNodes: new((gpus + 7) / 8), TimeLimit: new(int64(12 * 3600)),
	}
}

// start gives a job its first GPUs on each of the hosts.
func start(job *schema.Accounting, after time.Duration, hosts ...string) *schema.Accounting {
	job.State, job.Reason, job.GPUCount = new("RUNNING"), nil, job.AskedGPUs
	job.StartedAt = new(job.SubmittedAt.Add(after))
	job.Placement = &schema.Placement{Hosts: hosts}
	for range hosts {
		job.Placement.GPUIndexes = append(job.Placement.GPUIndexes, fmt.Sprint("0-", min(*job.AskedGPUs, 8)-1))
	}
	return job
}

func end(job *schema.Accounting, after time.Duration, state, exitCode string) *schema.Accounting {
	job.State, job.ExitCode, job.EndedAt = &state, &exitCode, new(job.StartedAt.Add(after))
	return job
}

func queuedJobs(epoch time.Time) []*schema.Accounting {
	ago := func(minutes time.Duration) time.Time { return epoch.Add(-minutes * time.Minute) }
	running := start(submit(4701, "finetune-2node", "user2", "language", 16, ago(85)), 35*time.Minute,
		batchHost, spareHost)

	behind := submit(4712, "ablation", "user3", "vision", 8, ago(40))
	behind.Reason = new("Priority")
	array := submit(4713, "sweep-lr", "user3", "vision", 1, ago(25))
	array.Reason, array.ArrayID, array.Tasks = new("Priority"), new("4713_[0-11]"), new(int32(12))
	dependent := submit(4714, "evaluate", "user2", "language", 8, ago(84))
	dependent.Reason, dependent.EligibleAt = new("Dependency"), nil

	lost := start(submit(4721, "pretrain-13b", "user1", "language", 8, ago(31*60)), time.Hour, drainedHost)
	return []*schema.Accounting{
		running, submit(4711, "pretrain-30b", "user1", "language", 16, ago(70)), behind, array, dependent,
		end(lost, 4*time.Hour, "NODE_FAIL", "0:0"),
	}
}
