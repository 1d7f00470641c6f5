package main

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/spec"
)

var runStatuses = []string{
	string(spec.RunRunning), string(spec.RunCompleted), string(spec.RunFailed), string(spec.RunCancelled),
}

func newRunsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "runs STORE",
		Short: "List runs, newest first",
		Example: `  agentstore runs sqlite:app.db --status running
  agentstore runs sqlite:app.db --actor ana --json`,
		Args: requireArgumentCount(1, 1),
	}
	actor := addParsedFlag(cmd, "actor", "list only the runs of the actor with this `id`", parseID)
	thread := addParsedFlag(cmd, "thread", "list only the runs of the thread with this `id`", parseID)
	status := addParsedFlag(cmd, "status", "list only the runs with this `status`: "+strings.Join(runStatuses, ", "), parseRunStatus)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("status", cobra.FixedCompletions(runStatuses, cobra.ShellCompDirectiveNoFileComp)))
	limit, out := addLimitFlag(cmd), newPrinter(cmd)
	cmd.RunE = newExistingStoreHandler(func(ctx context.Context, store spec.Store, _ []string) error {
		filter := spec.RunFilter{ActorRef: *actor, ThreadID: *thread, Status: *status}
		if filter != (spec.RunFilter{}) {
			return runTable.printItems(out, listRuns(ctx, store, filter), *limit)
		}
		// PageRuns requires a filter, so merge the lists for all statuses.
		allRuns := iterateSlice[spec.Run](nil)
		for _, status := range runStatuses {
			allRuns = mergeRuns(allRuns, listRuns(ctx, store, spec.RunFilter{Status: spec.RunStatus(status)}))
		}
		return runTable.printItems(out, allRuns, *limit)
	})
	return cmd
}

func parseRunStatus(status string) (spec.RunStatus, error) {
	if status = strings.ToLower(status); !slices.Contains(runStatuses, status) {
		return "", errors.New("expected one of: " + strings.Join(runStatuses, ", "))
	}
	return spec.RunStatus(status), nil
}

var runTable = table[spec.Run]{
	itemsName: "runs",
	header:    "RUN\tTHREAD\tACTOR\tSTATUS\tSTARTED\tFINISHED\tSTEPS\tUSD\tERROR",
	getCells: func(r spec.Run) []any {
		return []any{r.RunID, r.ThreadID, r.ActorRef, r.Status, r.StartedAt, r.FinishedAt, r.StepCount, r.Cost, truncateText(r.Error)}
	},
}

func listRuns(ctx context.Context, store spec.Runs, filter spec.RunFilter) iter.Seq2[spec.Run, error] {
	return spec.All(func(page spec.PageRequest) (spec.Page[spec.Run], error) { return store.PageRuns(ctx, filter, page) })
}

// mergeRuns merges two lists that are sorted newest first. An error is yielded before any further
// run.
func mergeRuns(leftRuns, rightRuns iter.Seq2[spec.Run, error]) iter.Seq2[spec.Run, error] {
	isLater := func(a, b spec.Run) bool {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.RunID, b.RunID)) > 0
	}
	return func(yield func(spec.Run, error) bool) {
		nextRightRun, stop := iter.Pull2(rightRuns)
		defer stop()
		rightRun, rightErr, hasRightRun := nextRightRun()
		for leftRun, err := range leftRuns {
			for ; hasRightRun && err == nil && (rightErr != nil || isLater(rightRun, leftRun)); rightRun, rightErr, hasRightRun = nextRightRun() {
				if !yield(rightRun, rightErr) {
					return
				}
			}
			if !yield(leftRun, err) {
				return
			}
		}
		for hasRightRun && yield(rightRun, rightErr) {
			rightRun, rightErr, hasRightRun = nextRightRun()
		}
	}
}
