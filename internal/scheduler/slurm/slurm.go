// Package slurm asks Slurm for its jobs and nodes, through the site's own client programs.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/internal/scheduler"
	"github.com/gpuledger/gpuledger/internal/text/slurmtext"
	"github.com/gpuledger/gpuledger/schema"
)

// A Source runs one program at a time. A poll takes two requests to the controller, and a third if a job has started.
type Source struct {
	programs programs
	history  history
	offers   map[string]bool               // the nodes that offer GPUs
	jobs     map[string]*schema.Accounting // by id, as the last poll listed them
	requeued []*schema.Accounting          // runs whose end has not been kept yet
	retry    map[string]bool               // the jobs whose GPUs scontrol did not tell last time
}

// NewSource keeps in dir how far it has read the accounting. It gives up on a program after timeout.
func NewSource(dir string, timeout time.Duration) *Source {
	return &Source{programs: programs{timeout}, history: history{dir: dir}}
}

// Poll implements scheduler.Source.
func (s *Source) Poll(ctx context.Context) (listing scheduler.Listing, err error) {
	if listing.Nodes, err = s.readNodes(ctx); err != nil {
		return listing, err
	}
	queue, err := s.readQueue(ctx)
	if err != nil {
		return listing, err
	}

	indexesErr := s.addIndexes(ctx, queue)
	hasUnseenEnds := s.remember(queue)
	listing.Jobs, listing.Unread = queue.jobs, queue.unread

	past, keep, historyErr := s.readHistory(ctx, hasUnseenEnds)
	listing.Past = append(past, s.requeued...)
	listing.Kept = func() error {
		s.requeued = nil
		return keep()
	}
	listing.Problem = errors.Join(queue.refused.summary(), indexesErr, historyErr)
	return listing, nil
}

// A queue is what squeue listed.
type queue struct {
	jobs    []*schema.Accounting // those that bear on GPUs
	ids     map[string]bool      // of all jobs
	unread  map[string]bool
	refused refusals
}

// Slurm is changing these jobs' nodes, times and count of restarts one by one.
var inFlux = []string{"COMPLETING", "REQUEUED", "RESIZING", "STAGE_OUT"}

func (s *Source) readQueue(ctx context.Context) (*queue, error) {
	q := &queue{ids: map[string]bool{}, unread: map[string]bool{}}
	var r row
	columns, separator := r.inQueue(), newSeparator()
	take := func() {
		q.ids[r.id] = true
		job, err := r.job()
		switch {
		case err != nil || slices.Contains(inFlux, *job.State):
			q.unread[r.id] = true
			q.refused.add("squeue", r.id, err)
		case s.bearsOnGPUs(job):
			q.jobs = append(q.jobs, s.withKnownParts(job))
		}
	}

	command := program{
		args: []string{"squeue", "--all", "--local", "--noheader", "--noconvert", "--states=all"},
		// Other users can see a command line, and must not learn the separator.
		env: []string{"SQUEUE_FORMAT2=" + columns.list(":"+separator)},
	}
	return q, s.programs.run(ctx, command, func(out io.Reader) error { return columns.scan(out, separator, take) })
}

// bearsOnGPUs is true of any job on a node with GPUs, and of all jobs where Slurm manages none.
func (s *Source) bearsOnGPUs(job *schema.Accounting) bool {
	if job.AskedGPUs != nil || job.GPUCount != nil || len(s.offers) == 0 {
		return true
	}
	offersGPUs := func(node string) bool { return s.offers[node] }
	return job.Placement != nil && slices.ContainsFunc(job.Placement.Hosts, offersGPUs)
}

// withKnownParts gives a job the GPUs that an earlier poll found. It returns the earlier record if nothing has changed.
func (s *Source) withKnownParts(job *schema.Accounting) *schema.Accounting {
	before := s.jobs[job.JobID]
	if before == nil {
		return job
	}

	isSameRun := before.Attempt == job.Attempt && before.SubmittedAt.Equal(job.SubmittedAt)
	was, is := before.Placement, job.Placement
	if isSameRun && was != nil && is != nil && was.GPUIndexes != nil && slices.Equal(was.Hosts, is.Hosts) {
		job.Placement, job.GPUCount, job.GPUType = was, before.GPUCount, before.GPUType
	}
	if reflect.DeepEqual(before, job) {
		return before
	}
	return job
}

// remember keeps a queue for the next poll, and reports whether a run has gone from it with no end.
func (s *Source) remember(q *queue) (hasUnseenEnds bool) {
	now := make(map[string]*schema.Accounting, len(q.jobs))
	for _, job := range q.jobs {
		now[job.JobID] = job
	}

	for id, before := range s.jobs {
		job := now[id]
		switch {
		case q.unread[id]:
			now[id] = before
		case progressOf(before) == slurmtext.Over:
		case job == nil:
			hasUnseenEnds = true
		case job.Attempt > before.Attempt:
			hasUnseenEnds = true
			if job.Attempt == before.Attempt+1 && before.StartedAt != nil {
				s.requeued = append(s.requeued, endedByRequeue(*before, job))
			}
		}
	}
	s.jobs = now
	return hasUnseenEnds
}

// endedByRequeue closes a run. Slurm takes the moment of a requeue for the next run's time of submission.
func endedByRequeue(run schema.Accounting, next *schema.Accounting) *schema.Accounting {
	run.State, run.EndedAt = new("REQUEUED"), &next.SubmittedAt
	return &run
}

func progressOf(job *schema.Accounting) slurmtext.Progress {
	progress, _ := slurmtext.ProgressOf(*job.State)
	return progress
}

// refusals counts the rows that could not be read, and keeps the first reason.
type refusals struct {
	count int
	first error
}

func (r *refusals) add(program, id string, err error) {
	if err == nil {
		return
	}
	r.count++
	if r.first == nil {
		r.first = fmt.Errorf("%s: job %.40q: %w", program, id, err)
	}
}

func (r *refusals) summary() error {
	if r.count > 1 {
		return fmt.Errorf("%w; %d jobs were left out in all", r.first, r.count)
	}
	return r.first
}
