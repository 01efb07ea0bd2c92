// Package command holds what the programs gpuledger and gpuledger-collect share.
package command

import (
	"context"
	_ "embed"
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

// secret matches a URL's login or a key's seed, which an error quotes when it was typed in the wrong place.
var secret = regexp.MustCompile(`(://)\S*(@)|\bSU[A-Z2-7]{56}\b`)

// stopLimit ends a process that a signal has not. Nothing is lost by it, as nothing is by SIGKILL.
const stopLimit = 15 * time.Second

// An ExitStatus ends a program that has said all that it has to say.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// Main runs a program, and exits with 1 if it fails.
func Main(root *cobra.Command) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // a second signal ends the program at once
		time.Sleep(stopLimit)
		fmt.Fprintln(os.Stderr, "gpuledger: gave up on a clean stop after", stopLimit)
		os.Exit(1)
	})
	err := root.ExecuteContext(ctx)
	if status, isStatus := errors.AsType[ExitStatus](err); isStatus {
		os.Exit(int(status))
	}
	if err != nil {
		redacted := secret.ReplaceAllString(err.Error(), "${1}xxxxx$2")
		for line := range strings.Lines(redacted) {
			fmt.Fprintln(os.Stderr, "gpuledger:", terminal.Printable(strings.TrimSpace(line)))
		}
		os.Exit(1)
	}
}

// Both programs read one file of settings, so each must know the names of all.
//
//go:embed settings.txt
var allSettings string

// MakeRoot gives a program's first command its log, its settings and the flags of common.
func MakeRoot(root *cobra.Command, common *Common) {
	var logFormat string
	var logLevel slog.Level
	root.SilenceUsage = true
	root.SilenceErrors = true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		_, names, _ := strings.Cut(allSettings, "\n")
		if err := settings.Apply(cmd, strings.Fields(names)...); err != nil {
			return err
		}
		return setUpLog(logFormat, logLevel)
	}

	common.addFlags(root.PersistentFlags())
	root.PersistentFlags().StringVar(&logFormat, "log-format", "text", "text or json")
	root.PersistentFlags().TextVar(&logLevel, "log-level", slog.LevelInfo,
		"the least `level` that is logged: debug, info, warn or error")
	root.SetFlagErrorFunc(settings.ExplainFlag)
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
