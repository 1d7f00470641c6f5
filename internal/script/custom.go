package script

import (
	"context"
	"iter"

	"github.com/agentstore/agentstore/spec"
)

// The calls whose fields do not follow from the parameters of a method. The
// generator declares no type for a name that this file declares.
//
//nolint:revive // each is documented as the method or function of spec that has its name
type (
	UpdateThread struct {
		ThreadID string
		Patch    spec.ThreadPatch // nested, where other structs are embedded
	}
	ClaimActiveStream struct {
		ThreadID, RunID string
		Replacing       string `json:",omitzero"`
	}
	SetActiveStream struct {
		ThreadID string
		RunID    string `json:",omitzero"`
	}
	FailUnsettledToolCalls struct {
		RunID  string
		Reason string `json:"error"`
	}
	Flush struct {
		spec.StreamInput
		Source *spec.Window `json:",omitzero"`
	}
	Follow struct {
		Stream string
		From   int64
		Limit  int `json:",omitzero"` // the maximum number of events, or 0 for all
	}
	Import         struct{ Records []spec.Record }
	ClearActiveRun struct{ ThreadID, RunID string }
	SumUsage       struct{ Rows []UsageRow }
)

// Quota is the result of [QuotaToday].
type Quota struct{ UsedTokens int64 }

// UsageRow has the fields of a usage row that [SumUsage] reads.
type UsageRow struct {
	InputTokens, OutputTokens int64
	Cost                      *spec.Cost      `json:"costUsd,omitzero"`
	CostSource                spec.CostSource `json:",omitzero"`
}

// A customCall converts its arguments or its result, so [RunCall] cannot call its method directly.
type customCall interface {
	runOn(context.Context, spec.Store) (any, error)
}

func (ClearActiveRun) Op() string { return "clearActiveRun" }
func (SumUsage) Op() string       { return "sumUsage" }

func (c ClearActiveRun) runOn(ctx context.Context, store spec.Store) (any, error) { //nolint:unparam // implements customCall
	return nil, spec.ClearActiveRun(ctx, store, c.ThreadID, c.RunID)
}

func (c SumUsage) runOn(context.Context, spec.Store) (any, error) {
	rows := make([]spec.UsageInput, len(c.Rows))
	for i, row := range c.Rows {
		if !row.isValid() {
			return nil, newInvalidError(c, "rows[%d] has a count, cost or source that no usage row can have", i)
		}
		tokens := spec.TokenUsage{InputTokens: row.InputTokens, OutputTokens: row.OutputTokens}
		rows[i] = spec.UsageInput{Usage: tokens, Cost: row.Cost, CostSource: row.CostSource}
	}
	return spec.SumUsage(rows...), nil
}

func (r UsageRow) isValid() bool {
	return min(r.InputTokens, r.OutputTokens) >= 0 && max(r.InputTokens, r.OutputTokens) <= spec.MaxCount &&
		(r.Cost == nil || *r.Cost >= 0 && *r.Cost <= spec.MaxCost) &&
		(r.CostSource == "" || r.CostSource.Valid())
}

func (c QuotaToday) runOn(ctx context.Context, store spec.Store) (any, error) {
	usedTokens, err := store.QuotaToday(ctx, c.ActorRef, c.Day)
	return Quota{usedTokens}, err
}

func (EphemeralRetention) runOn(_ context.Context, store spec.Store) (any, error) { //nolint:unparam // implements customCall
	return store.EphemeralRetention().Milliseconds(), nil
}

func (c Flush) runOn(ctx context.Context, store spec.Store) (any, error) {
	if c.Source == nil {
		return store.Flush(ctx, c.StreamInput, nil)
	}
	return store.Flush(ctx, c.StreamInput, *c.Source)
}

func (c Follow) runOn(ctx context.Context, store spec.Store) (any, error) {
	if c.Limit < 0 {
		return nil, newInvalidError(c, "limit is negative")
	}
	return collectItems(store.Follow(ctx, c.Stream, c.From), c.Limit)
}

func (Export) runOn(ctx context.Context, store spec.Store) (any, error) {
	return collectItems(store.Export(ctx), 0)
}

func (c ExportActor) runOn(ctx context.Context, store spec.Store) (any, error) {
	return collectItems(store.ExportActor(ctx, c.ActorRef), 0)
}

func (c Import) runOn(ctx context.Context, store spec.Store) (any, error) { //nolint:unparam // implements customCall
	return nil, store.Import(ctx, func(yield func(spec.Record, error) bool) {
		for _, record := range c.Records {
			if !yield(record, nil) {
				return
			}
		}
	})
}

// collectItems returns the first limit items, or all of them if limit is 0.
func collectItems[T any](items iter.Seq2[T, error], limit int) (collected []T, _ error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		if collected = append(collected, item); len(collected) == limit {
			break
		}
	}
	return collected, nil
}
