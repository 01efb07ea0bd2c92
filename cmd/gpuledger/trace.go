package main

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/read/perfetto"
	"github.com/gpuledger/gpuledger/internal/read/report"
)

func traceCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace JOB",
		Short: "Write a job's kept launches as a trace for Perfetto",
		Long: "Writes a job's kept launches as JSON that Perfetto opens, with a track for each rank, GPU and stream, " +
			"and the job's findings and events.\n" +
			"The probe keeps a few launches a second; `gpuledger run --all` keeps them all. " +
			"JOB is as for report. The --timeout is 1h unless one is given.",
		Example: "  gpuledger trace 4211 > 4211.json\n  gpuledger trace 4211 | gzip > 4211.json.gz",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("trace takes one job, as in: gpuledger trace 4211 > 4211.json")
			}
			return nil
		},
		PreRunE: func(cmd *cobra.Command, _ []string) error { return allowAnHour(cmd) },
	}
	s.reading(cmd, func(ctx context.Context, db *pgx.Conn, args []string) error {
		job, err := report.Find(ctx, db, args[0], s.chosenCluster(cmd))
		if err != nil {
			return err
		}
		return perfetto.Write(ctx, cmd.OutOrStdout(), db, job)
	})
	return cmd
}
