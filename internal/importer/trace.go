package importer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/internal/importer/formats"
	"github.com/gpuledger/gpuledger/schema"
)

// kernelsPerSend keeps the names that are encoded at once small beside the importer's memory.
const kernelsPerSend = 64

func (im *importer) sendTrace(ctx context.Context, file *formats.File, manifest schema.Manifest, name string) (string, error) {
	trace, err := survey(file)
	if err != nil {
		return "", err
	}
	sum, err := file.Sum()
	if err != nil {
		return "", err
	}
	timings := identify(im.Cluster, im.Host, im.Job, file.Launches, trace.timings).String()
	var content []any
	for _, p := range trace.processes {
		im.describe(p, trace, "trace-"+timings[:8], hostInName(name, p.PID))
		content = append(content, p.from.host, p.record)
	}
	if file.Launches > 0 {
		rows := []any{sum}
		for _, p := range trace.processes {
			rows = append(rows, p.Host, p.PID)
		}
		manifest.TimingsHash, manifest.RowsHash = &timings, new(identify(rows...).String())
		manifest.BootClock = !trace.unixTime && !file.WallClock
	}
	if manifest.BootClock {
		manifest.BootedAt = known(im.BootedAt)
	}
	for _, earlier := range im.sent { // Only to save sending it: the refresh has the last word on repeats.
		if *earlier.TimingsHash == timings && (earlier.Format != manifest.Format || *earlier.RowsHash == *manifest.RowsHash) {
			return "", skipped{fmt.Errorf("the same launches as %s", earlier.name)}
		}
	}

	im.bar.begin("sending", name)
	from := trace.processes[0].from
	id := identify(layout, im.Cluster, file.Format, sum, trace.kernels, content)
	err = im.deliver(ctx, id, from.host, manifest, func(d *delivery) error {
		trace.sendTopologies(d)
		for names := range slices.Chunk(file.Kernels, kernelsPerSend) {
			kernels := make([]schema.Kernel, len(names))
			for i, name := range names {
				kernels[i].Name = name
			}
			send(d, from, kernels...)
		}
		for _, p := range trace.processes {
			if p.launches > 0 {
				send(d, p.from, p.record)
			}
		}
		return trace.sendLaunches(d, file)
	})
	if err != nil {
		return "", err
	}
	if im.launches += file.Launches; file.Launches > 0 {
		im.sent = append(im.sent, sentTrace{manifest, name})
	}
	return trace.outcome(file), nil
}

func (t *trace) sendTopologies(d *delivery) {
	sent := map[[2]string]bool{}
	for _, p := range t.processes {
		if p.Topology != nil && !sent[[2]string{p.from.host, p.Topology.Hash}] {
			sent[[2]string{p.from.host, p.Topology.Hash}] = true
			send(d, p.from, p.Topology.Agents...)
			send(d, p.from, p.Topology.Topology)
		}
	}
}

func (t *trace) outcome(file *formats.File) string {
	var jobs, hosts []string
	var unplaced int64
	for _, p := range t.processes {
		if hosts = append(hosts, p.from.host); p.launches > 0 {
			jobs, unplaced = append(jobs, p.record.JobID), unplaced+p.unplaced
		}
	}
	list := func(names []string) string {
		if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > 3 {
			return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
		}
		return strings.Join(names, ", ")
	}
	if file.Launches == 0 {
		return fmt.Sprintf("%s, %d agents of host %s", file.Format, len(t.processes[0].Topology.Agents), list(hosts))
	}
	outcome := fmt.Sprintf("%s, %s of %s, job %s, host %s", file.Format,
		count(file.Launches, "launch", "launches"), count(int64(len(file.Kernels)), "kernel", "kernels"), list(jobs), list(hosts))
	if unplaced > 0 {
		outcome += ", GPU unknown"
	}
	return outcome
}
