package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/spec"
)

func newUsageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage STORE ACTOR",
		Short: "Report an actor's tokens and cost by day and model",
		Long:  `Report an actor's tokens and cost by day and model. Days are in UTC; the range is inclusive.`,
		Example: `  agentstore usage sqlite:app.db ana
  agentstore usage sqlite:app.db ana --from 2027-01-01 --to 2027-01-31 --json`,
		Args: requireArgumentCount(2, 2),
	}
	from := cmd.Flags().String("from", "0001-01-01", "the first `day`")
	to := cmd.Flags().String("to", "9999-12-31", "the last `day`")
	out := newPrinter(cmd)
	cmd.RunE = newExistingStoreHandler(func(ctx context.Context, store spec.Store, args []string) error {
		days, err := store.UsageByDay(ctx, args[0], spec.Day(*from), spec.Day(*to))
		if err != nil {
			return err
		}
		if *from > *to { // UsageByDay validated the format, but accepts a reversed range.
			return fmt.Errorf("--from %s is after --to %s", *from, *to)
		}
		if len(days) > 0 && !out.useJSON {
			total := spec.DailyUsage{Day: "total"}
			for _, day := range days {
				total.Totals = total.Plus(day.Totals)
			}
			days = append(days, total)
		}
		return usageTable.printItems(out, iterateSlice(days), 0)
	})
	return cmd
}

var usageTable = table[spec.DailyUsage]{
	itemsName: "days with usage",
	header:    "DAY\tMODEL\tTOKENS\tUSD\tOF WHICH ESTIMATED",
	getCells:  func(u spec.DailyUsage) []any { return []any{u.Day, u.ModelID, u.UsedTokens, u.Cost, u.EstimatedCost} },
}
