package report

import (
	"context"
	"embed"
	"fmt"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

//go:embed sql
var files embed.FS

// A Database is a connection or a pool, with a reader's rights.
type Database interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// A part is a file in sql/, and the slice that its rows go into, by JSON names.
type part struct {
	file string
	into any
}

func fetch(ctx context.Context, db Database, p part, args ...any) error {
	query, err := files.ReadFile("sql/" + p.file + ".sql")
	if err != nil {
		return err
	}
	asJSON := "SELECT coalesce(json_agg(part), '[]') FROM (\n" + string(query) + ") part"
	return db.QueryRow(ctx, asJSON, args...).Scan(p.into)
}

// Load gathers the report on a job that Find returned. Further connections share the work.
func Load(ctx context.Context, db Database, job Job, further ...Database) (*Report, error) {
	r := &Report{Job: job}
	var verdicts []struct {
		Judgement
		Findings []Finding `json:"findings"`
	}
	var kernels [1]struct {
		Launched []Kernel      `json:"launched"`
		InGraphs []GraphKernel `json:"in_graphs"`
	}
	var requests []*Request
	var costs []*Cost
	parts := []part{ // the slowest first
		{"verdict", &verdicts},
		{"gpus", &r.GPUs},
		{"kernels", &kernels},
		{"chains", &r.Chains},
		{"targets", &r.Targets},
		{"engines", &r.Engines},
		{"timeline", &r.Timeline},
		{"gaps", &r.Gaps},
		{"runtimes", &r.Runtimes},
		{"errors", &r.Errors},
		{"neighbours", &r.Neighbours},
		{"usage", &r.Usage},
		{"cost", &costs},
		{"request", &requests},
		{"disagreements", &r.Disagreements},
	}
	queue := make(chan part, len(parts))
	for _, p := range parts {
		queue <- p
	}
	close(queue)

	var readers errgroup.Group
	for _, db := range append(further, db) {
		readers.Go(func() error {
			for p := range queue {
				if err := fetch(ctx, db, p, job.Key); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, fmt.Errorf("read job %s: %w", job.ID, err)
	}
	if len(verdicts) == 0 {
		return nil, fmt.Errorf("read job %s: new records have just changed its key; ask again", job.ID)
	}

	r.Judgement, r.Findings = verdicts[0].Judgement, verdicts[0].Findings
	r.Kernels, r.GraphKernels = kernels[0].Launched, kernels[0].InGraphs
	if len(requests) > 0 {
		r.Request = requests[0]
	}
	if len(costs) > 0 {
		r.Cost = costs[0]
	}
	return r, nil
}
