package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
	"github.com/agentstore/agentstore/spec"
)

func TestSettingsAreDurable(t *testing.T) {
	runWithWriter(t, openEntries(t, Driver(newPath(t))), func(c *conn) error {
		actual, err := queryScalar[string](c, `SELECT concat_ws(' ', journal_mode, synchronous, secure_delete, auto_vacuum)
			FROM pragma_journal_mode, pragma_synchronous, pragma_secure_delete, pragma_auto_vacuum`)
		if expected := "wal 3 1 2"; actual != expected {
			t.Errorf("the settings are %q, expected %q", actual, expected)
		}
		return err
	})
}

func TestSpecialCharactersInPathAndFileModes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows supports neither these file names nor Unix permissions")
	}
	for _, name := range []string{"a?mode=memory", "a#b", "a%41", "a b", "é'\"", "file:a", "new/directory/a"} {
		t.Chdir(t.TempDir())
		e := openEntries(t, Driver(name))
		requireNoError(t, e.Write(t.Context(), e.Inserts("p", 0, 1, "")...))
		for _, suffix := range []string{"", "-wal", "-shm"} {
			info, err := os.Stat(name + suffix)
			requireNoError(t, err)
			if info.Mode() != 0o600 || info.Size() == 0 {
				t.Errorf("%s has mode %v and %d bytes, expected mode 0600 and a non-empty file", name+suffix, info.Mode(), info.Size())
			}
		}
	}
	for _, name := range []string{"", ":memory:", "a\x00b"} {
		assertErrorIs(t, Driver(name).Open(t.Context(), drivertest.Schema(), true), spec.ErrInvalid)
	}
}

func TestRejectedOpenChangesNothing(t *testing.T) {
	newFileSetup := func(content string) func(*testing.T, string) {
		return func(t *testing.T, path string) { requireNoError(t, os.WriteFile(path, []byte(content), 0o600)) }
	}
	newDatabaseSetup := func(statements ...string) func(*testing.T, string) {
		return func(t *testing.T, path string) { requireNoError(t, openSQL(t, path, statements...).Close()) }
	}
	for name, testCase := range map[string]struct {
		setup    func(*testing.T, string)
		create   bool
		expected error
	}{
		"no file":         {func(*testing.T, string) {}, false, spec.ErrNotFound},
		"empty file":      {newFileSetup(""), false, spec.ErrNotFound},
		"one byte":        {newFileSetup("\n"), true, spec.ErrFormat},
		"text file":       {newFileSetup(strings.Repeat("notes\n", 1000)), true, spec.ErrFormat},
		"other database":  {newDatabaseSetup("CREATE TABLE users (name)"), true, spec.ErrFormat},
		"newer version":   {newDatabaseSetup("CREATE TABLE agentstore_format AS SELECT 2 AS version"), true, spec.ErrFormat},
		"missing version": {newDatabaseSetup("CREATE TABLE agentstore_format (version)"), true, spec.ErrCorrupt},
		"directory":       {func(t *testing.T, path string) { requireNoError(t, os.Mkdir(path, 0o700)) }, true, spec.ErrFormat},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			testCase.setup(t, path)
			readDirectoryState := func() (int, []byte) {
				fileCount, err := os.ReadDir(filepath.Dir(path))
				requireNoError(t, err)
				content, _ := os.ReadFile(path) // nil if it is not a file
				return len(fileCount), content
			}
			fileCount, content := readDirectoryState()
			assertErrorIs(t, Driver(path).Open(t.Context(), drivertest.Schema(), testCase.create), testCase.expected)
			if fileCountAfter, contentAfter := readDirectoryState(); fileCountAfter != fileCount || !bytes.Equal(contentAfter, content) {
				t.Error("the rejected Open modified the directory")
			}
		})
	}
}

const childPathVariable = "AGENTSTORE_TEST_SHARED_FILE"

// runChildProcesses runs the current test in processCount processes at once, and
// returns their concatenated output.
func runChildProcesses(t *testing.T, path string, processCount int) (output string, err error) {
	barrierReader, barrierWriter, err := os.Pipe()
	requireNoError(t, err)
	defer barrierReader.Close()
	var children []*exec.Cmd
	for range processCount {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env, child.Stdin, child.Stdout = append(os.Environ(), childPathVariable+"="+path), barrierReader, new(strings.Builder)
		requireNoError(t, child.Start())
		children = append(children, child)
	}
	requireNoError(t, barrierWriter.Close())
	for _, child := range children {
		err = errors.Join(err, child.Wait())
		output += fmt.Sprint(child.Stdout)
	}
	return output, err
}

// awaitChildStart returns "" in the parent process. In a child of runChildProcesses,
// it blocks until all children have been started, and returns the store's path.
func awaitChildStart() (path string) {
	if path = os.Getenv(childPathVariable); path != "" {
		_, _ = os.Stdin.Read(make([]byte, 1)) // returns EOF when the parent closes the pipe
	}
	return path
}

func TestProcessesShareANewFile(t *testing.T) {
	const processCount, appendCount = 8, 25
	if path := awaitChildStart(); path != "" {
		e := openEntries(t, Driver(path))
		for range appendCount {
			requireNoError(t, e.Update(t.Context(), func(w driver.Writer) error {
				nextOffset := 0
				err := w.Scan(e.Of("p"), func(driver.Row) bool { nextOffset++; return true })
				return errors.Join(err, w.Apply(e.Inserts("p", nextOffset, nextOffset+1, ""), driver.Guards{}))
			}))
			e.Count(t, "p")
		}
		return
	}

	path := newPath(t)
	if output, err := runChildProcesses(t, path, processCount); err != nil {
		t.Errorf("a child process failed: %v\n%s", err, output)
	}
	assertEntryCount(t, openEntries(t, Driver(path)), "p", processCount*appendCount)
}
