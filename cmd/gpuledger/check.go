package main

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/check"
	"github.com/gpuledger/gpuledger/internal/command"
	"github.com/gpuledger/gpuledger/internal/daemon/settings"
	"github.com/gpuledger/gpuledger/internal/demo/local"
)

// These are the state directories of the packaged units.
const (
	packagedSpool = "/var/lib/gpuledger-collect/spool"
	packagedStore = "/var/lib/gpuledger-broker"
)

func checkCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [node|server]",
		Short: "Test this node's or server's set-up, and say what to mend",
		Long: "Tests this machine's set-up, and exits with 1 if a line fails. It changes nothing. Run it as root.\n" +
			"Unless told which, it checks a node if there is a GPU driver or a node's key, " +
			"and a server if a database is set up.\n" +
			"On a node it runs rocminfo, amd-smi and slurmd -G, where they are installed, and compares their answers.",
		Example:   "  gpuledger check\n  gpuledger check server --format json",
		Args:      cobra.OnlyValidArgs,
		ValidArgs: []string{"node", "server"},
	}
	var config collector.Config
	command.NodeFlags(cmd.Flags(), &config)
	command.KubeletFlag(cmd.Flags(), &config)
	socket := cmd.Flags().String("probe-socket", "", "the collector's `socket` for probes (default: as for run)")
	format := cmd.Flags().String("format", "text", "text or json")

	cmd.RunE = func(cmd *cobra.Command, parts []string) error {
		var report check.Report
		write := report.WriteText
		if strings.EqualFold(*format, "json") {
			write = report.WriteJSON
		} else if !strings.EqualFold(*format, "text") {
			return errors.New("--format must be text or json")
		}
		remove, err := command.OpenRoot(&config.Root)
		if err != nil {
			return err
		}
		defer remove()

		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Minute)
		defer cancel()
		if len(parts) == 0 {
			parts = s.partsHere(config.Root)
		}
		if slices.Contains(parts, "node") {
			report.Node(ctx, s.nodeToCheck(config, *socket))
		}
		if slices.Contains(parts, "server") {
			report.Server(ctx, s.serverToCheck())
		}

		if err := write(cmd.OutOrStdout()); err != nil || !report.HasFailed() {
			return err
		}
		return command.ExitStatus(1)
	}
	return cmd
}

// partsHere takes a machine with nothing set up for a node.
func (s *shared) partsHere(root string) (parts []string) {
	_, noDatabase := s.urlFor(local.Reader)
	isServer := noDatabase == nil || s.databaseURL != "" || exists(s.deployedFile("ingester.nk"))
	if !isServer || hasDriver(root) || exists(s.deployedFile("node.nk")) {
		parts = append(parts, "node")
	}
	if isServer {
		parts = append(parts, "server")
	}
	return parts
}

// nodeToCheck adds what the collector's unit adds to the settings. It works on a copy, as a server's key is another.
func (s shared) nodeToCheck(config collector.Config, socket string) check.Node {
	s.useDeployedKey("node.nk")
	unit, _ := readVariables(s.deployedFile("collect.env")) // it is optional
	s.Cluster = cmp.Or(unit[settings.Variable("cluster")], s.Cluster)
	config.Host = cmp.Or(config.Host, unit[settings.Variable("host")])
	config.GresConf = cmp.Or(config.GresConf, unit[settings.Variable("gres-conf")])

	return check.Node{
		Config:       s.CollectorConfig(config),
		SpoolDirs:    []string{s.SpoolDir(), packagedSpool},
		ProbeSocket:  cmp.Or(socket, s.runningProbeSocket()),
		ProbeLibrary: installedProbe(),
		Connect:      s.connectNATS,
	}
}

func (s shared) serverToCheck() check.Server {
	s.useDeployedKey("status.nk")
	store := packagedStore
	if s.NATS.URL == "" {
		store = filepath.Join(s.DataDir(), "nats")
	}
	return check.Server{
		Connect: s.connectNATS,
		Database: func(ctx context.Context) (*pgx.Conn, error) {
			return s.connectDatabase(ctx, local.Reader, anyPooler)
		},
		Store: store,
	}
}
