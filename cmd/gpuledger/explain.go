package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/read/report"
)

func explainCommand(s *shared) *cobra.Command {
	var format string
	var plan report.Plan
	cmd := &cobra.Command{
		Use:   "explain [NAME=VALUE]...",
		Short: "Say which GPUs a job would see on a host, and why",
		Long: "Say which GPUs HSA, HIP and OpenCL would list on a host, given a grant and variables, " +
			"and why the others are hidden.\n" +
			"Only the variables named here count, so add the ROCR_VISIBLE_DEVICES that Slurm would set.",
		Example: "  gpuledger explain --host sim-mi250x-1 --grant 4-7 " +
			"ROCR_VISIBLE_DEVICES=0,1,2,3 HIP_VISIBLE_DEVICES=5",
	}
	cmd.Flags().StringVar(&plan.Host, "host", "", "the host's `name` (default: the only one)")
	cmd.Flags().StringVar(&plan.Grant, "grant", "",
		"the granted `GPUs` as SLURM_JOB_GPUS numbers them, such as 0,2-3 (default: all)")
	cmd.Flags().BoolVar(&plan.Unconfined, "unconfined", false, "no device cgroup keeps the job to its grant")
	cmd.Flags().StringVar(&plan.Release, "rocm-release", "",
		"the ROCm `release`, such as 6.3.3 (default: the newest known)")
	cmd.Flags().StringVar(&format, "format", "text", "text, markdown or json")
	s.reading(cmd, func(ctx context.Context, db *pgx.Conn, args []string) error {
		plan.Cluster = s.chosenCluster(cmd)
		plan.Env = map[string]string{}
		for _, arg := range args {
			name, value, isVariable := strings.Cut(arg, "=")
			if !isVariable {
				return fmt.Errorf("%q is not NAME=VALUE; a host goes after --host", arg)
			}
			plan.Env[name] = value
		}

		explanation, err := report.Explain(ctx, db, plan)
		if err != nil {
			return err
		}
		return report.Write(cmd.OutOrStdout(), explanation, format, true)
	})
	return cmd
}
