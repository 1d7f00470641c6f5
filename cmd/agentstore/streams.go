package main

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/spec"
)

func newStreamsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "streams STORE",
		Short:   "List transcript streams, oldest first",
		Example: `  agentstore streams sqlite:app.db`,
		Args:    requireArgumentCount(1, 1),
	}
	limit, out := addLimitFlag(cmd), newPrinter(cmd)
	cmd.RunE = newExistingStoreHandler(func(ctx context.Context, store spec.Store, _ []string) error {
		return streamTable.printItems(out, spec.All(func(page spec.PageRequest) (spec.Page[spec.Stream], error) {
			return store.PageStreams(ctx, page)
		}), *limit)
	})
	return cmd
}

var streamTable = table[spec.Stream]{
	itemsName: "streams",
	header:    "STREAM\tACTOR\tLIFECYCLE\tCREATED\tCOMPLETED\tFIRST\tNEXT\tCHUNKS\tBYTES",
	getCells: func(s spec.Stream) []any {
		return []any{s.ID, s.ActorRef, s.Lifecycle, s.CreatedAt, s.CompletedAt, s.FirstOffset, s.NextOffset, s.ChunkCount, s.ByteLength}
	},
}

func newTailCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tail STORE STREAM",
		Short: "Print a stream's text, and optionally follow new chunks",
		Long: `Print the chunks that a stream retains. Missing offsets are reported on standard
error. Control characters are escaped; --json has the exact text.

With --follow, wait until the stream exists, and continue until it is completed
or you press Ctrl-C.`,
		Example: `  agentstore tail sqlite:app.db run-1 --follow
  agentstore tail sqlite:app.db run-1 --from 1 --json`,
		Args: requireArgumentCount(2, 2),
	}
	from := cmd.Flags().Int64("from", 0, "start at this `offset`")
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing chunks as they are recorded")
	out := newPrinter(cmd)
	cmd.RunE = newExistingStoreHandler(func(ctx context.Context, store spec.Store, args []string) error {
		_, err := store.GetStream(ctx, args[0])
		switch {
		case *follow && errors.Is(err, spec.ErrNotFound):
			printNotice(cmd, "Waiting for stream %q, which does not exist yet.", args[0])
		case err != nil:
			return err
		case !*follow:
			return printEvents(out, readRetainedEvents(ctx, store, args[0], *from))
		}
		if err := printEvents(out, store.Follow(ctx, args[0], *from)); !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	})
	return cmd
}

func printEvents(out *printer, events iter.Seq2[spec.Event, error]) error {
	text := &escapingWriter{out: out.cmd.OutOrStdout()}
	for event, err := range events {
		switch {
		case err != nil:
		case out.useJSON:
			err = out.printResult(event, "")
		case event.Skipped > 0:
			err = text.Flush()
			printNotice(out.cmd, "[%s missing from offset %d]", formatCount(event.Skipped, "chunk"), event.Offset)
		default:
			_, err = io.WriteString(text, event.Text)
		}
		if err != nil {
			return errors.Join(err, text.Flush())
		}
	}
	return text.Flush()
}

// readRetainedEvents is like [spec.Follower.Follow], but returns at the current end of the stream.
func readRetainedEvents(ctx context.Context, store spec.Transcripts, stream string, from int64) iter.Seq2[spec.Event, error] {
	return func(yield func(spec.Event, error) bool) {
		nextOffset := from
		yieldGap := func(offset int64) bool {
			return offset <= nextOffset || yield(spec.Event{Offset: nextOffset, Skipped: offset - nextOffset}, nil)
		}
		for {
			slice, err := store.ChunksSince(ctx, stream, nextOffset, new(spec.DefaultPageSize))
			if err != nil {
				yield(spec.Event{}, err)
				return
			}
			for _, chunk := range slice.Entries {
				if !yieldGap(chunk.Offset) || !yield(spec.Event{Chunk: chunk}, nil) {
					return
				}
				nextOffset = chunk.Offset + 1
			}
			if !slice.More {
				yieldGap(slice.NextOffset)
				return
			}
		}
	}
}
