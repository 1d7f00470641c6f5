package machine

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// checkResult returns nil if the last step returned the expected result.
func checkResult(steps []script.Step, actual script.Result, expected oracle.ExpectedResult) *mismatch {
	op := script.DescribeCall(steps[len(steps)-1].Call)
	if difference := oracle.CompareResults(actual, expected.Result); difference != nil {
		return newMismatch(steps, op.Name+" returned an unexpected result", expected, difference)
	}
	expectedErr, ok := errors.AsType[*spec.Error](expected.Err)
	if !ok {
		return nil
	}
	if actualErr, ok := errors.AsType[*spec.Error](actual.Err); !ok || actualErr.Op != expectedErr.Op {
		summary := op.Name + " failed without a *spec.Error that names the method"
		return newMismatch(steps, summary, expected, &oracle.Difference{Actual: actual, Expected: expected.Result}).setRule(spec.RuleErrors)
	}
	return nil
}

// checkExport returns the mismatch for a difference between the exports after the last of the steps.
func checkExport(steps []script.Step, expected oracle.ExpectedResult, difference *oracle.Difference) *mismatch {
	if difference == nil {
		return nil
	}
	op := script.DescribeCall(steps[len(steps)-1].Call)
	found := newMismatch(append(slices.Clone(steps), exportStep), op.Name+" stored unexpected data, as the export shows", expected, difference)
	switch {
	case op.ReadOnly:
		return found.setRule(spec.RulePureReads)
	case expected.Err == nil:
		return found
	}
	found.summary = op.Name + " failed but changed the store, as the export shows"
	switch op.Zero.(type) {
	case script.RecordChunks, script.RecordTurns, script.Flush:
		return found.setRule(spec.RuleAtomicBatch)
	case script.RecordGenuiCalls:
		return found.setRule(spec.RuleTelemetry)
	case script.Import:
		return found.setRule(spec.RuleImport)
	}
	return found.setRule(spec.RuleAtomicCall)
}

func newMismatch(steps []script.Step, summary string, expected oracle.ExpectedResult, difference *oracle.Difference) *mismatch {
	found := &mismatch{steps: steps, rules: expected.Rules, hasSpecificRule: len(expected.Rules) > 1, summary: summary, Difference: difference}
	if len(expected.Rules) == 0 { // only reopening has no rule in the model
		return found.setRule(spec.RuleDurable)
	}
	if rule, ok := findRuleByValue(difference.Actual, difference.Expected); ok {
		return found.setRule(rule)
	}
	if rule, ok := findRuleByField(difference.Path); ok && !found.hasSpecificRule {
		return found.setRule(rule)
	}
	return found
}

func (m *mismatch) setRule(rule spec.Rule) *mismatch {
	m.rules, m.hasSpecificRule = []spec.Rule{rule}, true
	return m
}

// findRuleByValue returns the violated rule if actual is a lossy conversion of expected.
func findRuleByValue(actual, expected any) (spec.Rule, bool) {
	if reflect.TypeOf(actual) != reflect.TypeOf(expected) {
		return spec.Rule{}, false
	}
	switch expected := expected.(type) {
	case spec.JSON:
		return spec.RuleOpaqueJSON, reflect.DeepEqual(decodeJSON(actual.(spec.JSON)), decodeJSON(expected))
	case string:
		actual := actual.(string)
		beforeNUL, _, _ := strings.Cut(expected, "\x00")
		return spec.RuleExactText, expected != "" && removeUnsafeBytes(expected) != expected && (removeUnsafeBytes(actual) == removeUnsafeBytes(expected) || actual == beforeNUL)
	case time.Time:
		actual := actual.(time.Time)
		return spec.RuleTimes, actual.Truncate(time.Millisecond).Equal(expected)
	case *int64:
		return spec.RuleAbsent, getOrZero(actual.(*int64)) == getOrZero(expected)
	case *spec.Cost:
		return spec.RuleAbsent, getOrZero(actual.(*spec.Cost)) == getOrZero(expected)
	}
	return spec.Rule{}, false
}

func decodeJSON(value spec.JSON) (decoded any) {
	if value != "" && json.Unmarshal([]byte(value), &decoded) != nil {
		return value
	}
	return decoded
}

// removeUnsafeBytes removes NUL and invalid UTF-8, which database engines often drop or replace.
func removeUnsafeBytes(text string) string {
	return strings.NewReplacer("\x00", "", "\ufffd", "").Replace(strings.ToValidUTF8(text, ""))
}

func getOrZero[T any](p *T) T { return *cmp.Or(p, new(T)) }

// findRuleByField returns the rule of a field that has its own, regardless of the call that returned it.
func findRuleByField(path string) (spec.Rule, bool) {
	switch field := path[strings.LastIndex(path, ".")+1:]; {
	case strings.Contains(path, ".Approvals"):
		return spec.RuleApprovals, true
	case field == "UpdatedAt" && !strings.Contains(path, ".Feedback"):
		return spec.RuleUpdatedAt, true
	case field == "LastMessagePreview":
		return spec.RuleThreadList, true
	case field == "ByteLength", field == "ChunkCount", field == "FirstOffset":
		return spec.RuleStreamCounters, true
	}
	return spec.Rule{}, false
}
