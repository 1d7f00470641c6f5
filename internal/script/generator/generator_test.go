// Package generator derives ../calls_generated.go from the role interfaces of
// package spec. Its test fails if that file is stale, and rewrites it with -update.
// It does not import package script, so it runs even when that does not compile.
package generator

import (
	"cmp"
	"flag"
	"fmt"
	"go/ast"
	"go/format"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/agentstore/agentstore/internal/wire"
)

var update = flag.Bool("update", false, "rewrite "+outputPath)

const (
	specPath   = "github.com/agentstore/agentstore/spec"
	customPath = "../custom.go"
	outputPath = "../calls_generated.go"
)

// typeScriptNames has the operations that are named as in the TypeScript
// TranscriptStore. Every other operation has its method's name in camel case.
var typeScriptNames = map[string]string{
	"OpenStream":          "transcript.open",
	"RecordChunks":        "transcript.record",
	"Flush":               "transcript.flush",
	"RecordTurns":         "transcript.recordTurns",
	"ChunksSince":         "transcript.since",
	"ReadChunks":          "transcript.read",
	"ReadTurns":           "transcript.readTurns",
	"GetStream":           "transcript.get",
	"ListStreams":         "transcript.list",
	"PageStreams":         "transcript.page",
	"CountStreams":        "transcript.count",
	"Follow":              "transcript.follow",
	"TruncateBefore":      "transcript.truncateBefore",
	"TruncateTurnsBefore": "transcript.truncateTurnsBefore",
	"DeleteStream":        "transcript.delete",
	"Sweep":               "transcript.sweep",
	"EphemeralRetention":  "transcript.ephemeralRetentionMs",
}

func TestGeneratedCallsAreCurrent(t *testing.T) {
	spec, err := importer.ForCompiler(token.NewFileSet(), "source", nil).Import(specPath)
	requireNoError(t, err)
	expected, err := generateCalls(spec, listCustomTypes(t))
	requireNoError(t, err)
	if *update {
		requireNoError(t, os.WriteFile(outputPath, expected, 0o644))
	}
	actual, err := os.ReadFile(outputPath)
	requireNoError(t, err)
	if diff := gocmp.Diff(string(expected), string(actual)); diff != "" {
		t.Errorf("%s is stale; run go generate ./... (-expected +actual):\n%s", outputPath, diff)
	}
}

func TestRoleOutsideStoreIsGenerated(t *testing.T) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "spec.go", `package spec
		import ("context"; "time")
		type Store interface{ Close() error }
		type Clock interface{ Now() time.Time }
		type Lease struct{}
		type Leases interface {
			RenewLease(ctx context.Context, runID, holderID string, until time.Time, lease Lease, limit *int) error
		}`, 0)
	requireNoError(t, err)
	spec, err := (&types.Config{Importer: importer.ForCompiler(files, "source", nil)}).Check(specPath, files, []*ast.File{file}, nil)
	requireNoError(t, err)
	source, err := generateCalls(spec, nil)
	requireNoError(t, err)
	actual := strings.Join(strings.Fields(string(source)), " ")
	for _, expected := range []string{
		`"time"`,
		"RenewLease struct { RunID, HolderID string Until time.Time spec.Lease Limit *int `json:\",omitzero\"` }",
		`func (RenewLease) Op() string { return "renewLease" }`,
		"slices.Concat( describeOps(reflect.TypeFor[spec.Leases](), RenewLease{}), )",
	} {
		if !strings.Contains(actual, expected) {
			t.Errorf("expected the output to contain %s:\n%s", expected, source)
		}
	}
}

func listCustomTypes(t *testing.T) (names []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), customPath, nil, 0)
	requireNoError(t, err)
	for node := range ast.Preorder(file) {
		if declaration, ok := node.(*ast.TypeSpec); ok {
			names = append(names, declaration.Name.Name)
		}
	}
	return names
}

