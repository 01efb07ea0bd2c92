package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/read/ask"
	"github.com/gpuledger/gpuledger/internal/read/tabular"
	"github.com/gpuledger/gpuledger/internal/read/viewer"
)

func askCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ask [NAME [PARAMETER=VALUE]...]",
		Short: "List the shipped questions about capacity and waste, or answer one",
		Long:  "Lists the shipped questions, or answers one. Every parameter has a default, and dates are in UTC.",
		Example: "  gpuledger ask\n  gpuledger ask usage --help\n  gpuledger ask usage per=account since=7d\n" +
			"  gpuledger ask inventory at=2025-01-31 --format csv",
	}
	format := cmd.Flags().String("format", "table", "one of "+tabular.Formats())
	showSQL := cmd.Flags().Bool("sql", false, "print the question's query, to paste into psql")
	var question ask.Question
	s.reading(cmd, func(ctx context.Context, db *pgx.Conn, args []string) error {
		if cluster := cmd.Flag("cluster"); cluster.Changed {
			args = append(args, "cluster="+cluster.Value.String())
		}
		if *format == "table" {
			question.Notes = cmd.ErrOrStderr()
		}
		if user, _ := viewer.Name(ctx, db); user != "" { // the question reports a failure
			fmt.Fprintln(cmd.ErrOrStderr(), "Of all jobs, this counts only those that you may see.")
		}
		return question.Run(ctx, cmd.OutOrStdout(), db, *format, args[1:])
	})

	answer := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) == 0 {
			return ask.List(cmd.OutOrStdout())
		}
		question, err = ask.Find(args[0])
		switch {
		case err != nil:
			return err
		case *showSQL && len(args) > 1:
			return errors.New("--sql takes no parameters: change their defaults in the query's first step")
		case *showSQL:
			_, err = fmt.Fprint(cmd.OutOrStdout(), question.SQL)
			return err
		}
		return answer(cmd, args)
	}

	help := cmd.HelpFunc()
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		question, err := ask.Find(cmd.Flags().Arg(0))
		if err != nil || question.Describe(cmd.OutOrStdout()) != nil {
			help(cmd, args)
		}
	})
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w\nA question's own parameters take no dashes: gpuledger ask usage since=7d", err)
	})
	return cmd
}
