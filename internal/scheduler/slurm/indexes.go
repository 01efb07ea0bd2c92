package slurm

import (
	"bytes"
	"context"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/internal/text/hostlist"
	"github.com/gpuledger/gpuledger/internal/text/slurmtext"
	"github.com/gpuledger/gpuledger/schema"
)

// addIndexes finds out which GPUs the jobs that have just started hold on each node. Only scontrol tells that.
func (s *Source) addIndexes(ctx context.Context, q *queue) error {
	wanted := map[string]int{} // the place of each in the queue
	for i, job := range q.jobs {
		isNew := job != s.jobs[job.JobID] || s.retry[job.JobID]
		if job.Placement != nil && job.Placement.GPUIndexes == nil && isNew && len(s.offers) > 0 {
			wanted[job.JobID] = i
		}
	}
	s.retry = map[string]bool{}
	if len(wanted) == 0 {
		return nil
	}

	var records []details
	command := program{args: []string{"scontrol", "--all", "--local", "--details", "show", "job"}}
	err := s.programs.run(ctx, command, func(out io.Reader) (err error) {
		records, err = readDetails(out, wanted)
		return err
	})

	for id := range wanted {
		s.retry[id] = true
	}
	if err != nil {
		return err
	}
	for _, record := range genuine(records, q.ids) {
		if i, isWanted := wanted[record.id]; isWanted {
			q.jobs[i] = record.addTo(*q.jobs[i])
			delete(s.retry, record.id)
		}
	}
	return nil
}

// details is a job in scontrol's output, with its lines such as "Nodes=n[1-2] CPU_IDs=0-7 Mem=0 GRES=gpu:2(IDX:0-1)".
type details struct {
	id        string
	restarts  int
	isRunning bool
	hasNodes  bool
	lines     []string // only of the jobs that are wanted
}

var (
	restartsLine = regexp.MustCompile(`^   Requeue=\d+ Restarts=(\d+) `)
	nodesLine    = regexp.MustCompile(`^ +Nodes=(\S+) .*\bGRES=(\S*)`)
	gpuIndexes   = regexp.MustCompile(`(?:^|,)gpu(?::[^,(]*)?\(IDX:(\d[\d,-]*)\)`)
)

func readDetails(out io.Reader, wanted map[string]int) (records []details, err error) {
	isWanted := false
	err = eachLine(out, func(line []byte) error {
		if rest, isFirst := bytes.CutPrefix(line, []byte("JobId=")); isFirst {
			id, _, _ := bytes.Cut(rest, []byte(" "))
			records = append(records, details{id: string(id)})
			_, isWanted = wanted[string(id)]
		}
		if len(records) == 0 {
			return nil
		}

		record := &records[len(records)-1]
		if bytes.HasPrefix(line, []byte("     Nodes=")) {
			record.hasNodes = true
			if isWanted {
				record.lines = append(record.lines, string(line))
			}
		} else if isWanted && bytes.HasPrefix(line, []byte("   Requeue=")) {
			if match := restartsLine.FindSubmatch(line); match != nil {
				record.restarts = leadingNumber(string(match[1]))
			}
		} else if state, isState := bytes.CutPrefix(line, []byte("   JobState=")); isState {
			record.isRunning = bytes.HasPrefix(state, []byte("RUNNING "))
		}
		return nil
	})
	return records, err
}

// genuine leaves out what a user may have written. scontrol prints a job's name and comment as they are, so those
// can hold whole records. A forged one repeats an id or invents one, and may take the true lines of the one before it.
func genuine(records []details, listed map[string]bool) (kept []details) {
	times := make(map[string]int, len(records))
	for _, record := range records {
		times[record.id]++
	}
	records = slices.DeleteFunc(records, func(record details) bool { return !record.hasNodes })
	isSuspect := func(i int) bool { return i < len(records) && (times[records[i].id] > 1 || !listed[records[i].id]) }

	for i, record := range records {
		if !isSuspect(i) && !isSuspect(i+1) {
			kept = append(kept, record)
		}
	}
	return kept
}

// addTo leaves a job as it is unless the lines name each of its nodes once, and add up to its count of GPUs.
func (d details) addTo(job schema.Accounting) *schema.Accounting {
	hosts := job.Placement.Hosts
	ofHost := make(map[string]string, len(hosts))
	var all slurmtext.GPUs
	named := 0
	for _, line := range d.lines {
		nodes, indexes, each, ok := readNodesLine(line)
		if !ok {
			return &job
		}
		for _, node := range nodes {
			ofHost[node] = indexes
			all.Add(each)
			named++
		}
	}

	if all.Count == 0 && !d.isRunning {
		return &job // Slurm stops naming a job's GPUs as soon as it ends
	}

	isUnnamed := func(host string) bool {
		_, found := ofHost[host]
		return !found
	}
	fitsCount := job.GPUCount == nil || int(*job.GPUCount) == all.Count
	if d.restarts != int(job.Attempt) || named != len(hosts) || slices.ContainsFunc(hosts, isUnnamed) || !fitsCount {
		return &job
	}

	job.Placement = &schema.Placement{Hosts: hosts, GPUIndexes: make([]string, len(hosts))}
	for i, host := range hosts {
		job.Placement.GPUIndexes[i] = ofHost[host]
	}
	job.GPUCount = new(int32(all.Count))
	if all.Type != "" {
		job.GPUType = &all.Type
	}
	return &job
}

// readNodesLine fails for a job that holds shards of GPUs, since the line then does not say of which.
func readNodesLine(line string) (nodes []string, indexes string, each slurmtext.GPUs, ok bool) {
	match := nodesLine.FindStringSubmatch(line)
	if match == nil || strings.Contains(match[2], "shard") || strings.Contains(match[2], "mps") {
		return nil, "", each, false
	}

	var lists []string
	for _, entry := range gpuIndexes.FindAllStringSubmatch(match[2], -1) {
		lists = append(lists, entry[1])
	}
	nodes, nodesErr := hostlist.Expand(match[1])
	each, gpusErr := slurmtext.Generic(match[2])
	indexes = strings.Join(lists, ",")
	return nodes, indexes, each, nodesErr == nil && gpusErr == nil && each.Count == countNumbers(indexes)
}
