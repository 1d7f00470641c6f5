package core

import (
	"context"
	"fmt"
	"iter"

	"github.com/agentstore/agentstore/backends/core/internal/job"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// importJob inserts every root row locked, commits after the last record, and then
// unlocks the rows. Its rollback deletes all rows. Its state is the key of the last
// imported tool call.
var importJob = &job.Kind[sortKey]{
	Name: "import", AlwaysReclaims: true,
	SelectRanges: func(*job.Job) []txn.Range { return selectAllRoots() },
	RunStep: func(step *job.Step, _ *sortKey) bool {
		if step.Phase == job.Committed {
			return unlockRanges(step, selectAllRoots())
		}
		return deleteRanges(step, selectAllRoots())
	},
}

// importPageRows exceeds the size of other steps, because no other call can run.
const importPageRows = 4 * txn.PageRows

// A customImport is an exportedRecord that needs more than the insertion of its row.
type customImport interface {
	// appendImportReads appends the rows that importRecords will read.
	appendImportReads([]driver.Ref) []driver.Ref
	// importRecords stores the leading records of the page; see takeRecords.
	importRecords(*importer)
}

type importEntry struct {
	declaration *declaration
	record      exportedRecord
}

// An importer stores one page of validated records.
type importer struct {
	*txn.Tx
	page         []importEntry
	lastToolCall *sortKey
}

func (s *store) Import(ctx context.Context, records iter.Seq2[spec.Record, error]) error {
	c := s.newCall("Import", "")
	c.checkCondition(records != nil, "records", "is required")
	return c.executeWork(ctx, func() (err error) {
		worker := s.jobs.NewWorker(importJob, job.Job{Phase: job.Preparing}, sortKey{})
		defer func() { err = worker.StopJob(ctx, err) }()
		if err := worker.CommitStep(ctx, checkStoreEmpty); err != nil {
			return err
		}
		if err := importPages(ctx, worker, records); err != nil {
			return err
		}
		return worker.FinishJob(ctx)
	})
}

func checkStoreEmpty(step *job.Step, _ *sortKey) error {
	for _, r := range selectAllRoots() {
		for range step.IterateRows(r, 1) {
			return fmt.Errorf("%w: the store has data, and an import needs an empty one", spec.ErrExists)
		}
	}
	return nil
}

func importPages(ctx context.Context, worker *job.Worker[sortKey], records iter.Seq2[spec.Record, error]) error {
	var page []importEntry
	commitPage := func(phase job.Phase) error {
		entries := page
		page = nil
		return worker.CommitStep(ctx, func(step *job.Step, lastToolCall *sortKey) error {
			step.Phase, step.LocksInserted = phase, true
			(&importer{step.Tx, entries, lastToolCall}).importPage()
			return nil
		})
	}
	sequence, byteCount := newSequenceValidator(), 0
	for source, err := range records {
		if err != nil {
			return err
		}
		entry := sequence.checkNext(&source)
		if err := sequence.getError(); err != nil {
			return err
		}
		const listEntryBytes = 100
		page, byteCount = append(page, entry), byteCount+sequence.lastSize.Bytes+sequence.lastSize.Entries*listEntryBytes
		if len(page) >= importPageRows || byteCount >= txn.PageBytes {
			if err := commitPage(job.Preparing); err != nil {
				return err
			}
			byteCount = 0
		}
	}
	if sequence.finishAudit(); sequence.getError() != nil {
		return sequence.getError()
	}
	return commitPage(job.Committed)
}

func (im *importer) importPage() {
	var refs []driver.Ref
	for _, entry := range im.page {
		if custom, ok := entry.record.(customImport); ok {
			refs = custom.appendImportReads(refs)
		}
	}
	im.PrefetchRefs(refs)
	for len(im.page) > 0 {
		entry := im.page[0]
		if custom, ok := entry.record.(customImport); !ok {
			im.InsertRow(entry.declaration.table, entry.declaration.encodeRecord(im.Tx, entry.record))
			im.page = im.page[1:]
		} else {
			custom.importRecords(im)
		}
	}
}

// takeRecords removes and returns the leading records of the page that have type
// R. In a child table, they all have the same parent.
func (im *importer) takeRecords[R exportedRecord]() (records []R) {
	for ; len(im.page) > 0; im.page = im.page[1:] {
		next, ok := im.page[0].record.(R)
		if !ok {
			break
		}
		records = append(records, next)
	}
	return records
}
