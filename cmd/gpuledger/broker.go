package main

import (
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/bus/broker"
)

func brokerCommand(*shared) *cobra.Command {
	return &cobra.Command{
		Use:   "broker FILE",
		Short: "Run the built-in NATS server, for a site that has none",
		Long: "Runs the built-in NATS server with a configuration FILE in nats-server's own format. " +
			"SIGHUP reads it again.",
		Example: "  SERVER_KEY=/etc/gpuledger/server.key gpuledger broker /etc/gpuledger/nats.conf",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			hangUps := make(chan os.Signal, 1)
			signal.Notify(hangUps, syscall.SIGHUP)
			running, err := broker.Start(func() (*server.Server, error) { return startNATS(args[0]) })
			if err != nil {
				return err
			}
			defer running.Stop()

			for {
				select {
				case <-hangUps:
					if err := running.Reload(); err != nil {
						slog.Error("the broker keeps its earlier configuration", "error", err)
					}
				case <-cmd.Context().Done():
					return nil
				}
			}
		},
	}
}

func startNATS(configFile string) (*server.Server, error) {
	options, err := server.ProcessConfigFile(configFile)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", configFile, err)
	}
	options.NoSigs = true
	nats, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}

	nats.ConfigureLogger()
	nats.Start()
	return nats, nil
}
