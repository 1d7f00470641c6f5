package docs

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/mongo/mongotest"
	"github.com/agentstore/agentstore/internal/testenv"
)

var (
	fencedBlockPattern = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	// An indentedBlockPattern block has no language, and so would go unchecked.
	indentedBlockPattern = regexp.MustCompile(`\n\n {4}\S`)
)

// listSamples returns the blocks of one language on a page.
func listSamples(page, language string) (blocks []string) {
	for _, match := range fencedBlockPattern.FindAllStringSubmatch(page, -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

func TestEverySampleHasACheckedLanguage(t *testing.T) {
	for name, page := range readFiles(t, ".md") {
		for _, match := range fencedBlockPattern.FindAllStringSubmatch(page, -1) {
			if !slices.Contains([]string{"go", "sh", "sql", "text", ""}, match[1]) {
				t.Errorf("%s: no test checks samples in language %s", name, match[1])
			}
		}
		if indentedBlockPattern.MatchString(fencedBlockPattern.ReplaceAllString(page, "")) {
			t.Errorf("%s has an indented sample; fence it", name)
		}
	}
}

func TestGoSamplesAreExcerpts(t *testing.T) {
	normalizeSpace := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	compiled := normalizeSpace(strings.Join(slices.Collect(maps.Values(readFiles(t, ".go"))), "\n"))
	for name, page := range readFiles(t, ".md") {
		for _, sample := range listSamples(page, "go") {
			if !strings.Contains(compiled, normalizeSpace(sample)) {
				t.Errorf("%s: no Go file has\n%s", name, sample)
			}
		}
	}
}

// TestCommandsRun runs each page's commands in a separate directory.
func TestCommandsRun(t *testing.T) {
	root, err := filepath.Abs("../..")
	requireNoError(t, err)
	bin := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, root+"/cmd/agentstore").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for name, page := range readFiles(t, ".md") {
		commands := strings.Join(listSamples(page, "sh"), "")
		for _, query := range listSamples(page, "sql") {
			commands += "sqlite3 app.db <<'END' | grep .\n" + query + "END\n"
		}
		if commands == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath("sqlite3"); err != nil && strings.Contains(commands, "sqlite3") {
				testenv.Skip(t, "The samples that use sqlite3 were not run: install it.")
			}
			shell := exec.CommandContext(t.Context(), "sh", "-ec", `. "$ROOT/internal/docs/testdata/prelude.sh"`+"\n"+commands)
			shell.Dir, shell.Env = t.TempDir(), append(os.Environ(), "ROOT="+root, "BIN="+bin)
			if strings.Contains(strings.ToLower(commands), "mongo") {
				shell.Env = append(shell.Env, startMongoEnvironment(t)...)
			}
			if output, err := shell.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func startMongoEnvironment(t *testing.T) []string {
	server := testenv.StartMongo(t)
	url, _, err := server.Unused(t.Context())
	requireNoError(t, err)
	return []string{"MONGODB_URL=" + url, mongotest.EnvURI + "=" + server.URL()}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
