package main

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/conformance"
)

func newConformCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "conform [BACKEND...]",
		Short: "Run the conformance suite on backends",
		Long: `Run the conformance suite.

` + backendHelp + `

The suite creates and removes its own scratch stores, and accesses no existing
data. Exit status 1 means that a check failed.`,
		Example: `  agentstore conform
  agentstore conform sqlite --run transcript/ --seed 7
  agentstore conform badger mongo --checks 100 --large`,
		ValidArgs: backendNames,
	}
	options := conformance.Options{Command: []string{"agentstore", "conform"}}
	var pattern string
	flags := cmd.Flags()
	flags.Uint64Var(&options.Seed, "seed", 0, "seed for all generated data (default random)")
	flags.IntVar(&options.Checks, "checks", 0, "number of cases for each randomized check (default a few)")
	flags.IntVar(&options.Histories, "histories", 0, "total number of concurrent histories (default a few of each kind)")
	flags.IntVar(&options.Kills, "kills", 0, "total number of process kills, for a persistent backend (default a few of each kind)")
	flags.BoolVar(&options.Large, "large", false, "include the full-size checks, which take minutes")
	flags.StringVar(&pattern, "run", "", "run only the checks whose name or rule matches this `regexp`")
	htmlPath := addParsedFlag(cmd, "html", "also write the report to this `file`, as one self-contained web page", parseHTMLPath)
	out := newPrinter(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// In a child process of the suite, this call does not return.
		conformance.ServeChild(slices.Collect(maps.Values(conformanceTargets))...)
		filter, err := regexp.Compile("(?i)" + pattern)
		if err != nil {
			return fmt.Errorf("--run: %w", err)
		}
		options.Filter = filter
		if !flags.Changed("seed") {
			options.Seed = rand.Uint64N(1e9)
		}
		backends, err := parseBackends(args)
		if err != nil {
			return err
		}
		reports, err := checkBackends(cmd, backends, options)
		if err := errors.Join(printReports(out, reports), err); err != nil {
			return err
		}
		if err := saveReport(*htmlPath, reports, writeHTMLReport); err != nil {
			return err
		}
		if slices.ContainsFunc(reports, func(r conformance.Report) bool { return !r.Passed() }) {
			return fmt.Errorf("some checks failed; reproduce them with --seed %d", options.Seed)
		}
		return nil
	}
	return cmd
}

// checkBackends runs the suite on each backend. With an error, it also returns the
// reports that were completed before it.
func checkBackends(cmd *cobra.Command, backends []backendArgument, options conformance.Options) (reports []conformance.Report, err error) {
	for _, backend := range backends {
		server, closeServer, err := backend.connectServer(cmd.Context())
		if err != nil {
			return reports, err
		}
		target := conformanceTargets[backend.name]
		if server != nil {
			target.Scratch, target.Unused = server.Scratch, server.Unused
		}
		bar := newProgressBar(cmd, 1, target.Name, progressbar.OptionSetPredictTime(false))
		options.Progress = func(_ conformance.Result, done, total int) {
			bar.ChangeMax(total)
			_ = bar.Set(done)
		}
		report, err := conformance.Check(cmd.Context(), target, options)
		_ = bar.Finish()
		if err == nil {
			reports = append(reports, report)
		}
		if err := errors.Join(err, closeServer()); err != nil {
			return reports, err
		}
	}
	return reports, nil
}
