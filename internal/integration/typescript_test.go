package integration

import (
	"go/importer"
	"go/token"
	"go/types"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTypeScriptPageMatchesSpec(t *testing.T) {
	page, err := os.ReadFile("../../docs/typescript.md")
	if err != nil {
		t.Fatal(err)
	}
	spec, err := importer.ForCompiler(token.NewFileSet(), "source", nil).Import(modulePath + "/spec")
	if err != nil {
		t.Fatal(err)
	}

	documented := map[types.Object]bool{}
	for _, span := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(string(page), -1) {
		name, member, hasMember := strings.Cut(strings.TrimPrefix(span[1], "spec."), ".")
		object := spec.Scope().Lookup(name)
		if object != nil && hasMember {
			object, _, _ = types.LookupFieldOrMethod(object.Type(), true, spec, member)
		}
		if object == nil || !object.Exported() {
			t.Errorf("docs/typescript.md mentions %s, which spec does not export", span[1])
		}
		documented[object] = true
	}
	for method := range spec.Scope().Lookup("Store").Type().Underlying().(*types.Interface).Methods() {
		if !documented[method] {
			t.Errorf("docs/typescript.md does not mention %s", method.Name())
		}
	}
}
