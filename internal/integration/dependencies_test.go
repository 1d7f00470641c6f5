package integration

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const modulePath = "github.com/agentstore/agentstore"

var (
	engines = map[string]string{
		"memory": modulePath + "/backends/memory",
		"sqlite": "modernc.org/sqlite",
		"badger": "github.com/dgraph-io/badger",
		"mongo":  "go.mongodb.org/mongo-driver",
	}
	testLibraries = []string{
		"testing",
		"github.com/anishathalye/porcupine",
		"github.com/google/go-cmp",
		"github.com/stretchr/testify",
		"github.com/testcontainers",
		"go.uber.org/goleak",
		"pgregory.net/rapid",
		modulePath + "/conformance",
	}
)

// newImportChecker returns a function that reports whether packages depend on the package at path or
// on one below it.
func newImportChecker(t *testing.T, packages ...string) func(path string) bool {
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, packages...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, output)
	}
	dependencies := strings.Fields(string(output))
	return func(path string) bool {
		return slices.ContainsFunc(dependencies, func(p string) bool { return strings.HasPrefix(p+"/", path+"/") })
	}
}

func TestBackendLinksOnlyItsOwnEngine(t *testing.T) {
	for backend := range engines {
		t.Run(backend, func(t *testing.T) {
			isImported := newImportChecker(t, modulePath+"/spec", modulePath+"/backends/"+backend)
			for owner, engine := range engines {
				if actual, expected := isImported(engine), owner == backend; actual != expected {
					t.Errorf("imports %s = %t, expected %t", engine, actual, expected)
				}
			}
			for _, library := range testLibraries {
				if isImported(library) {
					t.Errorf("imports the test library %s", library)
				}
			}
		})
	}
}
