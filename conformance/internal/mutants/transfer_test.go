package mutants

import (
	"context"
	"iter"
	"time"

	"github.com/agentstore/agentstore/spec"
)

var transferMutants = []mutant{
	newMutant[exportOmitsDeletionTimes](spec.RuleExport),
	newMutant[actorsExportOmitsTurns](spec.RuleExport),
	newMutant[importDropsFloors](spec.RuleImport),
	newMutant[importCommitsPartialInput](spec.RuleImport),
	newMutant[verifyReportsHoles](spec.RuleVerify),
}

type exportOmitsDeletionTimes struct{ *baseStore }

func (s exportOmitsDeletionTimes) Export(ctx context.Context) iter.Seq2[spec.Record, error] {
	return filterItems(s.Store.Export(ctx), func(record *spec.Record) bool {
		if record.Thread != nil {
			record.Thread.DeletedAt = time.Time{}
		}
		return true
	})
}

type actorsExportOmitsTurns struct{ *baseStore }

func (s actorsExportOmitsTurns) ExportActor(ctx context.Context, actorRef string) iter.Seq2[spec.Record, error] {
	return filterItems(s.Store.ExportActor(ctx, actorRef), func(record *spec.Record) bool { return record.Turn == nil })
}

type importDropsFloors struct{ *baseStore }

func (s importDropsFloors) Import(ctx context.Context, records iter.Seq2[spec.Record, error]) error {
	return s.Store.Import(ctx, filterItems(records, func(record *spec.Record) bool {
		if record.Stream != nil {
			record.Stream = new(*record.Stream)
			record.Stream.ChunkFloor = 0
		}
		return true
	}))
}

type importCommitsPartialInput struct{ *baseStore }

func (s importCommitsPartialInput) Import(ctx context.Context, records iter.Seq2[spec.Record, error]) error {
	return s.Store.Import(ctx, func(yield func(spec.Record, error) bool) {
		for record, err := range records {
			if err != nil || !yield(record, nil) {
				return
			}
		}
	})
}

type verifyReportsHoles struct{ *baseStore }

func (s verifyReportsHoles) Verify(ctx context.Context) ([]spec.Problem, error) {
	problems, err := s.Store.Verify(ctx)
	streams, _ := s.ListStreams(ctx)
	for _, stream := range streams {
		if stream.FirstOffset != nil && stream.ChunkCount != stream.NextOffset-*stream.FirstOffset {
			problems = append(problems, spec.Problem{Where: stream.ID, Detail: "chunks are missing"})
		}
	}
	return problems, err
}
