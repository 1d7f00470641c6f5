package script

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

func TestEveryStoreMethodHasOneOp(t *testing.T) {
	var expected, actual []string
	for method := range reflect.TypeFor[spec.Store]().Methods() {
		expected = append(expected, method.Name)
	}
	for _, op := range ops {
		if op.Role != nil && reflect.TypeFor[spec.Store]().Implements(op.Role) {
			actual = append(actual, op.Method)
		}
	}
	if diff := cmp.Diff(expected, slices.Sorted(slices.Values(append(actual, "Close")))); diff != "" {
		t.Errorf("methods (-expected +actual):\n%s", diff)
	}
	if len(opsByName) != len(ops) {
		t.Errorf("%d ops have %d distinct names", len(ops), len(opsByName))
	}
}

// RunCall uses reflection, so this test does what the compiler cannot.
func TestCallFieldsMatchMethodParameters(t *testing.T) {
	for _, op := range ops {
		if _, isCustom := op.Zero.(customCall); isCustom {
			continue
		}
		method, _ := op.Role.MethodByName(op.Method)
		fieldTypes := []reflect.Type{reflect.TypeFor[context.Context]()}
		for field := range reflect.TypeOf(op.Zero).Fields() {
			fieldTypes = append(fieldTypes, field.Type)
		}
		resultCount := method.Type.NumOut()
		if !slices.Equal(fieldTypes, slices.Collect(method.Type.Ins())) || method.Type.IsVariadic() ||
			resultCount < 1 || resultCount > 2 || method.Type.Out(resultCount-1) != reflect.TypeFor[error]() {
			t.Errorf("RunCall cannot pass %v to %s, a %v; add a runOn method to custom.go", fieldTypes, op.Method, method.Type)
		}
	}
}

func TestCoreImplementsEveryRole(t *testing.T) {
	store := openMemoryStore(t)
	for _, op := range ops {
		if _, err := RunCall(t.Context(), store, op.Zero); errors.Is(err, errors.ErrUnsupported) {
			t.Error(err)
		}
	}
}

// Echo is the call of a role that spec.Store does not embed.
type Echo struct{ Text string }

func (Echo) Op() string { return "echo" }

type echoer interface {
	Echo(ctx context.Context, text string) (string, error)
}

type echoingStore struct{ spec.Store }

func (echoingStore) Echo(_ context.Context, text string) (string, error) { return text, nil }

func TestRoleOutsideStore(t *testing.T) {
	opsByName["echo"] = describeOps(reflect.TypeFor[echoer](), Echo{})[0]
	defer delete(opsByName, "echo")
	step, err := ParseStep([]byte(`{"op":"echo","args":{"text":"hi"}}`))
	if err != nil {
		t.Fatal(err)
	}
	store := openMemoryStore(t)
	if actual, err := RunCall(t.Context(), echoingStore{store}, step.Call); actual != "hi" || err != nil {
		t.Errorf("with the role: RunCall = %v, %v; expected hi", actual, err)
	}
	if _, err := RunCall(t.Context(), store, step.Call); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("without the role: error = %v, expected ErrUnsupported", err)
	}
}

// Batch is a call that contains other calls, each in the form of a script line.
type Batch struct{ Calls []jsontext.Value }

func (Batch) Op() string { return "batch" }

func (c Batch) runOn(ctx context.Context, store spec.Store) (any, error) {
	var results []any
	for _, line := range c.Calls {
		step, err := ParseStep(line)
		if err != nil {
			return nil, newInvalidError(c, "%v", err)
		}
		result, err := RunCall(ctx, store, step.Call)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func TestCallContainsOtherCalls(t *testing.T) {
	opsByName["batch"] = describeOps(nil, Batch{})[0]
	defer delete(opsByName, "batch")
	const line = `{"op":"batch","args":{"calls":[` +
		`{"op":"transcript.record","args":{"stream":"s","entries":[{"offset":0,"chunk":{"base64":"/w=="}}]}},` +
		`{"op":"transcript.read","args":{"stream":"s"}}]}}`
	step, err := ParseStep([]byte(line))
	if err != nil || step.String() != line {
		t.Fatalf("ParseStep = %v, %v; expected %s", step, err, line)
	}
	var result Result
	result.OK, result.Err = RunCall(t.Context(), openMemoryStore(t), step.Call)
	if expected := `{"ok":[1,[{"offset":0,"chunk":{"base64":"/w=="}}]]}`; result.String() != expected {
		t.Errorf("result = %s, expected %s", result, expected)
	}
}

func openMemoryStore(t *testing.T) spec.Store {
	t.Helper()
	store, err := memory.New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return store
}
