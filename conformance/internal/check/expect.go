package check

import (
	"fmt"
	"iter"
	"slices"

	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

func (f *Fixture) formatPrefix() string {
	if f.After == "" {
		return ""
	}
	return "after " + f.After + ", "
}

// Failf aborts the case with a failure of f.Rule.
func (f *Fixture) Failf(format string, args ...any) {
	AbortOnError(&Failure{Rule: f.Rule, Summary: f.formatPrefix() + fmt.Sprintf(format, args...)})
}

// ReportMismatch aborts the case with a failure of f.Rule that shows both values.
func (f *Fixture) ReportMismatch(summary string, actual, expected any) {
	AbortOnError(NewMismatch(f.Rule, f.formatPrefix()+summary, actual, expected))
}

// ExpectSuccess requires the error of operation to be nil.
func (f *Fixture) ExpectSuccess(operation string, err error) {
	if err != nil {
		f.Failf("%s failed: %v", operation, err)
	}
}

// ExpectErrorKind requires the error of operation to be of the given kind.
func (f *Fixture) ExpectErrorKind(operation string, err error, kind spec.Kind) {
	if err == nil {
		f.ReportMismatch(operation+" returned no error", "success", kind)
	} else if spec.KindOf(err) != kind {
		f.ReportMismatch(operation+" returned the wrong kind of error", script.Result{Err: err}, kind)
	}
}

// ExpectEqual requires equal values. A failure names them as subject.
func (f *Fixture) ExpectEqual(subject string, actual, expected any) {
	f.ExpectNoDifference(subject, oracle.CompareValues(actual, expected))
}

// ExpectNoDifference requires a comparison of subject to have returned nil.
func (f *Fixture) ExpectNoDifference(subject string, difference *oracle.Difference) {
	if difference == nil {
		return
	}
	if difference.Path != "" {
		subject += " (at " + difference.Path + ")"
	}
	f.ReportMismatch("unexpected value for "+subject, difference.Actual, difference.Expected)
}

// RunCalls runs calls that must succeed on the primary handle.
func (f *Fixture) RunCalls(calls ...script.Call) {
	for _, call := range calls {
		f.ExpectSuccess(call.Op(), f.TryCall(call).Err)
	}
}

// RunCallsOn runs calls that must succeed on store.
func (f *Fixture) RunCallsOn(store spec.Store, calls ...script.Call) {
	for _, call := range calls {
		f.ExpectSuccess(call.Op(), f.TryCallOn(store, call).Err)
	}
}

// GetResult returns the result of a call that must succeed on the primary handle.
func (f *Fixture) GetResult[T any](call script.Call) T {
	result := f.TryCall(call)
	f.ExpectSuccess(call.Op(), result.Err)
	return result.OK.(T)
}

// GetResultOn returns the result of a call that must succeed on store.
func (f *Fixture) GetResultOn[T any](store spec.Store, call script.Call) T {
	result := f.TryCallOn(store, call)
	f.ExpectSuccess(call.Op(), result.Err)
	return result.OK.(T)
}

// GetExport returns the export of the primary handle.
func (f *Fixture) GetExport() []spec.Record { return f.GetResult[[]spec.Record](script.Export{}) }

// ExpectResult requires call to return expected.
func (f *Fixture) ExpectResult(call script.Call, expected any) {
	f.ExpectEqual("the result of "+call.Op(), f.GetResult[any](call), expected)
}

// ExpectVerified requires Verify to report no problem.
func (f *Fixture) ExpectVerified() { f.ExpectResult(script.Verify{}, []spec.Problem{}) }

// ExpectExport requires the export to equal one of candidates. A failure shows the
// first difference from the candidate with the longest common prefix.
func (f *Fixture) ExpectExport(candidates iter.Seq[[]spec.Record]) {
	actual, longestPrefix := f.GetExport(), -1
	var nearest []spec.Record
	var lengths []int
	for expected := range candidates {
		prefix := 0
		for prefix < min(len(actual), len(expected)) && oracle.CompareValues(actual[prefix], expected[prefix]) == nil {
			prefix++
		}
		if prefix == len(actual) && prefix == len(expected) {
			return
		}
		if lengths = append(lengths, len(expected)); prefix > longestPrefix {
			nearest, longestPrefix = expected, prefix
		}
	}
	slices.Sort(lengths)
	summary := fmt.Sprintf("the export differs at record %d (it has %d records, expected one of %v)", longestPrefix+1, len(actual), slices.Compact(lengths))
	f.ReportMismatch(summary, getRecord(actual, longestPrefix), getRecord(nearest, longestPrefix))
}

func getRecord(records []spec.Record, index int) any {
	if index == len(records) {
		return "the end of the export"
	}
	return records[index]
}
