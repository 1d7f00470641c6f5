package history

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/model"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

func newEvent(client int, start, end int64, call script.Call, result any) event {
	return event{Call: call, At: build.StartTime, client: client, concurrent: true, start: start, end: end, result: script.Result{OK: result}}
}

// getFailure checks h as the history of a store that is correct under sequential calls.
func getFailure(t *testing.T, h history, timeout time.Duration) *check.Failure {
	t.Helper()
	env := &check.Env{Target: check.Target{Open: func(_ context.Context, _ string, options ...spec.Option) (spec.Store, error) {
		return model.New().Open(options...)
	}}}
	err := checkHistory(t.Context(), env, h, spec.Rule{}, timeout)
	failure, ok := errors.AsType[*check.Failure](err)
	if err != nil && !ok {
		t.Fatal(err)
	}
	return failure
}

func TestCheckHistory(t *testing.T) {
	newWrite := func(client int, start, end int64, added int) event {
		return newEvent(client, start, end, build.NewChunkBatch(newLongLivedStream("s"), build.NewChunkRange(0, 1, "a")...), added)
	}
	newEmptyRead := func(start, end int64) event {
		return newEvent(2, start, end, script.ReadChunks{Stream: "s"}, []spec.Chunk{})
	}
	for name, c := range map[string]struct {
		history      history
		violatedRule spec.Rule
	}{
		"a read concurrent with a write may miss it": {history: history{newWrite(0, 1, 3, 1), newEmptyRead(2, 4)}},
		"a read after a write must see it":           {history{newWrite(0, 1, 2, 1), newEmptyRead(3, 4)}, spec.RuleLinearizable},
		"the write that returns last may win":        {history: history{newWrite(0, 1, 3, 0), newWrite(1, 2, 4, 1)}},
		"two writes of one offset must not both win": {history{newWrite(0, 1, 3, 1), newWrite(1, 2, 4, 1)}, spec.RuleIdempotentOffsets},
	} {
		t.Run(name, func(t *testing.T) {
			var violatedRule spec.Rule
			if failure := getFailure(t, c.history, searchTimeout); failure != nil {
				violatedRule = failure.Rule
			}
			if violatedRule != c.violatedRule {
				t.Errorf("violated rule = %q, expected %q", violatedRule.Name, c.violatedRule.Name)
			}
		})
	}
}

func TestSearchTimeoutIsAFailure(t *testing.T) {
	// No order explains the read, and there are 2^40 sets of writes to try before it.
	var h history
	for i := range 40 {
		h = append(h, newEvent(i, 1, 2, build.NewRun(fmt.Sprint("r", i)), nil))
	}
	h = append(h, newEvent(0, 3, 4, script.CountStreams{}, 1))
	if failure := getFailure(t, h, 10*time.Millisecond); failure == nil || !strings.Contains(failure.Summary, "timed out") {
		t.Errorf("failure = %v, expected a search timeout", failure)
	}
}

func TestVisualizationEscapesStoredMarkup(t *testing.T) {
	entries := build.NewChunkRange(0, 1, "<img src=x>")
	failure := getFailure(t, history{
		newEvent(0, 1, 2, build.NewChunkBatch(newLongLivedStream("s"), entries...), 1),
		newEvent(0, 3, 4, script.ReadChunks{Stream: "s"}, append(entries, entries...)),
	}, searchTimeout)
	// The page embeds its labels as JSON, so markup in one would be escaped once.
	if strings.Contains(failure.VisualizationHTML, "<img") || strings.Count(failure.VisualizationHTML,
		`\u003cimg`) != strings.Count(failure.VisualizationHTML, `\\u003cimg`) {
		t.Error("VisualizationHTML has a label with unescaped markup")
	}
	if !strings.Contains(failure.VisualizationHTML, "img src=x") {
		t.Error("VisualizationHTML does not contain the chunk text")
	}
}

func TestGeneratedIDsMayDifferButNotRepeat(t *testing.T) {
	joinNormalizedIDs := func(ids ...int64) (joined string) {
		var thread spec.ThreadDetail
		for _, id := range ids {
			thread.Messages = append(thread.Messages, spec.Message{ID: formatGeneratedID(id)})
		}
		normalizeIDs(thread)
		for _, message := range thread.Messages {
			joined += message.ID
		}
		return joined
	}
	if joinNormalizedIDs(7, 3) != joinNormalizedIDs(1, 2) || joinNormalizedIDs(7, 7) == joinNormalizedIDs(1, 2) {
		t.Errorf("7 3 became %s, 7 7 became %s and 1 2 became %s", joinNormalizedIDs(7, 3), joinNormalizedIDs(7, 7), joinNormalizedIDs(1, 2))
	}
}
