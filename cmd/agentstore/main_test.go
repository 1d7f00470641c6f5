package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// TestMain runs the command instead of the tests if the binary is invoked as "agentstore".
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "agentstore" {
		main()
	}
	m.Run()
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func installCommand(t *testing.T) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell and signals")
	}
	executablePath, err := os.Executable()
	dir := t.TempDir()
	requireNoError(t, errors.Join(err, os.Symlink(executablePath, filepath.Join(dir, "agentstore"))))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("GORACE", "atexit_sleep_ms=0")
}

type commandResult struct {
	status         int
	stdout, stderr string
}

func runCommand(t *testing.T, stdin string, args ...string) commandResult {
	t.Helper()
	var stdout, stderr strings.Builder
	status := executeCommandLine(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return commandResult{status, stdout.String(), stderr.String()}
}

// mustRunCommand splits line at spaces, runs it, and returns its standard output.
func mustRunCommand(t *testing.T, line string) string {
	t.Helper()
	actual := runCommand(t, "", strings.Fields(line)...)
	if actual.status != 0 {
		t.Fatalf("%s: exit status %d: %s", line, actual.status, actual.stderr)
	}
	return actual.stdout
}

func assertCommandFails(t *testing.T, line, expectedMessage string) {
	t.Helper()
	if actual := runCommand(t, "", strings.Fields(line)...); actual.status != exitFailure || !strings.Contains(actual.stderr, expectedMessage) {
		t.Errorf("%s: result = %+v, expected a failure containing %q", line, actual, expectedMessage)
	}
}

func readTextFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	requireNoError(t, err)
	return string(data)
}

// setUpSampleStore changes to a new directory that contains calls.jsonl and app.db, the result of
// replaying it.
func setUpSampleStore(t *testing.T) {
	t.Helper()
	calls := readTextFile(t, "testdata/calls.jsonl")
	t.Chdir(t.TempDir())
	requireNoError(t, os.WriteFile("calls.jsonl", []byte(calls), 0o600))
	if output := mustRunCommand(t, "replay sqlite:app.db calls.jsonl"); strings.Contains(output, `{"error"`) {
		t.Fatal(output)
	}
}

func TestHelpExamplesRun(t *testing.T) {
	installCommand(t)
	examples := map[string]string{"root": newRootCommand().Example}
	for _, cmd := range newRootCommand().Commands() {
		if !slices.Contains([]string{"conform", "bench"}, cmd.Name()) { // Their examples take minutes.
			examples["help"] += "\n" + cmd.Example
			if cmd.Example == "" {
				t.Errorf("%s has no example", cmd.Name())
			}
		}
	}
	for name, lines := range examples {
		t.Run(name, func(t *testing.T) {
			setUpSampleStore(t)
			if output, err := exec.CommandContext(t.Context(), "sh", "-exc", lines).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func TestManualListsEveryCommand(t *testing.T) {
	manual := readTextFile(t, "../../docs/commands.md")
	for _, cmd := range newRootCommand().Commands() {
		if !strings.Contains(manual, "| `"+cmd.Name()) {
			t.Errorf("docs/commands.md does not list %s", cmd.Name())
		}
	}
}

func TestInterruptCancelsBlockedCommand(t *testing.T) {
	installCommand(t)
	setUpSampleStore(t)
	for line, expected := range map[string]int{"replay sqlite:app.db": exitInterrupted, "tail sqlite:app.db log -f --json": 0} {
		cmd := exec.CommandContext(t.Context(), "agentstore", strings.Fields(line)...)
		stdin, inErr := cmd.StdinPipe()
		stdout, outErr := cmd.StdoutPipe()
		requireNoError(t, errors.Join(inErr, outErr, cmd.Start()))
		// The command must print a line while its input is still open.
		_, inErr = io.WriteString(stdin, `{"op":"transcript.count"}`+"\n")
		_, outErr = bufio.NewReader(stdout).ReadString('\n')
		requireNoError(t, errors.Join(inErr, outErr, cmd.Process.Signal(os.Interrupt)))
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != expected {
			t.Errorf("%s: Wait = %v, expected exit status %d", line, err, expected)
		}
	}
}

func TestReplayExitStatus(t *testing.T) {
	const failingCall = `{"op":"getRun","args":{"runId":"r"}}` + "\n"
	if actual := runCommand(t, failingCall, "replay", "memory:"); actual.status != 0 || !strings.HasPrefix(actual.stdout, `{"error":"not_found"`) {
		t.Errorf("failing call: result = %+v, expected exit status 0 and not_found", actual)
	}
	actual := runCommand(t, failingCall+"\nnonsense\n"+failingCall, "replay", "memory:", "-")
	if actual.status != exitScriptSyntax || strings.Count(actual.stdout, "\n") != 1 || !strings.Contains(actual.stderr, "line 3") {
		t.Errorf("invalid line: result = %+v, expected exit status 2 at line 3", actual)
	}
}

func TestMissingStoreIsNotCreated(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, store := range []string{"sqlite:typo", "badger:typo"} {
		for _, line := range []string{
			"threads %", "thread % t", "runs %", "streams %", "tail % s -f", "usage % ana", "verify %",
			"sweep %", "purge % --older-than 1d", "erase % ana", "export % -o out", "copy % sqlite:to",
		} {
			assertCommandFails(t, strings.Replace(line, "%", store, 1), "not_found")
		}
		assertCommandFails(t, "import "+store+" absent.jsonl", "absent.jsonl")
		assertCommandFails(t, "replay "+store+" absent.jsonl", "absent.jsonl")
	}
	if remainingEntries, err := os.ReadDir("."); err != nil || len(remainingEntries) > 0 {
		t.Errorf("ReadDir = %v, %v; expected no entries", remainingEntries, err)
	}
}

func TestErrorsRedactURLCredentials(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, url := range []string{
		"nosuch://ana:hunter2@host/db", `nosuch://ana:a/b@ "hunter2@host/db`, "nosuch://host/db?tlsCertificateKeyFilePassword=hunter2",
		"nosuch:/ana:hunter2@host/db", "nosuch:ana:hunter2@host/db", "nosuch//ana:hunter2@host/db",
	} {
		for _, args := range [][]string{{url}, {"threads", url}, {"import", "memory:", url}, {"threads", "memory:", "--limit=" + url}} {
			if actual := runCommand(t, "", args...); actual.status == 0 || strings.Contains(actual.stdout+actual.stderr, "hunter2") {
				t.Errorf("%q: result = %+v, expected a failure without the password", args, actual)
			}
		}
	}
}

func TestVersionAndCompletion(t *testing.T) {
	version = "v9.9.9"
	t.Cleanup(func() { version = "" })
	if actual := mustRunCommand(t, "--version"); actual != "agentstore version v9.9.9\n" {
		t.Errorf("--version printed %q, expected v9.9.9", actual)
	}
	if actual := mustRunCommand(t, "__complete runs memory: --status="); !strings.Contains(actual, "cancelled") {
		t.Errorf("completions of --status = %q, expected to include cancelled", actual)
	}
	for line, expected := range map[string]string{
		"__complete conform sq": "sqlite\n", "__complete bench ba": "badger\n", "completion zsh": "#compdef agentstore\n",
	} {
		if actual := mustRunCommand(t, line); !strings.HasPrefix(actual, expected) {
			t.Errorf("%s: stdout = %q, expected prefix %q", line, actual, expected)
		}
	}
	assertCommandFails(t, "completion bsh", "expected a shell")
}
