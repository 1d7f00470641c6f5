package machine

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/model"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/internal/wire"
)

// shrinkTimeout bounds the search; a partly shrunk script still reproduces the failure.
const shrinkTimeout = 15 * time.Second

// A shrinker works on the script itself rather than on the generator's random choices, so that
// it handles written scenarios as well as generated cases.
type shrinker struct {
	ctx      context.Context
	env      *check.Env
	smallest *mismatch
}

func shrinkScript(ctx context.Context, env *check.Env, found *mismatch) *mismatch {
	ctx, cancel := context.WithTimeout(ctx, shrinkTimeout)
	defer cancel()
	s := shrinker{ctx, env, found}
	s.inlineGeneratedIDs()
	for before := (*mismatch)(nil); before != s.smallest; {
		before = s.smallest
		s.dropSteps()
		s.simplifyCalls()
	}
	return s.smallest
}

// tryCandidate keeps steps if they violate one of the rules that applied to the smallest mismatch so far.
func (s *shrinker) tryCandidate(steps []script.Step) bool {
	if s.ctx.Err() != nil || !isDeterministic(steps) {
		return false
	}
	found := findFirstMismatch(s.ctx, s.env, steps)
	if found == nil || !slices.Contains(s.smallest.rules, found.rules[0]) || s.smallest.hasSpecificRule && !found.hasSpecificRule || reflect.DeepEqual(found.steps, s.smallest.steps) {
		return false
	}
	s.smallest = found
	return true
}

// isDeterministic reports whether steps begin by fixing the clock and the ids.
func isDeterministic(steps []script.Step) bool {
	configure, ok := steps[0].Call.(script.Configure)
	return ok && configure.IDPrefix != nil && !steps[0].At.IsZero()
}

// inlineGeneratedIDs writes each generated id into the call that created it, so that dropping a step renumbers nothing.
func (s *shrinker) inlineGeneratedIDs() {
	steps, reference := slices.Clone(s.smallest.steps), oracle.New()
	for i, step := range steps {
		call, result := model.CopyValue(reflect.ValueOf(step.Call)), reflect.ValueOf(reference.RunStep(step).OK)
		if id := call.FieldByName("ID"); id.IsValid() && id.IsZero() && result.Kind() == reflect.Struct && result.FieldByName("ID").IsValid() {
			id.Set(result.FieldByName("ID"))
			steps[i].Call = call.Interface().(script.Call)
		}
	}
	s.tryCandidate(steps)
}

// dropSteps removes ranges of steps of decreasing length, but never the first step.
func (s *shrinker) dropSteps() {
	for length := len(s.smallest.steps) / 2; length > 0; length /= 2 {
		for end := len(s.smallest.steps) - 1; end-length > 0; end = min(end-length, len(s.smallest.steps)-1) {
			steps := slices.Clone(s.smallest.steps)
			for _, dropped := range slices.Backward(steps[end-length : end]) {
				if steps[end].At.IsZero() {
					steps[end].At = dropped.At
				}
			}
			s.tryCandidate(slices.Delete(steps, end-length, end))
		}
	}
}

// simplifyCalls removes the fields and list entries that the mismatch does not depend on.
func (s *shrinker) simplifyCalls() {
	for i := range len(s.smallest.steps) {
		for editIndex := 0; i < len(s.smallest.steps) && s.ctx.Err() == nil; {
			steps := slices.Clone(s.smallest.steps)
			call := model.CopyValue(reflect.ValueOf(steps[i].Call))
			edits := listSimplifications(call)
			if !steps[i].At.IsZero() {
				edits = slices.Insert(edits, 0, func() { steps[i].At = time.Time{} })
			}
			if editIndex >= len(edits) {
				break
			}
			edits[editIndex]()
			if steps[i].Call = call.Interface().(script.Call); !s.tryCandidate(steps) {
				editIndex++
			}
		}
	}
}

// listSimplifications returns alternative edits, each of which removes a part of v in place.
func listSimplifications(v reflect.Value) (edits []func()) {
	switch v.Kind() {
	case reflect.Pointer:
		return listSimplifications(v.Elem())
	case reflect.Slice:
		for length := v.Len(); length > 0; length /= 2 {
			for end := v.Len(); end >= length; end -= length {
				edits = append(edits, func() { v.Set(reflect.AppendSlice(v.Slice(0, end-length), v.Slice(end, v.Len()))) })
			}
		}
		for i := range min(v.Len(), 8) {
			edits = append(edits, listSimplifications(v.Index(i))...)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !value.IsZero() {
				if wire.IsOptional(field) {
					edits = append(edits, value.SetZero)
				}
				edits = append(edits, listSimplifications(value)...)
			}
		}
	}
	return edits
}
