package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/command"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/read/viewer"
)

func reportCommand(s *shared) *cobra.Command {
	var format, against string
	var all, brief, exitCode bool
	cmd := &cobra.Command{
		Use:   "report JOB",
		Short: "Say what went wrong with a job, and how to fix it",
		Long: "Say what went wrong with a job, and how to fix it.\n\n" +
			"JOB is its id, an array task's id, its name, a pod's NAMESPACE/NAME, " +
			"or the first 8 or more digits of its job_key.\n" +
			"The name of a Kubernetes Job, JobSet, PyTorchJob or other owner gives a report on all its pods.\n" +
			"Every cluster is searched unless --cluster is set. In the tables, ? is unknown and - is none.",
		Example: "  gpuledger report 4211\n" +
			"  gpuledger report 4213 --against 4212\n" +
			"  gpuledger report 4211 --brief --exit-code\n" +
			"  gpuledger report 4211 --format markdown > ticket.md",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("report takes one job, as in: gpuledger report 4211")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "text, markdown or json")
	cmd.Flags().StringVar(&against, "against", "", "show what differs from this `job` instead")
	cmd.Flags().BoolVar(&all, "all", false, "cut no table and no name short")
	cmd.Flags().BoolVar(&brief, "brief", false, "write a few lines, for the end of a job's output or its mail")
	cmd.Flags().BoolVar(&exitCode, "exit-code", false,
		"exit with 0 for clean, 2 for a warning, 3 for an error and 4 for no verdict; 1 is still a failure")
	cmd.Flags().String("as", "", "show only what this `user` may see")
	s.reading(cmd, func(ctx context.Context, db *pgx.Conn, args []string) error {
		if against != "" && (brief || exitCode) {
			return errors.New("--brief and --exit-code are about one job, so leave out --against")
		}
		var document report.Document
		var err error
		if against == "" {
			document, err = s.loadReport(ctx, cmd, db, args[0])
		} else {
			document, err = compareJobs(ctx, db, args[0], against, s.chosenCluster(cmd))
		}
		if err != nil {
			return err
		}
		viewer.End(ctx, db)

		status := exitStatuses[report.OutcomeOf(document)]
		if brief {
			document = report.Briefly(document)
		}
		if err := report.Write(cmd.OutOrStdout(), document, format, all); err != nil || !exitCode || status == 0 {
			return err
		}
		return status
	})
	return cmd
}

var exitStatuses = map[report.Outcome]command.ExitStatus{
	report.OutcomeWarning: 2, report.OutcomeError: 3, report.OutcomeUnknown: 4,
}

// loadReport opens a second connection during the search, which takes half of the work. It can do without one.
func (s *shared) loadReport(
	ctx context.Context, cmd *cobra.Command, db *pgx.Conn, name string,
) (report.Document, error) {
	var second *pgx.Conn
	var connecting sync.WaitGroup
	connecting.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond) // a pooler may have no other to give
		defer cancel()
		second, _ = s.connectReader(ctx, cmd)
	})
	job, err := report.Find(ctx, db, name, s.chosenCluster(cmd))
	connecting.Wait()

	var further []report.Database
	if second != nil {
		defer second.Close(ctx)
		further = append(further, second)
	}
	if missed, ok := errors.AsType[*report.NoMatch](err); ok {
		if workload, err := missed.Workload(ctx, db, s.chosenCluster(cmd)); workload != nil || err != nil {
			return workload, err
		}
	}
	if err != nil {
		return nil, err
	}
	return report.Load(ctx, db, job, further...)
}

func compareJobs(ctx context.Context, db *pgx.Conn, name, otherName, cluster string) (*report.Comparison, error) {
	job, err := report.Find(ctx, db, name, cluster)
	if err != nil {
		return nil, err
	}
	other, err := report.Find(ctx, db, otherName, cluster)
	if err != nil {
		return nil, err
	}
	return report.Compare(ctx, db, job, other)
}

// chosenCluster is empty, for any cluster, unless the user set one.
func (s *shared) chosenCluster(cmd *cobra.Command) string {
	if cmd.Flags().Changed("cluster") {
		return s.Cluster
	}
	return ""
}
