package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/command"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

func captureCommand(*shared) *cobra.Command {
	var config collector.Config
	cmd := &cobra.Command{
		Use:   "capture [FILE]",
		Short: "Pack this node's GPU files into an archive that --root reads",
		Long: "Packs the files that describe this node's GPUs into FILE, or HOST.tar.gz, to send with a bug report.\n" +
			"It holds the host's name, the GPUs' serial numbers and gres.conf, " +
			"and nothing of any process, job or user.",
		Example: "  gpuledger capture\n  gpuledger explain --root gpu042.tar.gz ROCR_VISIBLE_DEVICES=1,0",
		Args:    cobra.MaximumNArgs(1),
	}
	command.NodeFlags(cmd.Flags(), &config)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		remove, err := command.OpenRoot(&config.Root)
		if err != nil {
			return err
		}
		defer remove()
		packed, err := collector.Capture(config)
		if err != nil {
			return err
		}

		file := filepath.Base(config.Defaults().Host) + ".tar.gz"
		if len(args) > 0 {
			file = args[0]
		}
		if err := writeNew(file, packed); err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s, of %d KB. It gives the same agents as the node.\n",
			terminal.Printable(file), (len(packed)+999)/1000)
		return err
	}
	return cmd
}

func writeNew(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return fmt.Errorf("%w: name a new file", err)
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
