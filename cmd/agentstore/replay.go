package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

func newReplayCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "replay STORE [FILE]",
		Short: "Run a script of calls, and print each result",
		Long: `Run a script from a file or standard input: one call per line, as JSON.
Each call prints one line, {"ok":RESULT} or {"error":"KIND","message":"…"}.

The script continues after a call returns an error. A line that is not a valid call
stops it with exit status 2. The store is created if it does not exist.`,
		Example: `  agentstore replay sqlite:app.db calls.jsonl
  echo '{"op":"createThread","args":{"actor":{"id":"ana"}}}' | agentstore replay memory:`,
		Args: requireArgumentCount(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			openScriptStore := func(ctx context.Context, options ...spec.Option) (spec.Store, error) {
				return openStore(ctx, cmd, args[0], options...)
			}
			return runWithInput(cmd, args[1:], func(input io.Reader) error {
				session, err := script.NewSession(cmd.Context(), openScriptStore, !isMemoryURL(args[0]))
				if err != nil {
					return err
				}
				return errors.Join(session.Replay(cmd.Context(), input, getRawOutput(cmd)), session.Close())
			})
		},
	}
}
