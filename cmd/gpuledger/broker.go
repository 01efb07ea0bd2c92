package main

import (
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/spf13/cobra"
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
			options, err := server.ProcessConfigFile(args[0])
			if err != nil {
				return fmt.Errorf("read %s: %w", args[0], err)
			}
			options.NoSigs = true
			broker, err := server.NewServer(options)
			if err != nil {
				return fmt.Errorf("start NATS: %w", err)
			}

			hangUps := make(chan os.Signal, 1)
			signal.Notify(hangUps, syscall.SIGHUP)
			broker.ConfigureLogger()
			broker.Start()

			for {
				select {
				case <-hangUps:
					if err := broker.Reload(); err != nil {
						slog.Error("the broker keeps its earlier configuration", "error", err)
					}
				case <-cmd.Context().Done():
					broker.Shutdown()
					broker.WaitForShutdown()
					return nil
				}
			}
		},
	}
}
