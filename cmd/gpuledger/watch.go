package main

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/command"
	"github.com/gpuledger/gpuledger/internal/daemon/monitor"
	"github.com/gpuledger/gpuledger/internal/daemon/settings"
	"github.com/gpuledger/gpuledger/internal/scheduler"
	"github.com/gpuledger/gpuledger/internal/scheduler/kubernetes"
	"github.com/gpuledger/gpuledger/internal/scheduler/slurm"
)

func watchCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "watch",
		Short:   "Report a scheduler's own record of its jobs and nodes",
		Long:    "Report a scheduler's own record of its jobs and nodes. Run one for each cluster.",
		Example: "  gpuledger watch slurm --cluster frontier --nats-credential /etc/gpuledger/watcher.nk",
	}
	cmd.AddCommand(watchSlurmCommand(s), watchKubernetesCommand(s))
	return cmd
}

func watchSlurmCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "slurm",
		Short:   "Follow Slurm, through squeue, scontrol and sacct",
		Example: "  gpuledger watch slurm\n  gpuledger watch slurm --once",
	}
	open := func(_ context.Context, dir string, timeout time.Duration) (scheduler.Source, error) {
		return slurm.NewSource(dir, timeout), nil
	}
	s.watching(cmd, 30*time.Second, open)
	return cmd
}

func watchKubernetesCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "kubernetes",
		Short:   "Follow the pods that ask for GPUs, and the nodes",
		Example: "  gpuledger watch kubernetes --kubeconfig ~/.kube/config",
	}
	kubeconfig := cmd.Flags().String("kubeconfig", "",
		"the `file` that names the cluster (default: as kubectl, or the cluster that this runs in)")
	open := func(ctx context.Context, _ string, timeout time.Duration) (scheduler.Source, error) {
		return kubernetes.NewSource(ctx, *kubeconfig, timeout)
	}
	s.watching(cmd, 10*time.Second, open)
	return cmd
}

type newSource func(ctx context.Context, dir string, timeout time.Duration) (scheduler.Source, error)

// watching makes cmd the watcher of the scheduler that it is named after.
func (s *shared) watching(cmd *cobra.Command, every time.Duration, open newSource) {
	config := scheduler.Config{Scheduler: cmd.Use}
	flags := cmd.Flags()
	flags.BoolVar(&config.Once, "once", false, "poll once, and return when the broker has the records")
	flags.DurationVar(&config.Interval, "poll-every", every, "the least time between polls; a slow scheduler gets more")
	timeout := flags.Duration("poll-timeout", time.Minute, "how long the scheduler may take over one answer")
	settings.BytesVar(flags, &config.SpoolBytes, "spool-size", collector.Config{}.Defaults().SpoolBytes,
		"the most that waits on disk for the broker")
	var endpoint monitor.Endpoint
	endpoint.AddFlags(flags)

	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config.Cluster = s.Cluster
		config.SpoolDir = s.SpoolDir()
		config.Version = command.Version()
		debug.SetGCPercent(50) // the whole queue stays in memory, and each poll makes a second copy
		source, err := open(cmd.Context(), config.Dir(), *timeout)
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
			return scheduler.Run(ctx, conn, config, source)
		})
	}
}
