package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/spec"
)

func newThreadsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "threads STORE",
		Short: "List threads",
		Long: `List all threads by id, including transient ones. With --actor, list that actor's
non-transient threads, most recently updated first. Deleted threads are never listed.`,
		Example: `  agentstore threads sqlite:app.db
  agentstore threads sqlite:app.db --actor ana --limit 10 --json`,
		Args: requireArgumentCount(1, 1),
	}
	actor := addParsedFlag(cmd, "actor", "list only the threads of the actor with this `id`", parseID)
	limit, out := addLimitFlag(cmd), newPrinter(cmd)
	cmd.RunE = newExistingStoreHandler(func(ctx context.Context, store spec.Store, _ []string) error {
		if *actor != "" {
			return actorThreadTable.printItems(out, spec.All(func(page spec.PageRequest) (spec.Page[spec.Thread], error) {
				return store.PageThreads(ctx, *actor, page)
			}), *limit)
		}
		return threadTable.printItems(out, spec.All(func(page spec.PageRequest) (spec.Page[spec.OwnedThread], error) {
			return store.PageAllThreads(ctx, page)
		}), *limit)
	})
	return cmd
}

var threadTable = table[spec.OwnedThread]{
	itemsName: "threads",
	header:    "THREAD\tACTOR\tUPDATED\tTRANSIENT\tACTIVE RUN\tTITLE",
	getCells: func(t spec.OwnedThread) []any {
		return []any{t.ID, t.Actor.ID, t.UpdatedAt, t.Transient, t.ActiveRunID, truncateText(t.Title)}
	},
}

var actorThreadTable = table[spec.Thread]{
	itemsName: "threads",
	header:    "THREAD\tUPDATED\tACTIVE RUN\tTITLE\tLAST MESSAGE",
	getCells: func(t spec.Thread) []any {
		return []any{t.ID, t.UpdatedAt, t.ActiveRunID, truncateText(t.Title), truncateText(t.LastMessagePreview)}
	},
}

func newThreadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "thread STORE THREAD",
		Short: "Show a thread with its messages",
		Long: `Show a thread with its messages, oldest first. Tool inputs and outputs are
truncated; --json has the full values.`,
		Example: `  agentstore thread sqlite:app.db trip`,
		Args:    requireArgumentCount(2, 2),
	}
	out := newPrinter(cmd)
	cmd.RunE = newExistingStoreHandler(func(ctx context.Context, store spec.Store, args []string) error {
		actor, err := store.GetThreadActorRef(ctx, args[0])
		if err != nil {
			return err
		}
		thread, err := store.GetThread(ctx, args[0])
		if err != nil {
			return err
		}
		return out.printResult(struct {
			ActorRef string `json:"actorRef"`
			spec.ThreadDetail
		}{actor, thread}, formatThread(actor, thread))
	})
	return cmd
}

func formatThread(actor string, t spec.ThreadDetail) string {
	var text strings.Builder
	for _, field := range []struct {
		name  string
		value any
	}{
		{"Thread", t.ID}, {"Title", t.Title}, {"Actor", actor}, {"Created", t.CreatedAt}, {"Updated", t.UpdatedAt},
		{"Transient", t.Transient}, {"Persona", t.Persona}, {"Model", t.Model}, {"Agent", t.DefaultAgent},
		{"Active run", t.ActiveRunID}, {"Metadata", string(t.Metadata)}, {"Messages", len(t.Messages)},
	} {
		if field.value != "" {
			fmt.Fprintf(&text, "%-12s%s\n", field.name, formatCell(field.value))
		}
	}
	for _, message := range t.Messages {
		writeMessage(&text, message)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func writeMessage(text *strings.Builder, m spec.Message) {
	fmt.Fprintf(text, "\n%s  %s  %s\n", m.Role, formatCell(m.CreatedAt), formatCell(m.ID))
	// The prefix prevents content from being mistaken for a message header.
	for line := range strings.Lines(strings.ReplaceAll(m.Content, "\r\n", "\n")) {
		fmt.Fprintf(text, "  | %s\n", strings.TrimSuffix(line, "\n"))
	}
	writeDetail := func(kind, name, value string) {
		fmt.Fprintf(text, "  %s %s: %s\n", kind, formatCell(name), formatCell(truncateText(value)))
	}
	for _, file := range m.Attachments {
		writeDetail("attachment", file.Name, file.ContentType)
	}
	for _, call := range m.ToolCalls {
		writeDetail("call", call.Name, string(call.Input))
	}
	for _, approval := range m.Approvals {
		writeDetail("approval", approval.ToolCallID, string(approval.Status))
	}
	for _, result := range m.ToolResults {
		if result.Error != "" {
			writeDetail("error", result.Name, result.Error)
		} else {
			writeDetail("result", result.Name, string(result.Output))
		}
	}
	if m.Feedback != nil {
		writeDetail("feedback", string(m.Feedback.Value), m.Feedback.Comment)
	}
}
