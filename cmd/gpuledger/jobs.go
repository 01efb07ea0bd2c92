package main

import (
	"context"
	"fmt"
	"os/user"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/read/joblist"
	"github.com/gpuledger/gpuledger/internal/read/tabular"
	"github.com/gpuledger/gpuledger/internal/read/viewer"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

const mostListedJobs = 10_000

func jobsCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs [SEARCH]",
		Short: "List jobs with their verdicts: your own, unless told otherwise",
		Long: "Lists jobs with their verdicts, newest first. " +
			"They are your own, unless --user, --account or --all is set.\n" +
			"SEARCH is a part of an id, name, user or account, a host, a finding's code, or the start of a job_key.",
		Example: "  gpuledger jobs\n  gpuledger jobs --user user1 --verdict error --since 7d\n" +
			"  gpuledger jobs --all --state failed --format csv",
	}
	var f joblist.Filter
	var window joblist.Window
	flags := cmd.Flags()
	everyone := flags.Bool("all", false, "list all jobs that you may see")
	flags.StringVar(&f.User, "user", "", "only the jobs of this `user`")
	flags.StringVar(&f.Account, "account", "", "only those of this `account` or namespace")
	flags.StringVar(&f.Host, "host", "", "only those that ran on this `host`")
	flags.StringVar(&f.Finding, "finding", "", "only those with the finding of this `code`")
	flags.StringVar(&f.Verdict, "verdict", "", "one of "+strings.Join(joblist.Verdicts, ", "))
	flags.StringVar(&f.State, "state", "", strings.Join(joblist.States, ", ")+", or a scheduler's state such as FAILED")
	flags.StringVar(&f.Since, "since", "", "only those that ran or waited since this `time`, or age such as 7d")
	flags.StringVar(&f.Until, "until", "", "only those that were submitted by this `time`, or on this day")
	flags.IntVar(&window.Size, "limit", 50, "the most jobs to list")
	flags.StringVar(&window.After, "after", "", "go on from the `place` that the last list ended with")
	format := flags.String("format", "table", "one of "+tabular.Formats())

	s.reading(cmd, func(ctx context.Context, db *pgx.Conn, args []string) (err error) {
		if window.Size < 1 || window.Size > mostListedJobs {
			return fmt.Errorf("--limit is %d: give 1 to %d, and go on with --after", window.Size, mostListedJobs)
		}
		f.Search, f.Cluster = strings.Join(args, " "), s.chosenCluster(cmd)
		var whose string
		if !*everyone && f.User == "" && f.Account == "" {
			if f.User, err = ownName(ctx, db); err != nil {
				return err
			}
			whose = fmt.Sprintf(" of the user %s; --all lists everyone's that you may see", terminal.Printable(f.User))
		}

		if _, err := db.Exec(ctx, viewer.UTCSQL); err != nil {
			return err
		}
		page, err := joblist.Find(ctx, db, f, window)
		if err != nil {
			return err
		}
		if err := page.Write(ctx, cmd.OutOrStdout(), db, *format); err != nil {
			return err
		}

		fmt.Fprintf(cmd.ErrOrStderr(), "Found %s%s.\n", page.Tally(), whose)
		if page.Older != "" {
			fmt.Fprintln(cmd.ErrOrStderr(), "For older ones, add --after", page.Older)
		}
		return nil
	})
	return cmd
}

// ownName is that of a user's login to Postgres. A reader's login is shared, so there it is the system's.
func ownName(ctx context.Context, db *pgx.Conn) (string, error) {
	if name, err := viewer.Name(ctx, db); name != "" || err != nil {
		return name, err
	}
	me, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("find out who you are: %w; set --user or --all", err)
	}
	return me.Username, nil
}
