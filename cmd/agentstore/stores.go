package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/backends"
	"github.com/agentstore/agentstore/spec"
)

// openStore opens the store at url, and reports a migration on standard error.
func openStore(ctx context.Context, cmd *cobra.Command, url string, options ...spec.Option) (spec.Store, error) {
	reporter := newMigrationReporter(cmd, url)
	store, err := backends.Open(ctx, url, append(options, spec.WithMigrationProgress(reporter.reportProgress))...)
	if err == nil {
		reporter.reportCompletion()
	}
	return store, err
}

// runWithStore opens the store at url, calls useStore with it, and closes it.
func runWithStore(cmd *cobra.Command, url string, useStore func(spec.Store) error, options ...spec.Option) error {
	store, err := openStore(cmd.Context(), cmd, url, options...)
	if err != nil {
		return err
	}
	return errors.Join(useStore(store), store.Close())
}

// newExistingStoreHandler returns a RunE function that opens the store in args[0] and calls
// useStore with the remaining arguments. The store must exist, so that a mistyped path
// creates nothing.
func newExistingStoreHandler(useStore func(context.Context, spec.Store, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return runWithStore(cmd, args[0], func(store spec.Store) error {
			return useStore(cmd.Context(), store, args[1:])
		}, spec.MustExist())
	}
}

func isMemoryURL(url string) bool {
	scheme, _, _ := strings.Cut(strings.TrimSpace(url), ":")
	return strings.EqualFold(scheme, "memory")
}

// runWithInput calls useInput with the file args[0], or standard input if args is empty or "-".
// Canceling the command's context interrupts a blocked read.
func runWithInput(cmd *cobra.Command, args []string, useInput func(io.Reader) error) (err error) {
	source := io.NopCloser(cmd.InOrStdin())
	if len(args) > 0 && args[0] != "-" {
		if info, err := os.Stat(args[0]); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a directory", args[0])
		}
		if source, err = os.Open(args[0]); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, source)
		w.CloseWithError(errors.Join(err, source.Close()))
	}()
	return useInput(r)
}

// migrationReportInterval is the minimum time between two progress lines of one step.
const migrationReportInterval = 2 * time.Second

// mongoURLParts captures a MongoDB URL without its credentials and options, which
// may both contain passwords. As in the driver, the credentials end at the first "@".
var mongoURLParts = regexp.MustCompile(`(?is)^(mongodb[^:]*://)(?:[^@]*@)?([^?]*).*`)

// A migrationReporter prints the migration of one store to standard error.
type migrationReporter struct {
	cmd           *cobra.Command
	storeName     string
	lastProgress  spec.MigrationProgress // of the last line printed; zero before the first
	lastPrintTime time.Time
}

func newMigrationReporter(cmd *cobra.Command, url string) *migrationReporter {
	return &migrationReporter{cmd: cmd, storeName: mongoURLParts.ReplaceAllString(strings.TrimSpace(url), "$1$2")}
}

func (r *migrationReporter) reportProgress(progress spec.MigrationProgress) {
	if progress.Version != r.lastProgress.Version {
		printNotice(r.cmd, "Migrating %s to format version %d.", r.storeName, progress.Version)
		r.lastProgress = spec.MigrationProgress{Version: progress.Version}
	}
	if progress.RowCount > 0 && (progress.Step != r.lastProgress.Step || time.Since(r.lastPrintTime) >= migrationReportInterval) {
		printNotice(r.cmd, "  %s: %s", progress.Step, formatCount(progress.RowCount, "row"))
		r.lastProgress, r.lastPrintTime = progress, time.Now()
	}
}

// reportCompletion prints nothing unless a migration has begun.
func (r *migrationReporter) reportCompletion() {
	if r.lastProgress.Version != 0 {
		printNotice(r.cmd, "Migrated %s to format version %d.", r.storeName, r.lastProgress.Version)
	}
}
