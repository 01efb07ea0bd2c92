package main

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/bus/broker"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
)

func brokerCommand(*shared) *cobra.Command {
	var watched string
	cmd := &cobra.Command{
		Use:   "broker FILE",
		Short: "Run the built-in NATS server, for a site that has none",
		Long: "Runs the built-in NATS server with a configuration FILE in nats-server's own format. " +
			"SIGHUP reads it again.",
		Example: "  SERVER_KEY=/etc/gpuledger/server.key gpuledger broker /etc/gpuledger/nats.conf",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			hangUps := make(chan os.Signal, 1)
			signal.Notify(hangUps, syscall.SIGHUP)
			if watched != "" {
				before, _ := os.ReadFile(watched) // one that is missing may yet come
				go hangUpOnChange(cmd.Context(), watched, before, hangUps)
			}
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
	cmd.Flags().StringVar(&watched, "reload-on", "", "also read the configuration again when this `file` changes")
	return cmd
}

// hangUpOnChange compares content, since Kubernetes changes a mounted Secret by swapping links.
func hangUpOnChange(ctx context.Context, file string, before []byte, hangUps chan<- os.Signal) {
	for outage.Sleep(ctx, 2*time.Second) {
		if now, err := os.ReadFile(file); err == nil && !bytes.Equal(now, before) {
			before = now
			hangUps <- syscall.SIGHUP
		}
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
