package command

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
	"github.com/gpuledger/gpuledger/internal/daemon/footprint"
	"github.com/gpuledger/gpuledger/internal/daemon/monitor"
	"github.com/gpuledger/gpuledger/internal/daemon/settings"
)

// Collect is the command that runs a node's collector.
func Collect(common *Common, connect func(...nats.Option) (*nats.Conn, error)) *cobra.Command {
	var config collector.Config
	var endpoint monitor.Endpoint
	var socket string
	cmd := &cobra.Command{
		Use:   "collect",
		Short: "Report this node's GPUs and GPU processes",
		Example: "  gpuledger collect --nats-url tls://nats.example.org:4222 " +
			"--nats-credential /etc/gpuledger/node.nk\n" +
			"  gpuledger collect --once --root gpu042.tar.gz",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			footprint.Keep(cmd.Context())
			remove, err := OpenRoot(&config.Root)
			if err != nil {
				return err
			}
			defer remove()

			config := common.CollectorConfig(config)
			ownInbox := nats.CustomInboxPrefix(bus.Inbox(config.Cluster, config.Host))
			conn, err := connect(nats.RetryOnFailedConnect(true), ownInbox)
			if err != nil {
				return err
			}
			defer conn.Close()

			_, err = os.Stat(filepath.Join(config.Root, "proc/self"))
			isLive := err == nil // a capture has no live processes, and so no probes
			if !config.Once && (isLive || socket != "") {
				config.Probes = ListenForProbes(cmp.Or(socket, probesocket.Default))
			}
			return endpoint.Watch(cmd.Context(), conn, func(ctx context.Context, metrics prometheus.Registerer) error {
				config.Metrics = metrics
				return collector.Run(ctx, conn, config)
			})
		},
	}
	cmd.Flags().BoolVar(&config.Once, "once", false, "scan once, and return when the broker has the records")
	CollectorFlags(cmd.Flags(), &config)
	cmd.Flags().StringVar(&socket, "probe-socket", "", "the `socket` for probes (default "+probesocket.Default+")")
	endpoint.AddFlags(cmd.Flags())
	return cmd
}

// CollectorFlags declares the settings of a collector.
func CollectorFlags(flags *pflag.FlagSet, config *collector.Config) {
	defaults := collector.Config{}.Defaults()
	NodeFlags(flags, config)
	flags.DurationVar(&config.Interval, "interval", defaults.Interval,
		"between scans; samples and heartbeats come every 10 and 30 scans")
	settings.BytesVar(flags, &config.SpoolBytes, "spool-size", defaults.SpoolBytes,
		"the most that waits on disk for the broker")
	flags.StringSliceVar((*[]string)(&config.AllowEnv), "allow-env", nil,
		"`variables` to collect beside the built-in ones; * matches anything")
	flags.StringVar(&config.JobVariable, "job-variable", "",
		"the `variable` that holds another scheduler's job id, such as PBS_JOBID")
	flags.StringSliceVar(&config.Monitors, "monitors", nil,
		"`daemons` whose work on a GPU is not use: commands, and pods as NAMESPACE/NAME; * matches anything")
	KubeletFlag(flags, config)
}

// NodeFlags declares the settings by which a node's hardware is read.
func NodeFlags(flags *pflag.FlagSet, config *collector.Config) {
	flags.StringVar(&config.Root, "root", "/", "the `directory` that holds sys/, proc/ and etc/, or a capture")
	flags.StringVar(&config.Host, "host", "", "this node's `name` (default: the root's host name)")
	flags.StringVar(&config.GresConf, "gres-conf", "", "Slurm's gres.conf `file` (default: its usual places)")
}

// KubeletFlag declares where the kubelet is asked.
func KubeletFlag(flags *pflag.FlagSet, config *collector.Config) {
	flags.StringVar(&config.KubeletSocket, "kubelet-socket", collector.Config{}.Defaults().KubeletSocket,
		"the kubelet's pod-resources `socket`")
}

// CollectorConfig completes what CollectorFlags has set.
func (c *Common) CollectorConfig(config collector.Config) collector.Config {
	config.Cluster = c.Cluster
	config.SpoolDir = c.SpoolDir()
	config.Version = Version()
	return config.Defaults()
}

// ListenForProbes returns nil if it cannot listen, as all else can still be collected.
func ListenForProbes(socket string) *net.UnixListener {
	listener, err := probesocket.Listen(socket)
	if err != nil {
		slog.Warn("no kernel timings will be recorded: name another place with --probe-socket", "error", err)
	}
	return listener
}
