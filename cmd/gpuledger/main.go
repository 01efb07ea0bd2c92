// Gpuledger records which AMD GPUs a fleet has, and which of them each job was given, could see and used.
package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/command"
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
	hubCommand,

	// Reading them.
	jobsCommand,
	reportCommand,
	explainCommand,
	askCommand,
	planCommand,
	sqlCommand,
	traceCommand,
	serveCommand,
	statusCommand,

	// Finding what is wrong with a node or a server.
	checkCommand,
	captureCommand,

	// Trying it all on one machine.
	upCommand,
	demoCommand,
	simulateCommand,
	psqlEnvCommand,

	manCommand,
	versionCommand,
}

func main() { command.Main(newRoot()) }

func collectCommand(s *shared) *cobra.Command { return command.Collect(&s.Common, s.connectNATS) }

func newRoot() *cobra.Command {
	var s shared
	root := &cobra.Command{
		Use:   "gpuledger",
		Short: "Which AMD GPUs each job was given, could see and used",
		Long: "gpuledger records which AMD GPUs a fleet has, " +
			"and which of them each job was given, could see and used.\n\n" +
			"Every flag is also a variable (--nats-url is GPULEDGER_NATS_URL) and a key of the --config file.",
		Example: "  gpuledger demo\n  gpuledger up &\n  gpuledger sql 'SELECT host, model, partitions FROM gpus'",
	}
	command.MakeRoot(root, &s.Common)
	root.PersistentFlags().StringVar(&s.databaseURL, "database-url", "",
		"Postgres's `URL` (default: the stack in the data directory)")

	for _, newCommand := range commands {
		root.AddCommand(newCommand(&s))
	}
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		addBuiltInExamples(cmd)
	}
	return root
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
