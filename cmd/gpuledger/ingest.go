package main

import (
	"context"
	"runtime/debug"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/daemon/monitor"
	"github.com/gpuledger/gpuledger/internal/daemon/settings"
	"github.com/gpuledger/gpuledger/internal/demo/local"
)

// ingestGCPercent is twice the default, since each collection scans the NATS client's queues of a million slots.
const ingestGCPercent = 200

func ingestCommand(s *shared) *cobra.Command {
	var config ingest.Config
	var endpoint monitor.Endpoint
	cmd := &cobra.Command{
		Use:   "ingest",
		Short: "Move records from NATS into Postgres",
		Example: "  gpuledger ingest --nats-url tls://nats.example.org:4222 " +
			"--database-url postgres://gpuledger_ingest@db/gpuledger",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			debug.SetGCPercent(ingestGCPercent)
			config.DatabaseURL, err = s.urlFor(local.Ingester)
			if err != nil {
				return err
			}
			conn, err := s.connectNATS(nats.RetryOnFailedConnect(true))
			if err != nil {
				return err
			}
			defer conn.Close()
			return endpoint.Watch(cmd.Context(), conn, func(ctx context.Context, metrics prometheus.Registerer) error {
				config.Metrics = metrics
				return ingest.Run(ctx, conn, config)
			})
		},
	}
	cmd.Flags().IntVar(&config.Replicas, "replicas", 1, "copies of each stream; 3 on a NATS cluster")
	ingestFlags(cmd.Flags(), &config)
	endpoint.AddFlags(cmd.Flags())
	return cmd
}

func ingestFlags(flags *pflag.FlagSet, config *ingest.Config) {
	defaults := ingest.Config{}.Defaults()
	settings.BytesVar(flags, &config.StreamBytes, "stream-size", defaults.StreamBytes,
		"the most that each of the three streams holds")
	flags.DurationVar(&config.RedeliverAfter, "redeliver-after", defaults.RedeliverAfter,
		"how long a dead ingester keeps its messages from the others")
	flags.DurationVar(&config.ReaderTimeout, "reader-timeout", defaults.ReaderTimeout,
		"how long a reader may keep one transaction open; negative for no limit")
	flags.IntVar(&config.RefreshWorkers, "refresh-workers", defaults.RefreshWorkers,
		"how many batches of jobs and hosts are derived at once; each takes a core of Postgres")
	flags.IntVar(&config.LaunchDays, "launch-days", defaults.LaunchDays, "how long single kernel launches are kept")
	flags.IntVar(&config.SampleDays, "sample-days", defaults.SampleDays, "how long the 10-second samples are kept")
	flags.IntVar(&config.FoldDays, "fold-days", 0,
		"after how many days each process's kernel totals are folded into its job's, for good; 0 for never")
	flags.IntVar(&config.ProcessDays, "process-days", 0,
		"after how many days a job's processes are dropped, leaving its verdict, hours and energy; 0 for never")
}
