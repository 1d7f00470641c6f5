package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/dump"
	"github.com/agentstore/agentstore/spec"
)

func newCopyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "copy FROM TO",
		Short: "Copy a store to an empty one, on any backend",
		Long: `Copy one snapshot of a store to a new or empty one, then read the copy back and
verify that it equals the snapshot. The source's data is not changed.`,
		Example: `  agentstore copy sqlite:app.db badger:data`,
		Args:    requireArgumentCount(2, 2),
	}
	out := newPrinter(cmd)
	cmd.RunE = newExistingStoreHandler(func(ctx context.Context, source spec.Store, args []string) error {
		return runTransfer(out, args[0], "Copied and verified", func(target dump.Target) (int64, error) { return dump.Copy(ctx, source, target) })
	})
	return cmd
}

const importMemoryLimit = 150 << 20

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import STORE [FILE]",
		Short: "Import a dump into an empty store",
		Long: `Import a dump from a file or standard input into a new or empty store, atomically.
A truncated or modified dump is rejected, with the line number of the error.`,
		Example: `  agentstore import sqlite:restored.db backup.jsonl
  gunzip < ana.jsonl.gz | agentstore import badger:ana`,
		Args: requireArgumentCount(1, 2),
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return runWithInput(cmd, args[1:], func(input io.Reader) error {
			return runTransfer(out, args[0], "Imported", func(target dump.Target) (int64, error) {
				count, err := dump.Import(cmd.Context(), target, input)
				if _, isLineError := errors.AsType[*dump.LineError](err); isLineError {
					err = fmt.Errorf("nothing was imported: %w", err)
				}
				return count, err
			})
		})
	}
	return cmd
}

// runTransfer calls transfer with the store at url, and prints its record count after verb. Unless
// GOMEMLIMIT is set, it limits Go's memory to importMemoryLimit, because garbage from Badger's
// compactions would triple it.
func runTransfer(out *printer, url, verb string, transfer func(dump.Target) (int64, error)) error {
	if os.Getenv("GOMEMLIMIT") == "" && !isMemoryURL(url) {
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(importMemoryLimit))
	}
	return runWithStore(out.cmd, url, func(store spec.Store) error {
		count, err := transfer(progressTarget{store, out.cmd})
		if err != nil {
			return err
		}
		return out.printResult(struct {
			Records int64 `json:"records"`
		}{count}, verb+" "+formatCount(count, "record")+".")
	})
}

// A progressTarget displays the progress of an import and of its verification.
type progressTarget struct {
	dump.Target
	cmd *cobra.Command
}

func (t progressTarget) Import(ctx context.Context, records iter.Seq2[spec.Record, error]) error {
	return t.Target.Import(ctx, trackProgress(t.cmd, "importing", records))
}

func (t progressTarget) Export(ctx context.Context) iter.Seq2[spec.Record, error] {
	return trackProgress(t.cmd, "verifying", t.Target.Export(ctx))
}
