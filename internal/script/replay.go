package script

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/agentstore/agentstore/internal/wire"
)

// maxLineBytes is sufficient for the largest batch with every byte escaped.
const maxLineBytes = 256 << 20

// A SyntaxError reports a line that cannot be parsed as a call.
type SyntaxError struct {
	Line int
	Err  error
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *SyntaxError) Unwrap() error { return e.Err }

// Replay runs a script, and writes each result before it reads the next line. A call's error
// is written as a result; a line that cannot be parsed stops the script with a [SyntaxError].
func (s *Session) Replay(ctx context.Context, script io.Reader, results io.Writer) error {
	lines := wire.NewLineReader(script, maxLineBytes)
	for ctx.Err() == nil {
		text, err := lines.ReadLine()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, wire.ErrUnreadable):
			return &SyntaxError{lines.GetLineNumber(), err}
		case err != nil:
			return err
		}
		step, err := ParseStep(text)
		if err != nil {
			return &SyntaxError{lines.GetLineNumber(), err}
		}
		if _, err := fmt.Fprintln(results, s.Do(ctx, step)); err != nil {
			return err
		}
	}
	return ctx.Err()
}
