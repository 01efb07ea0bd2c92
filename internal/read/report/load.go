package report

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

//go:embed sql
var files embed.FS

// A Database is a connection or a pool, with a reader's rights.
type Database interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// A part is a file in sql/, and the slice that its rows go into, by JSON names.
type part struct {
	file string
	into any
}

func fetch(ctx context.Context, db Database, parts []part, args ...any) error {
	var batch pgx.Batch
	for _, p := range parts {
		query, err := files.ReadFile("sql/" + p.file + ".sql")
		if err != nil {
			return err
		}
		batch.Queue("SELECT coalesce(json_agg(part), '[]') FROM (\n"+string(query)+") part", args...).
			QueryRow(func(row pgx.Row) error { return row.Scan(p.into) })
	}
	return db.SendBatch(ctx, &batch).Close()
}

// Load gathers the report on a job that Find returned. Further connections share the work.
func Load(ctx context.Context, db Database, job Job, further ...Database) (*Report, error) {
	r := &Report{Job: job}
	parts := []part{ // the slowest first
		{"chains", &r.Chains}, {"kernels", &r.Kernels}, {"gpus", &r.GPUs}, {"targets", &r.Targets}, {"runtimes", &r.Runtimes}, {"gaps", &r.Gaps},
		{"engines", &r.Engines}, {"errors", &r.Errors}, {"neighbours", &r.Neighbours}, {"findings", &r.Findings}, {"usage", &r.Usage},
	}
	var readers errgroup.Group
	var taken atomic.Int32
	for _, db := range append(further, db) {
		readers.Go(func() (err error) {
			for n := int(taken.Add(1)); n <= len(parts) && err == nil; n = int(taken.Add(1)) {
				err = fetch(ctx, db, parts[n-1:n], job.Key)
			}
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, fmt.Errorf("read job %s: %w", job.ID, err)
	}
	if job.GPUsUsed != nil && *job.GPUsUsed == 0 { // also by the processes that never opened the driver
		for i := range r.Chains {
			r.Chains[i].Links.Used = &Link{Nodes: []int{}, Text: "none"}
		}
		for i := range r.GPUs {
			r.GPUs[i].Used = new(false)
		}
	}
	r.Verdict = r.verdict()
	return r, nil
}

// verdict sums up the findings, and does not call a job well that nobody saw.
func (r *Report) verdict() string {
	tally := map[string]int{}
	for _, f := range r.Findings {
		tally[f.Severity]++
	}
	var faults []string
	for _, severity := range []string{"error", "warning"} {
		if tally[severity] > 0 {
			faults = append(faults, count(tally[severity], severity))
		}
	}
	switch {
	case faults != nil:
		return strings.Join(faults, " and ")
	case r.Job.Processes == 0:
		return "no verdict, as only the scheduler's accounting knows of it"
	case len(r.Chains) == 0 || r.Chains[0].Links.Granted == nil && r.Chains[0].Links.HIP == nil:
		return "no verdict, as nothing tells which GPUs it was given or could see"
	case slices.ContainsFunc(r.Gaps, r.matters):
		return "nothing wrong was found, but part of it was not recorded"
	}
	return "nothing wrong was found"
}

// matters is false for a gap of less than a minute and a hundredth of the job, as a collector's restart leaves.
func (r *Report) matters(g Gap) bool {
	if g.StartedAt == nil || g.EndedAt == nil || r.Job.StartedAt == nil || r.Job.LastSeenAt == nil {
		return true
	}
	return g.EndedAt.Sub(*g.StartedAt) >= min(time.Minute, r.Job.LastSeenAt.Sub(*r.Job.StartedAt)/100)
}
