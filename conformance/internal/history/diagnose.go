package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/machine"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// checkHistory returns nil only if h is linearizable with respect to the model. If the
// calls also fail sequentially, it reports that simpler failure.
func checkHistory(ctx context.Context, env *check.Env, h history, planRule spec.Rule, timeout time.Duration) error {
	result, info := h.searchLinearization(timeout)
	if result == porcupine.Ok {
		return nil
	}
	failure := &check.Failure{Rule: spec.RuleLinearizable, Summary: "the linearizability search timed out"}
	if result == porcupine.Illegal {
		firstViolation := h.findViolation(info)
		if sequentialFailure := machine.DiagnoseScript(ctx, env, h.listSteps(), firstViolation.getGeneralRule()); sequentialFailure != nil {
			return sequentialFailure
		}
		// Conflicting writes identify the rule better than a read of their result does.
		writes := slices.DeleteFunc(slices.Clone(h), event.isReadOnly)
		if result, info := writes.searchLinearization(timeout); result == porcupine.Illegal {
			firstViolation = writes.findViolation(info)
		}
		failure = firstViolation.newFailure(planRule)
	}
	failure.Script = check.FormatSteps(h.listSteps())
	var page strings.Builder
	if err := porcupine.Visualize(porcupineModel, info, &page); err != nil {
		return fmt.Errorf("visualizing a history: %w (%w)", err, failure)
	}
	failure.VisualizationHTML = page.String()
	return failure
}

// A violation is the first event that is missing from the longest partial linearization.
type violation struct {
	event
	expected      oracle.ExpectedResult
	concurrentOps []string // the operations that overlapped with it
}

func (h history) findViolation(info porcupine.LinearizationInfo) violation {
	orders := append(slices.Concat(info.PartialLinearizations()...), nil) // MaxFunc requires an element.
	longest := slices.MaxFunc(orders, func(a, b []int) int { return cmp.Or(len(a)-len(b), slices.Compare(b, a)) })
	lastState := porcupineModel.Init().(*state)
	for _, i := range longest {
		_, lastState = lastState.applyEvent(h[i])
	}
	var index int
	for slices.Contains(longest, index) {
		index++
	}
	firstViolation := violation{event: h[index]}
	firstViolation.expected, _ = lastState.applyEvent(firstViolation.event)
	for i, e := range h {
		if i != index && e.start < firstViolation.end && firstViolation.start < e.end && !slices.Contains(firstViolation.concurrentOps, e.Op()) {
			firstViolation.concurrentOps = append(firstViolation.concurrentOps, e.Op())
		}
	}
	return firstViolation
}

func (v violation) getGeneralRule() spec.Rule {
	if len(v.expected.Rules) == 0 {
		return spec.RuleLinearizable
	}
	return v.expected.Rules[len(v.expected.Rules)-1]
}

func (v violation) selectRule(planRule spec.Rule) spec.Rule {
	switch v.Call.(type) {
	case script.Export, script.ExportActor:
		if v.concurrent {
			return cmp.Or(planRule, spec.RuleExport)
		}
	case script.Verify:
		return spec.RuleVerify
	}
	if v.isReadOnly() || spec.KindOf(v.result.Err) == spec.KindStorage {
		return cmp.Or(planRule, spec.RuleLinearizable)
	}
	return cmp.Or(planRule, v.expected.Rules[0])
}

func (v violation) newFailure(planRule spec.Rule) *check.Failure {
	summary := "no linearization explains the result of " + v.Op()
	if len(v.concurrentOps) > 0 {
		summary += ", which ran concurrently with " + strings.Join(v.concurrentOps, ", ")
	}
	difference := oracle.CompareResults(v.result, v.expected.Result)
	if difference.Path != "" {
		summary += " (at " + difference.Path + ")"
	}
	summary += "; the script has the calls in the order of their return, and passes when run sequentially"
	return check.NewMismatch(v.selectRule(planRule), summary, difference.Actual, difference.Expected)
}

// describeEvent returns the label of e in the visualization.
func describeEvent(e event) string {
	return escapeMarkup(fmt.Sprintf("%s %.100s → %.100s", e.Op(), oracle.FormatValue(e.Call), oracle.FormatValue(e.result)))
}

// escapeMarkup uses JSON escapes, because the visualization's tooltips render text as HTML.
var escapeMarkup = strings.NewReplacer("<", `\u003c`, "&", `\u0026`).Replace
