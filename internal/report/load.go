package report

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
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

// Load gathers the report on a job that Find returned.
func Load(ctx context.Context, db Database, job Job) (*Report, error) {
	r := &Report{Job: job}
	err := fetch(ctx, db, []part{
		{"findings", &r.Findings}, {"usage", &r.Usage}, {"chains", &r.Chains}, {"gpus", &r.GPUs}, {"errors", &r.Errors}, {"neighbours", &r.Neighbours},
		{"runtimes", &r.Runtimes}, {"targets", &r.Targets}, {"engines", &r.Engines}, {"kernels", &r.Kernels}, {"gaps", &r.Gaps},
	}, job.Key)
	if err != nil {
		return nil, fmt.Errorf("read job %s: %w", job.ID, err)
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
