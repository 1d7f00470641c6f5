package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

// A printer writes a command's result as text or, with --json, as JSON. All output passes through
// [escapeControlCharacters].
type printer struct {
	cmd     *cobra.Command
	useJSON bool
}

func newPrinter(cmd *cobra.Command) *printer {
	p := &printer{cmd: cmd}
	cmd.Flags().BoolVar(&p.useJSON, "json", false, "print JSON, one object per line")
	return p
}

// printResult prints value as JSON if --json is set, and text otherwise.
func (p *printer) printResult(value any, text string) error {
	if p.useJSON {
		text = string(wire.Append(nil, value))
	}
	_, err := fmt.Fprintln(p.cmd.OutOrStdout(), escapeControlCharacters(text))
	return err
}

// printNotice prints a line to standard error.
func printNotice(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErrln(escapeControlCharacters(fmt.Sprintf(format, args...)))
}

// A table defines the text format of a list.
type table[T any] struct {
	itemsName string // a plural noun, such as "threads"
	header    string // column names, separated by tabs
	getCells  func(T) []any
}

// printItems prints at most limit items, or all items if limit is 0.
func (t table[T]) printItems(p *printer, items iter.Seq2[T, error], limit uint) error {
	const maxBufferedRows = 1000 // Column widths are computed for this many rows at a time.
	out := bufio.NewWriter(p.cmd.OutOrStdout())
	tableWriter := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	flush := func() error { return errors.Join(tableWriter.Flush(), out.Flush()) }
	var count uint
	for item, err := range items {
		if err != nil {
			return errors.Join(err, flush())
		}
		if count == limit && limit > 0 {
			defer printNotice(p.cmd, "There are more %s than --limit %d.", t.itemsName, limit)
			break
		}
		if p.useJSON {
			_, err = fmt.Fprintln(out, escapeControlCharacters(string(wire.Append(nil, item))))
		} else {
			err = t.printRow(tableWriter, item, count == 0)
		}
		if count++; err == nil && count%maxBufferedRows == 0 {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	if count == 0 && !p.useJSON {
		printNotice(p.cmd, "No %s.", t.itemsName)
	}
	return flush()
}

func (t table[T]) printRow(out io.Writer, item T, isFirst bool) error {
	var cells []string
	for _, value := range t.getCells(item) {
		cells = append(cells, formatCell(value))
	}
	line := strings.Join(cells, "\t")
	if isFirst {
		line = t.header + "\n" + line
	}
	_, err := fmt.Fprintln(out, line)
	return err
}

var whitespaceEscaper = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// formatCell formats value on one line, or returns "-" if it is unset.
func formatCell(value any) string {
	switch v := value.(type) {
	case time.Time:
		if !v.IsZero() {
			return v.UTC().Format(time.RFC3339)
		}
	case *int64:
		if v != nil {
			return formatCell(*v)
		}
	case *spec.Cost:
		if v != nil {
			return formatCell(*v)
		}
	default:
		if text := fmt.Sprint(v); text != "" {
			return whitespaceEscaper.Replace(escapeControlCharacters(text))
		}
	}
	return "-"
}

// truncateText shortens text to 60 characters for a table cell.
func truncateText(text string) string {
	if prefix := fmt.Sprintf("%.60s", text); len(prefix) < len(text) {
		return prefix + "…"
	}
	return text
}

// formatCount returns count with noun in the singular or plural, such as "2 threads".
func formatCount[N int | int64](count N, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// iterateSlice returns an iterator over items that yields no error.
func iterateSlice[T any](items []T) iter.Seq2[T, error] {
	return spec.All(func(spec.PageRequest) (spec.Page[T], error) { return spec.Page[T]{Items: items}, nil })
}
