package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/internal/bench"
)

type benchOptions struct {
	bench.Settings
	workloadPattern, scratchDirectory string
	htmlPath, svgPath                 *string
	printer                           *printer
}

func newBenchCommand() *cobra.Command {
	var workloads strings.Builder
	for _, w := range bench.ListWorkloads() {
		fmt.Fprintf(&workloads, "\n  %-11s %s", w.Name, w.Description)
	}
	cmd := &cobra.Command{
		Use:   "bench [BACKEND...]",
		Short: "Benchmark backends on this machine against a plain baseline",
		Long: `Measure workloads on scratch stores, which are removed afterwards. Each store
alternates with a baseline: a plain store with the same engine, durability and data.

` + backendHelp + `

Disk and memory are measured after a store is populated and warmed up: the size of
its files, and the growth of the process's resident memory. On MongoDB they are the
size of its documents, and the client's memory.

Workloads:` + workloads.String(),
		Example: `  agentstore bench
  agentstore bench sqlite badger --run 'append|window' --runs 5
  agentstore bench mongo --html bench.html`,
		ValidArgs: backendNames,
	}
	o := benchOptions{printer: newPrinter(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&o.workloadPattern, "run", "", "run only the workloads that match this `regexp`")
	flags.IntVar(&o.RunCount, "runs", 1, "print the medians of this many runs")
	flags.DurationVar(&o.Duration, "time", 500*time.Millisecond, "measure each store for this duration in each run")
	flags.StringVar(&o.scratchDirectory, "dir", "", "create the scratch stores in this `directory` (default the temporary directory)")
	o.htmlPath = addParsedFlag(cmd, "html", "write a web page with charts to this `file`", parseHTMLPath)
	o.svgPath = addParsedFlag(cmd, "svg", "write a chart of the ratios to this `file`", parseSVGPath)
	flags.StringVar(&o.ProfileDirectory, "cpuprofile", "", "write CPU profiles to this `directory`, as BACKEND-WORKLOAD.pprof")
	cmd.RunE = o.runBenchmarks
	return cmd
}

func (o *benchOptions) runBenchmarks(cmd *cobra.Command, args []string) (err error) {
	workloads, err := o.selectWorkloads()
	if err != nil {
		return addUsageHint(cmd, err)
	}
	arguments, err := parseBackends(args)
	if err != nil {
		return err
	}
	var backends []bench.Backend
	for _, argument := range arguments {
		server, closeServer, connectErr := argument.connectServer(cmd.Context())
		if connectErr != nil {
			return connectErr
		}
		defer func() { err = errors.Join(err, closeServer()) }()
		backends = append(backends, bench.Backend{Name: argument.name, ScratchDirectory: o.scratchDirectory, Server: server})
	}
	results, err := o.measureWorkloads(cmd, backends, workloads)
	if err != nil {
		return err
	}
	return errors.Join(saveReport(*o.htmlPath, results, bench.WriteHTML), saveReport(*o.svgPath, results, bench.WriteSVG))
}

// selectWorkloads validates the flags, and returns the workloads that match --run.
func (o *benchOptions) selectWorkloads() ([]bench.Workload, error) {
	if o.RunCount < 1 || o.Duration <= 0 {
		return nil, errors.New("--runs and --time must be greater than 0")
	}
	filter, err := regexp.Compile("(?i)" + o.workloadPattern)
	if err != nil {
		return nil, fmt.Errorf("--run: %w", err)
	}
	workloads := slices.DeleteFunc(bench.ListWorkloads(), func(w bench.Workload) bool { return !filter.MatchString(w.Name) })
	if len(workloads) == 0 {
		return nil, fmt.Errorf("no workload matches --run %q", o.workloadPattern)
	}
	return workloads, nil
}

// measureWorkloads prints each result as soon as it is available.
func (o *benchOptions) measureWorkloads(cmd *cobra.Command, backends []bench.Backend, workloads []bench.Workload) (results []bench.Result, err error) {
	bar := newProgressBar(cmd, len(backends)*len(workloads), "")
	for _, backend := range backends {
		for _, workload := range workloads {
			bar.Describe(backend.Name + " " + workload.Name)
			_ = bar.Set(len(results))
			result, err := backend.MeasureWorkload(cmd.Context(), workload, o.Settings)
			_ = bar.Clear()
			if err == nil {
				err = o.printResult(cmd.OutOrStdout(), result, len(results) == 0)
			}
			if err != nil {
				return nil, err
			}
			results = append(results, result)
		}
	}
	return results, nil
}

func (o *benchOptions) printResult(out io.Writer, result bench.Result, isFirst bool) error {
	if o.printer.useJSON {
		return json.NewEncoder(out).Encode(result)
	}
	text := formatBenchRow(result.FormatCells())
	if isFirst {
		text = strings.ToUpper(formatBenchRow(bench.GetColumnNames())) + text
	}
	_, err := io.WriteString(out, text)
	return err
}

// formatBenchRow uses fixed column widths, so that a row can be printed before later rows exist.
func formatBenchRow(cells []string) string {
	var row strings.Builder
	fmt.Fprintf(&row, "%-8s%-10s", cells[0], cells[1])
	for _, cell := range cells[2:] {
		fmt.Fprintf(&row, " %9s", cell)
	}
	return row.String() + "\n"
}
