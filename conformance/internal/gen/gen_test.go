package gen_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/conformance/internal/gen"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
)

func generateScripts() (all [][]script.Step) {
	for _, focus := range gen.ListFocuses() {
		for seed := range uint64(6) {
			all = append(all, gen.GenerateScript(gen.Plan{Focus: focus, Steps: 100}, seed+uint64(len(all))<<8))
		}
	}
	source := oracle.New()
	for _, step := range all[len(all)-1] {
		source.RunStep(step)
	}
	return append(all, gen.GenerateScript(gen.Plan{Steps: 100, Start: source.GetModel().Records()}, 1))
}

func TestEveryOpSucceedsInAGeneratedScript(t *testing.T) {
	succeeded, failedCount, callCount := map[string]int{}, 0, 0
	for _, steps := range generateScripts() {
		model := oracle.New()
		for _, step := range steps {
			if callCount++; model.RunStep(step).Err == nil {
				succeeded[script.DescribeCall(step.Call).Method]++
			} else {
				failedCount++
			}
		}
	}
	for _, op := range script.ListOps() {
		if succeeded[op.Method] == 0 {
			t.Errorf("no generated call of %s succeeded on the model", op.Method)
		}
	}
	if percent := 100 * failedCount / callCount; percent < 5 || percent > 30 {
		t.Errorf("%d%% of the calls failed, expected 5%% to 30%%", percent)
	}
}

// recordSetFields records, for each struct field that v reaches, whether it is ever nonzero.
func recordSetFields(v reflect.Value, isSet map[string]bool) {
	switch v.Kind() {
	case reflect.Pointer:
		recordSetFields(v.Elem(), isSet)
	case reflect.Slice:
		for i := range v.Len() {
			recordSetFields(v.Index(i), isSet)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if name := v.Type().Name() + "." + field.Name; field.IsExported() {
				isSet[name] = isSet[name] || !value.IsZero()
				recordSetFields(value, isSet)
			}
		}
	}
}

func TestEveryArgumentFieldIsGenerated(t *testing.T) {
	isSet := map[string]bool{}
	for _, op := range script.ListOps() {
		recordSetFields(reflect.ValueOf(op.Zero), isSet)
	}
	for _, steps := range generateScripts() {
		for _, step := range steps {
			if _, isImport := step.Call.(script.Import); !isImport { // its records are exported, not generated
				recordSetFields(reflect.ValueOf(step.Call), isSet)
			}
		}
	}
	delete(isSet, "Import.Records")
	for name, wasSet := range isSet {
		if !wasSet {
			t.Errorf("no generated call sets %s", name)
		}
	}
}

// Op.ReadOnly follows from the method's name, so the model has to confirm it.
func TestOnlyWritesChangeTheModel(t *testing.T) {
	changedModel := map[string]bool{"Reopen": true, "Configure": true} // these change the session
	for _, steps := range generateScripts() {
		model := oracle.New()
		before := model.GetModel().ComputeFingerprint()
		for _, step := range steps {
			model.RunStep(step)
			if after := model.GetModel().ComputeFingerprint(); after != before {
				changedModel[script.DescribeCall(step.Call).Method], before = true, after
			}
		}
	}
	for _, op := range script.ListOps() {
		// ClearActiveRun is ClearActiveStream without its result.
		if changed := changedModel[strings.Replace(op.Method, "ActiveRun", "ActiveStream", 1)]; op.ReadOnly == changed {
			t.Errorf("%s: ReadOnly = %t and changed the model = %t; see readOnlyMethod in package script", op.Method, op.ReadOnly, changed)
		}
	}
}

func TestGenerationIsDeterministic(t *testing.T) {
	plan := gen.Plan{Steps: 50}
	if !reflect.DeepEqual(gen.GenerateScript(plan, 7), gen.GenerateScript(plan, 7)) {
		t.Error("the same seed produced different scripts")
	}
	if reflect.DeepEqual(gen.GenerateScript(plan, 7), gen.GenerateScript(plan, 8)) {
		t.Error("different seeds produced the same script")
	}
}

func TestPrintedScriptsRoundTrip(t *testing.T) {
	for _, steps := range generateScripts() {
		original, reparsed := oracle.New(), oracle.New()
		for _, step := range steps {
			parsed, err := script.ParseStep([]byte(step.String()))
			if err != nil {
				t.Fatalf("%s: %v", step, err)
			}
			if d := oracle.CompareResults(reparsed.RunStep(parsed).Result, original.RunStep(step).Result); d != nil {
				t.Errorf("%s\nreturned %s at %q after printing and parsing, expected %s", step, oracle.FormatValue(d.Actual), d.Path, oracle.FormatValue(d.Expected))
				break
			}
		}
	}
}

// Concurrent calls generate ids in any order, so the calls of a history must generate none.
func TestNamedIDsAreNeverGenerated(t *testing.T) {
	creatorMethods := []string{"CreateThread", "AppendMessage", "RecordUsage"}
	plan := gen.Plan{Steps: 60, NameIDs: true, Skip: func(op script.Op) bool { return !slices.Contains(creatorMethods, op.Method) }}
	for seed := range uint64(60) {
		for _, step := range gen.GenerateScript(plan, seed) {
			if slices.Contains(creatorMethods, script.DescribeCall(step.Call).Method) && reflect.ValueOf(step.Call).FieldByName("ID").IsZero() {
				t.Fatalf("seed %d produced a call without an id: %s", seed, step)
			}
		}
	}
}
