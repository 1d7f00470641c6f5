package mutants

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"github.com/agentstore/agentstore/spec"
)

var valueMutants = []mutant{
	newMutant[truncatesTextAtNUL](spec.RuleExactText),
	newMutant[repairsUTF8](spec.RuleExactText),
	newMutant[reencodesJSON](spec.RuleOpaqueJSON),
	newMutant[nullIsAbsent](spec.RuleOpaqueJSON),
	newMutant[idsIgnoreCase](spec.RuleIDs),
	newMutant[ignoresIDSource](spec.RuleIDs),
	newMutant[truncatesTimesToSeconds](spec.RuleTimes),
	newMutant[returnsLocalTime](spec.RuleTimes),
	newMutant[zeroCostIsUnpriced](spec.RuleAbsent),
	newMutant[negativeLimitIsNoLimit](spec.RuleValidation),
	newMutant[limitIsOffByOne](spec.RuleLimits),
}

type truncatesTextAtNUL struct{ *baseStore }

func (s truncatesTextAtNUL) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	input.Content, _, _ = strings.Cut(input.Content, "\x00")
	return s.Store.AppendMessage(ctx, threadID, input)
}

type repairsUTF8 struct{ *baseStore }

func (s repairsUTF8) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	chunks = editItems(chunks, func(c *spec.Chunk) { c.Text = strings.ToValidUTF8(c.Text, "\uFFFD") })
	return s.Store.RecordChunks(ctx, stream, chunks)
}

type reencodesJSON struct{ *baseStore }

func (s reencodesJSON) RecordToolCall(ctx context.Context, call spec.ToolCallStart) error {
	var decoded any
	if json.Unmarshal([]byte(call.Input), &decoded) == nil {
		encoded, _ := json.Marshal(decoded)
		call.Input = spec.JSON(encoded)
	}
	return s.Store.RecordToolCall(ctx, call)
}

type nullIsAbsent struct{ *baseStore }

func (s nullIsAbsent) UpdateToolCall(ctx context.Context, update spec.ToolCallUpdate) (bool, error) {
	if update.Output == "null" {
		update.Output = ""
	}
	return s.Store.UpdateToolCall(ctx, update)
}

type idsIgnoreCase struct{ *baseStore }

func (s idsIgnoreCase) CreateThread(ctx context.Context, input spec.ThreadInput) (spec.Thread, error) {
	if _, err := s.GetThreadActorRef(ctx, strings.ToLower(input.ID)); err == nil {
		input.ID = strings.ToLower(input.ID)
	}
	return s.Store.CreateThread(ctx, input)
}

type ignoresIDSource struct{ *baseStore }

func (s ignoresIDSource) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	input.ID = cmp.Or(input.ID, rand.Text())
	return s.Store.AppendMessage(ctx, threadID, input)
}

type truncatesTimesToSeconds struct{ *baseStore }

func (s truncatesTimesToSeconds) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	input.SentAt = input.SentAt.Truncate(time.Second)
	return s.Store.AppendMessage(ctx, threadID, input)
}

type returnsLocalTime struct{ *baseStore }

func (s returnsLocalTime) GetThread(ctx context.Context, threadID string) (spec.ThreadDetail, error) {
	thread, err := s.Store.GetThread(ctx, threadID)
	thread.CreatedAt = thread.CreatedAt.In(time.FixedZone("", 3600))
	return thread, err
}

type zeroCostIsUnpriced struct{ *baseStore }

func (s zeroCostIsUnpriced) RecordUsage(ctx context.Context, input spec.UsageInput) error {
	if input.Cost != nil && *input.Cost == 0 {
		input.Cost = nil
	}
	return s.Store.RecordUsage(ctx, input)
}

type negativeLimitIsNoLimit struct{ *baseStore }

func (s negativeLimitIsNoLimit) ListThreads(ctx context.Context, actorRef string, limit *int) ([]spec.Thread, error) {
	if limit != nil && *limit < 0 {
		limit = nil
	}
	return s.Store.ListThreads(ctx, actorRef, limit)
}

type limitIsOffByOne struct{ *baseStore }

func (s limitIsOffByOne) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	if spec.SizeOf(input).Bytes == spec.MaxRecordBytes {
		input.Content += "."
	}
	return s.Store.AppendMessage(ctx, threadID, input)
}
