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

func (im *importer) sendTrace(
	ctx context.Context, file *formats.File, manifest schema.Manifest, name string,
) (string, error) {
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
		host, err := im.hostOf(ctx, p, name)
		if err != nil {
			return "", err
		}
		im.describe(p, trace, host, "trace-"+timings[:8])
		content = append(content, p.from.host, p.record)
	}
	if file.Launches > 0 {
		rows := []any{sum}
		for _, p := range trace.processes {
			rows = append(rows, p.Host, p.PID)
		}
		manifest.TimingsHash = &timings
		manifest.RowsHash = new(identify(rows...).String())
		manifest.BootClock = !trace.unixTime && !file.WallClock
	}
	if manifest.BootClock {
		manifest.BootedAt = known(im.BootedAt)
	}

	// This only saves sending a repeat. The refresh decides for good which traces repeat others.
	for _, earlier := range im.sent {
		if *earlier.TimingsHash != timings {
			continue
		}
		if earlier.Format != manifest.Format || *earlier.RowsHash == *manifest.RowsHash {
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

	im.launches += file.Launches
	if file.Launches > 0 {
		im.sent = append(im.sent, sentTrace{manifest, name})
	}
	return trace.outcome(file), nil
}

func (t *trace) sendTopologies(d *delivery) {
	type hostTopology struct{ host, hash string }
	sent := map[hostTopology]bool{}
	for _, p := range t.processes {
		if p.Topology == nil {
			continue
		}
		key := hostTopology{host: p.from.host, hash: p.Topology.Hash}
		if !sent[key] {
			sent[key] = true
			send(d, p.from, p.Topology.Agents...)
			send(d, p.from, p.Topology.Topology)
		}
	}
}

func (t *trace) outcome(file *formats.File) string {
	var jobs, hosts []string
	var unplaced int64
	for _, p := range t.processes {
		hosts = append(hosts, p.from.host)
		if p.launches > 0 {
			jobs = append(jobs, p.record.JobID)
			unplaced += p.unplaced
		}
	}
	if file.Launches == 0 {
		agents := len(t.processes[0].Topology.Agents)
		return fmt.Sprintf("%s, %d agents of host %s", file.Format, agents, shortList(hosts))
	}

	launches := count(file.Launches, "launch", "launches")
	kernels := count(int64(len(file.Kernels)), "kernel", "kernels")
	outcome := fmt.Sprintf("%s, %s of %s, job %s, host %s",
		file.Format, launches, kernels, shortList(jobs), shortList(hosts))
	if unplaced > 0 {
		outcome += ", GPU unknown"
	}
	return outcome
}

func shortList(names []string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > 3 {
		return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
	}
	return strings.Join(names, ", ")
}
