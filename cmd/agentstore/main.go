// Command agentstore tests, inspects, maintains and copies stores. Run it with
// --help, or see docs/commands.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/internal/script"
)

// version is set by -ldflags "-X main.version=…".
var version string

const (
	exitFailure      = 1
	exitScriptSyntax = 2
	exitInterrupted  = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal terminates the process immediately.
	os.Exit(executeCommandLine(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// executeCommandLine runs the command that args names, and returns its exit status.
func executeCommandLine(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	requireShellArgument(root)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	status := exitFailure
	if _, ok := errors.AsType[*script.SyntaxError](err); ok {
		status = exitScriptSyntax
	} else if ctx.Err() != nil {
		status = exitInterrupted
	}
	_, _ = fmt.Fprintln(stderr, formatRedactedError(err, args)) // A failure to write to stderr cannot be reported.
	return status
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "agentstore",
		Short: "Test, inspect, maintain and copy the stores of AI-agent applications",
		Long: `Test, inspect, maintain and copy the stores of AI-agent applications.

A STORE is a URL:
  memory:
  sqlite:PATH
  badger:DIR
  mongodb://HOST/DATABASE (or mongodb+srv)`,
		Example: `  agentstore threads sqlite:app.db --actor ana
  agentstore export sqlite:app.db -o backup.jsonl
  agentstore copy sqlite:app.db badger:data`,
		Version:       getVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(addUsageHint)
	root.AddCommand(
		newConformCommand(), newBenchCommand(), newReplayCommand(),
		newExportCommand(), newImportCommand(), newCopyCommand(),
		newThreadsCommand(), newThreadCommand(), newRunsCommand(), newStreamsCommand(), newTailCommand(), newUsageCommand(),
		newSweepCommand(), newPurgeCommand(), newEraseCommand(), newVerifyCommand(),
	)
	return root
}

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version, "(devel)")
	}
	return cmp.Or(version, "(devel)")
}

// requireShellArgument makes the completion command fail for an unknown shell. Cobra would print its
// help, which the user's shell would then execute. Call it after root.SetOut.
func requireShellArgument(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"}) // The previous line added it.
	completion.Args = cobra.ArbitraryArgs
	completion.RunE = func(*cobra.Command, []string) error {
		return errors.New("expected a shell: bash, zsh, fish or powershell")
	}
}

// requireArgumentCount accepts minCount to maxCount arguments, and adds the usage to its error.
func requireArgumentCount(minCount, maxCount int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < minCount:
			return addUsageHint(cmd, fmt.Errorf("missing argument: received %d, expected at least %d", len(args), minCount))
		case len(args) > maxCount:
			return addUsageHint(cmd, fmt.Errorf("too many arguments: received %d, expected at most %d", len(args), maxCount))
		}
		return nil
	}
}

func addUsageHint(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nSee '%s --help'", err, cmd.UseLine(), cmd.CommandPath())
}

var (
	credentialsPattern  = regexp.MustCompile(`(?s)(?::?//|:[^:]*:)(.+@)`) // also matches after a mistyped "://"
	secretOptionPattern = regexp.MustCompile(`(?i)((?:password|token|secret)(?:=|:|%3A))[^&\s"]+`)
)

// formatRedactedError formats err for stderr, and redacts the credentials of any URL in args, which
// error messages may quote.
func formatRedactedError(err error, args []string) string {
	message := strings.NewReplacer("agentstore: ", "", "context canceled", "interrupted").Replace(err.Error())
	for _, arg := range args {
		if match := credentialsPattern.FindStringSubmatch(arg); match != nil {
			quoted := strconv.Quote(match[1])
			message = strings.NewReplacer(match[1], "***@", quoted[1:len(quoted)-1], "***@").Replace(message)
		}
	}
	return "agentstore: " + escapeControlCharacters(secretOptionPattern.ReplaceAllString(message, "$1***"))
}
