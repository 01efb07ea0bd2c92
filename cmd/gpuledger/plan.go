package main

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/read/plan"
	"github.com/gpuledger/gpuledger/internal/read/viewer"
)

func planCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Replay past submissions on a changed fleet, and see what that does to the waits",
		Long: "Replays a period's recorded submissions on a changed fleet, and sets the result beside a replay of " +
			"the fleet\nas it was and beside what really happened. The changes combine.",
		Example: "  gpuledger plan --since 90d --add MI300X=16\n" +
			"  gpuledger plan --growth 40% --target-wait p95=2h\n" +
			"  gpuledger plan --retire MI210 --move-to MI300X\n" +
			"  gpuledger plan --partition MI300X=CPX:4\n" +
			"  gpuledger plan --reclaim-idle",
		Args: cobra.NoArgs,
	}
	var r plan.Request
	flags := cmd.Flags()
	flags.StringVar(&r.Since, "since", "", "the first `day`, or an age such as 30d (default: 90 days before the last)")
	flags.StringVar(&r.Until, "until", "", "the last `day` (default: today)")
	flags.StringSliceVar(&r.Add, "add", nil, "add hosts like those that the fleet has: `MODEL=HOSTS`")
	flags.StringSliceVar(&r.Retire, "retire", nil, "retire all hosts of a model, or so many: `MODEL[=HOSTS]`")
	flags.StringVar(&r.MoveTo, "move-to", "", "the `model` to which the jobs of retired hosts move, if they can")
	flags.StringVar(&r.Speed, "speed", "",
		"how many times as fast a job runs once it has moved: a `factor` (default: 1)")
	flags.BoolVar(&r.MoveUnknown, "move-unknown", false, "also move the jobs whose code or memory is unknown")
	flags.StringSliceVar(&r.Partition, "partition", nil,
		"divide the cards of all hosts of a model, or of so many: `MODEL=MODE[:HOSTS]`")
	flags.StringVar(&r.Growth, "growth", "", "grow demand by a `percentage`")
	flags.BoolVar(&r.ReclaimIdle, "reclaim-idle", false, "take back the GPUs that jobs were granted and never touched")
	flags.StringVar(&r.TargetWait, "target-wait", "",
		"find the fewest further hosts that meet a `target` such as p95=2h")
	flags.BoolVar(&r.Curve, "curve", false, "also give the waits for other numbers of hosts")
	format := flags.String("format", "table", "one of table, json, csv")

	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return allowAnHour(cmd) }
	s.reading(cmd, func(ctx context.Context, db *pgx.Conn, _ []string) error {
		write, err := plan.FindFormat(*format)
		if err != nil {
			return err
		}
		r.Cluster = s.chosenCluster(cmd)

		if _, err := db.Exec(ctx, viewer.UTCSQL); err != nil {
			return err
		}
		study, err := plan.Read(ctx, db, r)
		if err != nil {
			return err
		}
		viewer.End(ctx, db)

		p, err := study.Replay(ctx)
		if err != nil {
			return err
		}
		return write(p, cmd.OutOrStdout(), cmd.ErrOrStderr())
	})
	return cmd
}
