package importer

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/gpuledger/gpuledger/internal/importer/formats"
	"github.com/gpuledger/gpuledger/internal/text/hostlist"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	// accountingHost stands in the subject of records that belong to no host.
	accountingHost = "sacct"
	jobsPerMessage = 1000
	// hostsAtOnce bounds the names that are held in memory, since one job can have thousands.
	hostsAtOnce = 50_000
)

func (im *importer) sendAccounting(ctx context.Context, file *formats.File, manifest schema.Manifest) (string, error) {
	// Collectors need not use Slurm's name for their cluster, so it counts only where it tells several apart.
	several, err := hasSeveralClusters(file)
	if err != nil {
		return "", err
	}
	sum, err := file.Sum()
	if err != nil {
		return "", err
	}

	im.bar.begin("sending", manifest.File)
	sendJobs := func(d *delivery) error { return im.sendJobs(d, file, several) }
	if err := im.deliver(ctx, identify(layout, im.Cluster, sum), accountingHost, manifest, sendJobs); err != nil {
		return "", err
	}

	im.jobs += file.Jobs
	if several {
		return fmt.Sprintf("sacct, %d rows, each under its own cluster's name", file.Jobs), nil
	}
	return fmt.Sprintf("sacct, %s for cluster %s", count(file.Jobs, "row", "rows"), im.Cluster), nil
}

func hasSeveralClusters(file *formats.File) (several bool, err error) {
	var first string
	err = file.EachJob(func(job formats.Job) error {
		first = cmp.Or(first, job.Cluster)
		if job.Cluster != "" && job.Cluster != first {
			several = true
		}
		return nil
	})
	return several, err
}

func (im *importer) sendJobs(d *delivery, file *formats.File, useOwnClusters bool) error {
	from := origin{cluster: im.Cluster, host: accountingHost, wall: time.Now()}
	var records []schema.Accounting
	var done int64
	hosts := 0
	err := file.EachJob(func(job formats.Job) error {
		cluster := im.Cluster
		if useOwnClusters {
			cluster = cmp.Or(job.Cluster, cluster)
		}
		if cluster != from.cluster || len(records) == jobsPerMessage || hosts > hostsAtOnce {
			send(d, from, records...)
			from.cluster = cluster
			records, hosts = records[:0], 0
			im.bar.show(done, file.Jobs)
		}

		record := accounting(job)
		if record.Placement != nil {
			hosts += len(record.Placement.Hosts)
		}
		records = append(records, record)
		done++
		return d.err
	})
	if err != nil {
		return err
	}
	send(d, from, records...)
	return d.err
}

func accounting(job formats.Job) schema.Accounting {
	record := schema.Accounting{
		Job: schema.Job{
			Scheduler: "slurm",
			JobID:     job.ID,
			Attempt:   int32(job.Restarts),
			JobName:   known(job.Name),
			Account:   known(job.Account),
			Partition: known(job.Partition),
		},
		SubmittedAt:   cmp.Or(job.Submit, job.Start, time.Unix(0, 0)),
		SubmitUnknown: job.Submit.IsZero(),
		StartedAt:     known(job.Start),
		EndedAt:       known(job.End),
		User:          known(job.User),
		State:         known(job.State),
		QOS:           known(job.QOS),
		AskedGPUs:     known(int32(job.AskedGPUs)),
		AskedNodes:    known(int32(job.AskedNodes)),
		GPUType:       known(job.GPUType),
		TimeLimit:     known(int64(job.TimeLimit.Seconds())),
		EligibleAt:    known(job.Eligible),
	}
	if hosts, _ := hostlist.Expand(job.NodeList); hosts != nil { // reading the file has checked the list
		record.Placement = &schema.Placement{Hosts: hosts}
	}
	if job.ArrayJob != "" {
		record.ArrayID = new(job.ArrayJob + "_" + job.ArrayTask)
	}
	if job.ExitCode != formats.Unknown {
		record.ExitCode = new(fmt.Sprint(job.ExitCode, ":", job.Signal))
	}
	if job.GPUs != formats.Unknown {
		record.GPUCount = new(int32(job.GPUs))
	}
	return record
}