func generateCalls(spec *types.Package, customTypes []string) ([]byte, error) {
	var structs, opMethods, roleOps strings.Builder
	imports := []string{`"reflect"`, `"slices"`}
	qualifyName := func(pkg *types.Package) string {
		if pkg != spec {
			imports = append(imports, fmt.Sprintf("%q", pkg.Path()))
		}
		return pkg.Name()
	}
	for _, role := range listRoles(spec) {
		fmt.Fprintf(&roleOps, "describeOps(reflect.TypeFor[spec.%s]()", role.Name())
		for i, method := range listMethods(role) {
			name := method.Name()
			if !slices.Contains(customTypes, name) {
				fmt.Fprintf(&structs, "%s %s\n", name, formatStruct(method, qualifyName))
			}
			fmt.Fprintf(&opMethods, "func (%s) Op() string { return %q }\n", name, cmp.Or(typeScriptNames[name], wire.ToCamelCase(name)))
			if roleOps.WriteString(","); i%5 == 3 {
				roleOps.WriteString("\n")
			}
			fmt.Fprintf(&roleOps, "%s{}", name)
		}
		roleOps.WriteString("),\n")
	}
	slices.Sort(imports)
	return format.Source(fmt.Appendf(nil, `// Code generated from package spec by "go generate". DO NOT EDIT.

		package script

		import (
		%s

		%q
		)

		// Each call is documented as the method of package spec that has its name.
		type (
		%s)

		%s
		var roleOps = slices.Concat(
		%s)

		// EnumValues has the constants of each type of package spec that has a Valid method.
		var EnumValues = map[reflect.Type][]any{
		%s}
		`, strings.Join(slices.Compact(imports), "\n"), specPath, &structs, &opMethods, &roleOps, formatEnums(spec)))
}

// formatEnums returns a map entry for each enum type, with its constants by name.
func formatEnums(spec *types.Package) string {
	constants := map[string][]string{}
	for _, name := range spec.Scope().Names() {
		if constant, ok := spec.Scope().Lookup(name).(*types.Const); ok && constant.Exported() {
			if method, _, _ := types.LookupFieldOrMethod(constant.Type(), false, spec, "Valid"); method != nil {
				typeName := types.TypeString(constant.Type(), (*types.Package).Name)
				constants[typeName] = append(constants[typeName], "spec."+name)
			}
		}
	}
	var entries strings.Builder
	for _, typeName := range slices.Sorted(maps.Keys(constants)) {
		fmt.Fprintf(&entries, "reflect.TypeFor[%s](): {%s},\n", typeName, strings.Join(constants[typeName], ", "))
	}
	return entries.String()
}

// listRoles returns the exported interfaces that declare a method with a context
// parameter: first those that Store embeds, in its order, then the others by name.
func listRoles(spec *types.Package) (roles []types.Object) {
	for embedded := range spec.Scope().Lookup("Store").Type().Underlying().(*types.Interface).EmbeddedTypes() {
		roles = append(roles, embedded.(*types.Named).Obj())
	}
	for _, name := range spec.Scope().Names() {
		object, isType := spec.Scope().Lookup(name).(*types.TypeName)
		if isType && object.Exported() && types.IsInterface(object.Type()) && !slices.Contains(roles, types.Object(object)) &&
			slices.ContainsFunc(listMethods(object), func(method *types.Func) bool {
				return slices.ContainsFunc(slices.Collect(method.Signature().Params().Variables()), isContext)
			}) {
			roles = append(roles, object)
		}
	}
	return roles
}

// listMethods returns the methods that role declares itself, in source order.
func listMethods(role types.Object) []*types.Func {
	return slices.SortedFunc(role.Type().Underlying().(*types.Interface).ExplicitMethods(), func(a, b *types.Func) int {
		return cmp.Compare(a.Pos(), b.Pos())
	})
}

func isContext(parameter *types.Var) bool { return parameter.Type().String() == "context.Context" }

// formatStruct returns a struct type with a field for each parameter of method.
// A struct of package spec is embedded, and a pointer is optional.
func formatStruct(method *types.Func, qualifyName types.Qualifier) string {
	var fields []string
	parameters := slices.DeleteFunc(slices.Collect(method.Signature().Params().Variables()), isContext)
	var names []string // of consecutive parameters that have one type
	for i, parameter := range parameters {
		typeName := types.TypeString(parameter.Type(), qualifyName)
		if _, isStruct := parameter.Type().Underlying().(*types.Struct); isStruct && strings.HasPrefix(typeName, "spec.") {
			fields = append(fields, typeName)
			continue
		}
		names = append(names, toFieldName(parameter.Name()))
		if i+1 < len(parameters) && types.Identical(parameter.Type(), parameters[i+1].Type()) {
			continue
		}
		if strings.HasPrefix(typeName, "*") {
			typeName += " `json:\",omitzero\"`"
		}
		fields, names = append(fields, strings.Join(names, ", ")+" "+typeName), nil
	}
	return "struct{" + strings.Join(fields, "\n") + "}"
}

func toFieldName(parameter string) string {
	if slices.Contains([]string{"id", "ui", "url"}, parameter) {
		return strings.ToUpper(parameter)
	}
	return strings.ToUpper(parameter[:1]) + parameter[1:]
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
