package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/spec"
)

func newVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify STORE",
		Short: "Check a store's counters, indexes and references",
		Long: `Read one complete snapshot of a store, and list the counters, indexes and references
that are inconsistent with its rows. Exit status 1 means that there are problems.`,
		Example: `  agentstore verify sqlite:app.db`,
		Args:    requireArgumentCount(1, 1),
	}
	out := newPrinter(cmd)
	cmd.RunE = newExistingStoreHandler(func(ctx context.Context, store spec.Store, _ []string) error {
		problems, err := store.Verify(ctx)
		if err != nil {
			return err
		}
		if out.useJSON || len(problems) == 0 {
			err = out.printResult(verifyResult{problems}, "No problems.")
		} else {
			err = problemTable.printItems(out, iterateSlice(problems), 0)
		}
		switch {
		case err != nil || len(problems) == 0:
			return err
		case len(problems) == spec.MaxProblems:
			return fmt.Errorf("stopped after %d problems", spec.MaxProblems)
		}
		return fmt.Errorf("found %s", formatCount(len(problems), "problem"))
	})
	return cmd
}

type verifyResult struct {
	Problems []spec.Problem `json:"problems"`
}

var problemTable = table[spec.Problem]{
	itemsName: "problems",
	header:    "WHERE\tPROBLEM",
	getCells:  func(p spec.Problem) []any { return []any{p.Where, p.Detail} },
}
