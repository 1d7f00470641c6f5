package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

func newEraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase STORE ACTOR",
		Short: "Remove everything that belongs to an actor",
		Long: `Permanently remove an actor's threads with their messages and tool calls, and the
actor's runs, usage, telemetry and streams. 'export --actor' exports the same data.
A stream belongs to the actor only if it was opened with that actor as its owner.`,
		Example: `  agentstore erase sqlite:app.db ana --dry-run`,
		Args:    requireArgumentCount(2, 2),
	}
	removalFlags := newRemovalOptions(cmd)
	cmd.RunE = newExistingStoreHandler(func(ctx context.Context, store spec.Store, args []string) error {
		removed, err := store.EraseActor(ctx, spec.Erasure{ActorRef: args[0], DryRun: removalFlags.dryRun})
		if err != nil {
			return err
		}
		return removalFlags.printRemoved(removed,
			formatCount(removed.Threads, "thread"), formatCount(removed.Messages, "message"), formatCount(removed.Runs, "run"),
			formatCount(removed.UsageRows, "usage row"), formatCount(removed.GenuiCalls, "telemetry row"), formatCount(removed.Streams, "stream"))
	})
	return cmd
}

func newPurgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "purge STORE (--older-than AGE | --before TIME)",
		Short: "Remove deleted threads and idle transient ones",
		Long: `Permanently remove the threads that were soft-deleted before a time, and the
transient threads that have been idle since before it. Their runs and usage remain.`,
		Example: `  agentstore purge sqlite:app.db --older-than 30d --dry-run
  agentstore purge sqlite:app.db --before 2027-01-01T00:00Z`,
		Args: requireArgumentCount(1, 1),
	}
	age := addParsedFlag(cmd, "older-than", "purge threads older than this `age`, such as 30d", parseAge)
	before := cmd.Flags().String("before", "", "purge threads older than this `time`, in ISO 8601 with a time zone")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("older-than") == cmd.Flags().Changed("before") {
			return addUsageHint(cmd, errors.New("exactly one of --older-than and --before is required"))
		}
		return nil
	}
	removalFlags := newRemovalOptions(cmd)
	cmd.RunE = newExistingStoreHandler(func(ctx context.Context, store spec.Store, _ []string) (err error) {
		purge := spec.Purge{Before: time.Now().Add(-*age), DryRun: removalFlags.dryRun}
		if cmd.Flags().Changed("before") {
			if purge.Before, err = wire.ParseTime(*before); err != nil {
				return fmt.Errorf("--before %q %w", *before, err)
			}
		}
		removed, err := store.PurgeThreads(ctx, purge)
		if err != nil {
			return err
		}
		return removalFlags.printRemoved(removed, formatCount(removed.Threads, "thread"), formatCount(removed.Messages, "message"))
	})
	return cmd
}

func newSweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep STORE",
		Short: "Remove ephemeral streams whose retention has expired",
		Long: `Permanently remove the ephemeral streams that were completed more than --retention
ago. A store does not record its application's retention, so pass the same value.`,
		Example: `  agentstore sweep sqlite:app.db --retention 7d --dry-run`,
		Args:    requireArgumentCount(1, 1),
	}
	retention := addParsedFlag(cmd, "retention", "keep a stream until this `age`, measured from its completion", parseAge)
	*retention, cmd.Flag("retention").DefValue = spec.DefaultRetention, spec.DefaultRetention.String()
	removalFlags := newRemovalOptions(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return runWithStore(cmd, args[0], func(store spec.Store) error {
			sweptStreamIDs, err := store.Sweep(cmd.Context(), spec.Sweep{DryRun: removalFlags.dryRun})
			if err != nil {
				return err
			}
			var list strings.Builder
			for _, id := range sweptStreamIDs {
				list.WriteString(formatCell(id) + "\n")
			}
			return removalFlags.printer.printResult(struct {
				Streams []string `json:"streams"`
				DryRun  bool     `json:"dryRun"`
			}{sweptStreamIDs, removalFlags.dryRun}, list.String()+removalFlags.formatSummary(formatCount(len(sweptStreamIDs), "stream")))
		}, spec.MustExist(), spec.WithRetention(*retention))
	}
	return cmd
}

// removalOptions are the flags that erase, purge and sweep share.
type removalOptions struct {
	printer *printer
	dryRun  bool
}

func newRemovalOptions(cmd *cobra.Command) *removalOptions {
	r := &removalOptions{printer: newPrinter(cmd)}
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "report what would be removed, without removing it")
	return r
}

func (r *removalOptions) formatSummary(counts ...string) string {
	if r.dryRun {
		return "Would remove " + strings.Join(counts, ", ") + "."
	}
	return "Removed " + strings.Join(counts, ", ") + "."
}

func (r *removalOptions) printRemoved(removed spec.Removed, counts ...string) error {
	return r.printer.printResult(struct {
		spec.Removed
		DryRun bool `json:"dryRun"`
	}{removed, r.dryRun}, r.formatSummary(counts...))
}
