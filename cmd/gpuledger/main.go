// Gpuledger records which AMD GPUs a fleet has, and which of them each job was given, could see and used.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/daemon/settings"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

// commands lists the constructor of each command, in the order in which records flow. The help sorts them by name.
var commands = []func(*shared) *cobra.Command{
	// Making records.
	collectCommand,
	runCommand,
	buildProbeCommand,
	watchCommand,
	importCommand,

	// Carrying and storing them.
	brokerCommand,
	credentialsCommand,
	migrateCommand,
	ingestCommand,
	quarantineCommand,
	linkCommand,

	// Reading them.
	reportCommand,
	explainCommand,
	askCommand,
	sqlCommand,
	traceCommand,
	serveCommand,
	statusCommand,

	// Trying it all on one machine.
	upCommand,
	demoCommand,
	simulateCommand,
	psqlEnvCommand,

	versionCommand,
}

// secret matches a URL's login or a key's seed, which an error quotes when it was typed in the wrong place.
var secret = regexp.MustCompile(`(://)\S*(@)|\bSU[A-Z2-7]{56}\b`)

// stopLimit ends a process that a signal has not. Nothing is lost by it, as nothing is by SIGKILL.
const stopLimit = 15 * time.Second

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // a second signal ends the program at once
		time.Sleep(stopLimit)
		fmt.Fprintln(os.Stderr, "gpuledger: gave up on a clean stop after", stopLimit)
		os.Exit(1)
	})
	if err := newRoot().ExecuteContext(ctx); err != nil {
		redacted := secret.ReplaceAllString(err.Error(), "${1}xxxxx$2")
		for line := range strings.Lines(redacted) {
			fmt.Fprintln(os.Stderr, "gpuledger:", terminal.Printable(strings.TrimSpace(line)))
		}
		os.Exit(1)
	}
}

func newRoot() *cobra.Command {
	var s shared
	var logFormat string
	var logLevel slog.Level
	root := &cobra.Command{
		Use:   "gpuledger",
		Short: "Which AMD GPUs each job was given, could see and used",
		Long: "gpuledger records which AMD GPUs a fleet has, " +
			"and which of them each job was given, could see and used.\n\n" +
			"Every flag is also a variable (--nats-url is GPULEDGER_NATS_URL) and a key of the --config file.",
		Example:       "  gpuledger demo\n  gpuledger up &\n  gpuledger sql 'SELECT host, model, partitions FROM gpus'",
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := settings.Apply(cmd); err != nil {
				return err
			}
			return setUpLog(logFormat, logLevel)
		},
	}
	s.addFlags(root.PersistentFlags())
	root.PersistentFlags().StringVar(&logFormat, "log-format", "text", "text or json")
	root.PersistentFlags().TextVar(&logLevel, "log-level", slog.LevelInfo,
		"the least `level` that is logged: debug, info, warn or error")
	root.SetFlagErrorFunc(settings.ExplainFlag)

	for _, command := range commands {
		root.AddCommand(command(&s))
	}
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		addBuiltInExamples(cmd)
	}
	return root
}

func setUpLog(format string, level slog.Level) error {
	options := &slog.HandlerOptions{Level: level}
	switch strings.ToLower(format) {
	case "text":
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, options)))
	case "json":
		slog.SetDefault(slog.New(slog.NewJSONHandler(terminal.JSON(os.Stderr), options)))
	default:
		return errors.New("--log-format must be text or json")
	}
	return nil
}

func addBuiltInExamples(cmd *cobra.Command) {
	switch cmd.Name() {
	case "help":
		cmd.Example = "  gpuledger help collect"
	case "completion":
		cmd.Example = "  source <(gpuledger completion bash)"
		for _, shell := range cmd.Commands() {
			shell.Example = fmt.Sprintf("  gpuledger completion %s > gpuledger.%[1]s", shell.Name())
		}
	}
}
