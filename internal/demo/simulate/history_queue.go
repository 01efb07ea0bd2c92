package simulate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	backfill "github.com/gpuledger/gpuledger/internal/read/plan/replay"
	"github.com/gpuledger/gpuledger/schema"
)

const firstQueuedJob = 3001

// pastRecords is what the scheduler knows of the jobs that collectors saw in the past. None of them had to wait.
func (f *Fleet) pastRecords() (records []*schema.Accounting) {
	past := f.chapters()
	for _, h := range f.Hosts {
		for _, c := range past[h] {
			for _, job := range c.Jobs {
				id, _ := strconv.Atoi(job.ID) // chapters has written it
				record := submit(id, job.Name, job.User, job.Account, int32(len(job.Granted)), job.From)
				record.Partition, record.AskedNodes = new("gpu"), new(int32(1))
				record.TimeLimit = new(int64(3 * day.Seconds()))
				start(record, 0, h.Name).Placement.GPUIndexes = []string{List(job.Granted)}
				records = append(records, end(record, job.To.Sub(job.From), "COMPLETED", "0:0"))
			}
		}
	}
	return records
}

// pastQueue is the past of the partition large, whose hosts had no collector yet and too much to do.
// The starts come from the scheduler that plans use, so a plan's agreement with them proves nothing.
func pastQueue(ctx context.Context, epoch time.Time) (records []*schema.Accounting, err error) {
	hosts := []string{batchHost, spareHost, drainedHost}
	jobs := pastDemand(epoch)
	placed := make([][]string, len(jobs))
	starts, err := backfill.Run(ctx, backfill.Site{
		Hosts:  slices.Repeat([]backfill.Host{{Steps: []backfill.Step{{GPUs: cards}}}}, len(hosts)),
		Queues: [][]backfill.Option{{{Pools: []int{0}, Speed: 1}}},
		Placed: func(job, host, _ int) { placed[job] = append(placed[job], hosts[host]) },
	}, jobs)
	if err != nil {
		return nil, err
	}

	for i, job := range jobs {
		user, account := fmt.Sprint("user", 1+2*(i%2)), []string{"language", "vision"}[i%2]
		record := submit(firstQueuedJob+i, "train", user, account, job.GPUs, time.Unix(job.Ready, 0))
		start(record, time.Duration(starts[i].At-job.Ready)*time.Second, placed[i]...).Placement.GPUIndexes = nil
		state, exitCode := "COMPLETED", "0:0"
		if i%23 == 7 {
			state, exitCode = "FAILED", "1:0"
		}
		record.TimeLimit = &job.Limit
		records = append(records, end(record, time.Duration(job.Length)*time.Second, state, exitCode))
	}
	return records, nil
}

// pastDemand ends three days before the epoch, so that the queue is empty before the live scene begins.
func pastDemand(epoch time.Time) (jobs []backfill.Job) {
	const hour = 3600
	random := rand.New(rand.NewPCG(firstQueuedJob, 0))
	sizes := []int32{1, 1, 2, 4, 4, 8, 8, 8, 16}
	for at := epoch.Add(-historyLength).Unix(); at < epoch.Add(-3*day).Unix(); at += random.Int64N(5 * hour) {
		gpus, length := sizes[random.IntN(len(sizes))], 2*hour+random.Int64N(14*hour)
		limit := (length/(6*hour) + 1) * 6 * hour
		jobs = append(jobs, backfill.Job{Ready: at, Length: length, Limit: limit, Hosts: (gpus + 7) / 8, GPUs: gpus})
	}
	return jobs
}
