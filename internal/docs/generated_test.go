package docs

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

var update = flag.Bool("update", false, "rewrite the generated parts of docs/")

// generatedMarker separates the hand-written start of a page from its generated end.
const generatedMarker = `<!-- The rest of this page is generated from package spec by "make docs". -->` + "\n"

func checkGeneratedPart(t *testing.T, name string, render func(handWritten string) string) {
	t.Helper()
	path := "../../docs/" + name
	page, err := os.ReadFile(path)
	requireNoError(t, err)
	handWritten, actual, match := strings.Cut(string(page), generatedMarker)
	if !match {
		t.Fatalf("%s does not contain %s", name, generatedMarker)
	}
	if expected := render(handWritten); *update {
		requireNoError(t, os.WriteFile(path, []byte(handWritten+generatedMarker+expected), 0o644))
	} else if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s is stale; run make docs (-expected +actual):\n%s", name, diff)
	}
}

func TestRulesPageIsCurrent(t *testing.T) {
	checkGeneratedPart(t, "rules.md", func(string) string {
		var page strings.Builder
		fmt.Fprintf(&page, `
| limit | value |
|---|--:|
| an id | %d bytes |
| a record, with its later patches | %d MiB |
| a batch | %d MiB |
| entries of a batch, or of the lists in one record | %d |
| an offset or a count | %d |
| a cost | $%v |
`, spec.MaxIDBytes, spec.MaxRecordBytes>>20, spec.MaxBatchBytes>>20, spec.MaxEntries, spec.MaxCount, spec.MaxCost)
		group := ""
		for _, rule := range spec.Rules() {
			if rule.Group() != group {
				group = rule.Group()
				fmt.Fprintf(&page, "\n## %s\n\n| rule | invariant |\n|---|---|\n", group)
			}
			fmt.Fprintf(&page, "| `%s` | %s |\n", rule.Name, rule.Sentence)
		}
		return page.String()
	})
}

func TestScriptsPageIsCurrent(t *testing.T) {
	store, err := memory.New()
	requireNoError(t, err)
	defer store.Close()
	checkGeneratedPart(t, "scripts.md", func(string) string {
		page := "\n| op | method | args | result |\n|---|---|---|---|\n"
		for _, op := range script.ListOps() {
			var arguments []string
			for _, field := range wire.ListFields(reflect.TypeOf(op.Zero)) {
				if field.Optional {
					field.Name += "?"
				}
				arguments = append(arguments, field.Name)
			}
			result, _ := script.RunCall(t.Context(), store, op.Zero) // a failed call returns the zero value of its result type
			page += fmt.Sprintf("| `%s` | %s | %s | %s |\n", op.Name, formatMethod(op), strings.Join(arguments, ", "), formatType(reflect.TypeOf(result)))
		}
		return page
	})
}

func TestTypeScriptPageIsCurrent(t *testing.T) {
	checkGeneratedPart(t, "typescript.md", func(handWritten string) string {
		counterparts, _, _ := strings.Cut(handWritten, "## Renamed types")
		page := "\n"
		var role reflect.Type
		for _, op := range script.ListOps() {
			switch method := formatMethod(op); {
			case op.Role == nil || strings.Contains(counterparts, method):
			case op.Role == role:
				page = strings.TrimSuffix(page, "\n") + ", " + method + "\n"
			default:
				page, role = page+"- "+method+"\n", op.Role
			}
		}
		return page
	})
}

func formatMethod(op script.Op) string {
	if op.Role == nil {
		return "none"
	}
	return "`" + op.Role.Name() + "." + op.Method + "`"
}

var pageTypePattern = regexp.MustCompile(`^Page\[.*\.(\w+)\]$`)

func formatType(t reflect.Type) string {
	switch {
	case t == nil:
		return "null"
	case t.Kind() == reflect.Slice:
		return "[" + formatType(t.Elem()) + "]"
	case t.PkgPath() == "" && strings.HasPrefix(t.Name(), "int"):
		return "integer"
	}
	return pageTypePattern.ReplaceAllString(t.Name(), "page of $1")
}
