package core_test

import (
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers lists the internal packages from the lowest. Each may import those before it.
var layers = []string{"row", "txn", "job", "migration"}

func TestLayersImportOnlyLowerLayers(t *testing.T) {
	const module = "github.com/agentstore/agentstore/"
	allowed := []string{"spec", "backends/driver", "backends/driver/keys"}
	for _, layer := range layers {
		for _, path := range mustSucceed(build.ImportDir("internal/"+layer, 0)).Imports {
			if path, isInModule := strings.CutPrefix(path, module); isInModule && !slices.Contains(allowed, path) {
				t.Errorf("package %s imports %s; allowed are %v", layer, path, allowed)
			}
		}
		allowed = append(allowed, "backends/core/internal/"+layer)
	}
	if directories := mustSucceed(os.ReadDir("internal")); len(directories) != len(layers) {
		t.Errorf("internal contains %v, expected %v", directories, layers)
	}
}

func TestLayersUseNoBusinessTableOrType(t *testing.T) {
	forbidden := regexp.MustCompile(`(?i)thread|stream|chunks|tool_?call|usage|genui|actor|spec\.(Message|Run|Turn|Record)`)
	for _, path := range mustSucceed(filepath.Glob("internal/*/*.go")) {
		if word := forbidden.Find(mustSucceed(os.ReadFile(path))); word != nil {
			t.Errorf("%s contains %q", path, word)
		}
	}
}
