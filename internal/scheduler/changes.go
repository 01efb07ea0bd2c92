package scheduler

import (
	"reflect"
	"time"

	"github.com/gpuledger/gpuledger/internal/text/slurmtext"
	"github.com/gpuledger/gpuledger/schema"
)

// pollsToMiss is how many answers in a row must lack a job or a node before it counts as gone.
// One answer may be only a part of the truth, as when a controller has just started.
const pollsToMiss = 3

// Removed is the flag of a node that the scheduler no longer has.
const Removed = "REMOVED"

// changes remembers what one run has sent.
type changes struct {
	polls int
	jobs  map[jobRun]listed[schema.Accounting]
	nodes map[string]listed[schema.Offer]
}

type jobRun struct {
	id        string
	attempt   int32
	submitted int64
}

func runOf(job *schema.Accounting) jobRun {
	return jobRun{job.JobID, job.Attempt, job.SubmittedAt.Unix()}
}

// listed is a record as it was sent, and the last poll that had it.
type listed[T any] struct {
	record *T
	poll   int
	at     time.Time
}

func newChanges() *changes {
	return &changes{jobs: map[jobRun]listed[schema.Accounting]{}, nodes: map[string]listed[schema.Offer]{}}
}

// in returns the records that a listing makes it necessary to send.
func (c *changes) in(listing Listing, at time.Time) ([]*schema.Accounting, []*schema.Offer) {
	c.polls++
	return c.inJobs(listing, at), c.inNodes(listing.Nodes)
}

func (c *changes) inJobs(listing Listing, at time.Time) (changed []*schema.Accounting) {
	for _, job := range listing.Jobs {
		if !reflect.DeepEqual(c.jobs[runOf(job)].record, job) {
			changed = append(changed, job)
		}
		c.jobs[runOf(job)] = listed[schema.Accounting]{job, c.polls, at}
	}
	for _, job := range listing.Past {
		changed = append(changed, job)
		delete(c.jobs, runOf(job))
	}

	for run, job := range c.jobs {
		if listing.Unread[run.id] {
			c.jobs[run] = listed[schema.Accounting]{job.record, c.polls, at}
			continue
		}
		if c.polls-job.poll < pollsToMiss {
			continue
		}

		delete(c.jobs, run)
		if progress, _ := slurmtext.ProgressOf(*job.record.State); progress < slurmtext.Interrupted {
			lost := *job.record
			lost.LastListedAt = &job.at
			changed = append(changed, &lost)
		}
	}
	return changed
}

func (c *changes) inNodes(nodes []*schema.Offer) (changed []*schema.Offer) {
	for _, node := range nodes {
		if !reflect.DeepEqual(c.nodes[node.Node].record, node) {
			changed = append(changed, node)
		}
		c.nodes[node.Node] = listed[schema.Offer]{record: node, poll: c.polls}
	}

	for name, node := range c.nodes {
		if c.polls-node.poll >= pollsToMiss {
			delete(c.nodes, name)
			changed = append(changed, &schema.Offer{Node: name, Flags: []string{Removed}})
		}
	}
	return changed
}
