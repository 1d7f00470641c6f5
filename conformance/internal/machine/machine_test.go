package machine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/gen"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

func newMemoryEnv(wrap func(spec.Store) spec.Store) *check.Env {
	return &check.Env{Seed: 1, Checks: 20, Target: check.Target{Open: func(_ context.Context, _ string, options ...spec.Option) (spec.Store, error) {
		store, err := memory.New(options...)
		return wrap(store), err
	}}}
}

// FuzzMachine lets the fuzzer's coverage guide the generators.
func FuzzMachine(f *testing.F) {
	f.Add([]byte(strings.Repeat("every draw takes eight bytes of the input", 20_000)))
	f.Fuzz(rapid.MakeFuzz(func(t *rapid.T) {
		plan := gen.Plan{Focus: rapid.SampledFrom(gen.ListFocuses()).Draw(t, "focus"), Steps: rapid.IntRange(1, 30).Draw(t, "steps")}
		env := newMemoryEnv(func(s spec.Store) spec.Store { return s })
		if failure := DiagnoseScript(t.Context(), env, gen.NewScriptGenerator(plan).Draw(t, "script"), spec.RuleVerify); failure != nil {
			t.Fatalf("%v\n%s", failure, strings.Join(failure.Script, "\n"))
		}
	}))
}

// alwaysReportsRunEnded returns true for a run that had already ended.
type alwaysReportsRunEnded struct{ spec.Store }

func (s alwaysReportsRunEnded) RecordRunEnd(ctx context.Context, end spec.RunEnd) (bool, error) {
	_, err := s.Store.RecordRunEnd(ctx, end)
	return err == nil, err
}

// keepsLastChunk keeps the last of a batch's chunks at one offset.
type keepsLastChunk struct{ spec.Store }

func (s keepsLastChunk) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	chunks = slices.Clone(chunks)
	slices.Reverse(chunks)
	return s.Store.RecordChunks(ctx, stream, chunks)
}

// opensBeforeValidation opens the stream before it validates the batch.
type opensBeforeValidation struct{ spec.Store }

func (s opensBeforeValidation) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	_, _ = s.Store.RecordChunks(ctx, stream, nil) // the next call returns the same error
	return s.Store.RecordChunks(ctx, stream, chunks)
}

// truncatesAtNUL stores content as a C string.
type truncatesAtNUL struct{ spec.Store }

func (s truncatesAtNUL) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	input.Content, _, _ = strings.Cut(input.Content, "\x00")
	return s.Store.AppendMessage(ctx, threadID, input)
}

// updatesOnRead sets UpdatedAt when a thread is read.
type updatesOnRead struct{ spec.Store }

func (s updatesOnRead) GetThread(ctx context.Context, threadID string) (spec.ThreadDetail, error) {
	defer s.UpdateThread(ctx, threadID, spec.ThreadPatch{}) //nolint:errcheck // the read reports any error
	return s.Store.GetThread(ctx, threadID)
}

func TestFailureHasRuleAndMinimalScript(t *testing.T) {
	for _, fault := range []struct {
		focus gen.Focus
		rule  spec.Rule
		wrap  func(spec.Store) spec.Store
	}{
		{gen.Runs, spec.RuleRunFirstTerminalWins, func(s spec.Store) spec.Store { return alwaysReportsRunEnded{s} }},
		{gen.Transcripts, spec.RuleIdempotentOffsets, func(s spec.Store) spec.Store { return keepsLastChunk{s} }},
		{gen.Transcripts, spec.RuleAtomicBatch, func(s spec.Store) spec.Store { return opensBeforeValidation{s} }},
		{gen.Threads, spec.RuleExactText, func(s spec.Store) spec.Store { return truncatesAtNUL{s} }},
		{gen.Threads, spec.RulePureReads, func(s spec.Store) spec.Store { return updatesOnRead{s} }},
	} {
		t.Run(fault.rule.Name, func(t *testing.T) {
			env := newMemoryEnv(fault.wrap)
			err := ListChecks()[slices.Index(gen.ListFocuses(), fault.focus)].Run(t.Context(), env)
			failure, ok := errors.AsType[*check.Failure](err)
			if !ok {
				t.Fatalf("actual %v, expected a failure", err)
			}
			if failure.Rule != fault.rule || len(failure.Script) > 6 || failure.Actual == failure.Expected {
				t.Errorf("expected %s in at most 6 calls, actual %v\n%s", fault.rule.Name, failure, strings.Join(failure.Script, "\n"))
			}
			if !isLastResultUnexpected(t, env, failure.Script) {
				t.Errorf("the printed script does not reproduce the failure:\n%s", strings.Join(failure.Script, "\n"))
			}
		})
	}
}

func isLastResultUnexpected(t *testing.T, env *check.Env, lines []string) (differs bool) {
	t.Helper()
	fixture, err := env.NewFixture(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	model := oracle.New()
	for _, line := range lines {
		step, err := script.ParseStep([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		differs = oracle.CompareResults(fixture.Do(t.Context(), step), model.RunStep(step).Result) != nil
	}
	if err := fixture.CloseAndRemove(); err != nil {
		t.Fatal(err)
	}
	return differs
}
