package spec

import (
	"context"
	"math"
	"slices"
	"time"
)

// Usage stores each actor's token usage and cost. A row belongs to the day on which it was
// recorded. The latency of a total depends on the number of days, not of rows. A reversed
// range of days is empty.
type Usage interface {
	// RecordUsage adds a row. Repeating an id for the same actor changes nothing.
	RecordUsage(ctx context.Context, input UsageInput) error
	// QuotaToday returns the tokens that an actor used on one day.
	QuotaToday(ctx context.Context, actorRef string, day Day) (usedTokens int64, err error)
	// UsageBetween totals an actor's usage over a range of days, inclusive.
	UsageBetween(ctx context.Context, actorRef string, fromDay, toDay Day) (Totals, error)
	// UsageByDay groups the totals of UsageBetween by day and then model, both ascending.
	UsageByDay(ctx context.Context, actorRef string, fromDay, toDay Day) ([]DailyUsage, error)
}

// Day is a day in UTC, written YYYY-MM-DD.
type Day string

// DayOf returns the day in UTC on which t falls.
func DayOf(t time.Time) Day { return Day(t.UTC().Format(time.DateOnly)) }

// Valid reports whether d is a date in exactly that form.
func (d Day) Valid() bool {
	_, err := time.Parse(time.DateOnly, string(d))
	return err == nil
}

// Purpose is the reason for a model call.
type Purpose string

// The purposes. All of them count towards totals.
const (
	PurposeChat             Purpose = "chat"
	PurposeTitle            Purpose = "title"
	PurposeFollowUps        Purpose = "follow_ups"
	PurposeSummary          Purpose = "summary"
	PurposeEmbedding        Purpose = "embedding"
	PurposeStructuredOutput Purpose = "structured_output"
)

// Valid reports whether p is one of the constants.
func (p Purpose) Valid() bool {
	return slices.Contains([]Purpose{PurposeChat, PurposeTitle, PurposeFollowUps, PurposeSummary, PurposeEmbedding, PurposeStructuredOutput}, p)
}

// TokenUsage has the token counts of one model call.
type TokenUsage struct {
	InputTokens      int64  `json:"inputTokens"`
	OutputTokens     int64  `json:"outputTokens"`
	CacheWriteTokens *int64 `json:"cacheWriteTokens,omitzero"` // a part of the input
	CacheReadTokens  *int64 `json:"cacheReadTokens,omitzero"`  // a part of the input
	ReasoningTokens  *int64 `json:"reasoningTokens,omitzero"`  // a part of the output
	Cost             *Cost  `json:"costUsd,omitzero"`          // stored, but not included in totals
}

// UsageInput is the usage of one model call.
type UsageInput struct {
	ID         string     `json:"id,omitzero"` // unique for the actor; generated if empty
	ThreadID   string     `json:"threadId"`
	ActorRef   string     `json:"actorRef"`
	MessageID  string     `json:"messageId,omitzero"`
	RunID      string     `json:"runId,omitzero"`
	ModelID    string     `json:"modelId"`
	Purpose    Purpose    `json:"purpose"`
	Usage      TokenUsage `json:"usage"`
	Cost       *Cost      `json:"costUsd,omitzero"` // nil means unknown, which differs from 0
	CostSource CostSource `json:"costSource,omitzero"`
}

// UsageRow is a stored [UsageInput].
type UsageRow struct {
	UsageInput
	CreatedAt time.Time `json:"createdAt"`
}

// Totals is a sum of usage rows. Each field saturates at [math.MaxInt64].
type Totals struct {
	UsedTokens    int64 `json:"usedTokens"` // input plus output
	Cost          Cost  `json:"costUsd"`
	EstimatedCost Cost  `json:"estimatedCostUsd"` // the part of Cost that is an estimate
}

// DailyUsage is an actor's usage of one model on one day.
type DailyUsage struct {
	Day     Day    `json:"day"`
	ModelID string `json:"modelId"`
	Totals
}

// SumUsage totals rows by the rule that every store uses.
func SumUsage(rows ...UsageInput) Totals {
	var sum Totals
	for _, row := range rows {
		rowTotals := Totals{UsedTokens: addSaturating(row.Usage.InputTokens, row.Usage.OutputTokens)}
		if row.Cost != nil {
			rowTotals.Cost = *row.Cost
		}
		if row.CostSource == CostEstimate {
			rowTotals.EstimatedCost = rowTotals.Cost
		}
		sum = sum.Plus(rowTotals)
	}
	return sum
}

// Plus adds two totals.
func (t Totals) Plus(other Totals) Totals {
	return Totals{
		UsedTokens:    addSaturating(t.UsedTokens, other.UsedTokens),
		Cost:          addSaturating(t.Cost, other.Cost),
		EstimatedCost: addSaturating(t.EstimatedCost, other.EstimatedCost),
	}
}

func addSaturating[N ~int64](a, b N) N {
	if b > 0 && a > math.MaxInt64-b {
		return math.MaxInt64
	}
	return a + b
}
