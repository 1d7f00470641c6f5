package main

import (
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// escapeControlCharacters escapes invalid UTF-8, control characters other than newline and tab, and
// bidirectional controls. Valid JSON remains valid and decodes to the same value.
func escapeControlCharacters(text string) string {
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&escaped, `\x%02x`, text[0])
		case r < ' ' && r != '\n' && r != '\t',
			r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&escaped, `\u%04x`, r)
		default:
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// An escapingWriter applies [escapeControlCharacters] to text that may be split inside a UTF-8
// sequence.
type escapingWriter struct {
	out                io.Writer
	incompleteSequence string
}

func (w *escapingWriter) Write(p []byte) (int, error) {
	text := w.incompleteSequence + string(p)
	completeLength := len(text)
	for i := completeLength - 1; i >= max(len(text)-utf8.UTFMax+1, 0); i-- {
		if !utf8.FullRuneInString(text[i:]) {
			completeLength = i
		}
	}
	w.incompleteSequence = text[completeLength:]
	_, err := io.WriteString(w.out, escapeControlCharacters(text[:completeLength]))
	return len(p), err
}

// Flush writes the bytes of a pending incomplete UTF-8 sequence.
func (w *escapingWriter) Flush() error {
	_, err := io.WriteString(w.out, escapeControlCharacters(w.incompleteSequence))
	w.incompleteSequence = ""
	return err
}

// getRawOutput returns standard output, with escaping only if it is a terminal.
func getRawOutput(cmd *cobra.Command) io.Writer {
	if isTerminal(cmd.OutOrStdout()) {
		return &escapingWriter{out: cmd.OutOrStdout()}
	}
	return cmd.OutOrStdout()
}

// newProgressBar returns a bar that is displayed only if standard error is a
// terminal. Callers ignore its errors, which must not fail the command.
func newProgressBar(cmd *cobra.Command, total int, description string, options ...progressbar.Option) *progressbar.ProgressBar {
	out := io.Discard
	if isTerminal(cmd.ErrOrStderr()) {
		out = cmd.ErrOrStderr()
	}
	return progressbar.NewOptions(total, append(options, progressbar.OptionSetWriter(out),
		progressbar.OptionSetDescription(description), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish())...)
}

// trackProgress wraps records so that their count is displayed if standard error is a terminal.
func trackProgress[T any](cmd *cobra.Command, activity string, records iter.Seq2[T, error]) iter.Seq2[T, error] {
	if !isTerminal(cmd.ErrOrStderr()) {
		return records
	}
	return func(yield func(T, error) bool) {
		bar := newProgressBar(cmd, -1, activity,
			progressbar.OptionShowIts(), progressbar.OptionSetItsString("records"), progressbar.OptionThrottle(100*time.Millisecond))
		defer func() { _ = bar.Finish() }()
		records(func(record T, err error) bool {
			_ = bar.Add(1)
			return yield(record, err)
		})
	}
}
