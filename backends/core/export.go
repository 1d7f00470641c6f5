package core

import (
	"context"
	"iter"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

func (s *store) Export(ctx context.Context) iter.Seq2[spec.Record, error] {
	return exportRanges(ctx, s.newCall("Export", ""), selectAllRoots())
}

func (s *store) ExportActor(ctx context.Context, actorRef string) iter.Seq2[spec.Record, error] {
	return exportRanges(ctx, s.newCallWithID("ExportActor", "actorRef", actorRef), selectActorRoots(actorRef))
}

// exportRanges reads the snapshot on its own goroutine, so that reading overlaps
// with the caller's work and Close does not wait for the caller's loop.
func exportRanges(ctx context.Context, c call, ranges []txn.Range) iter.Seq2[spec.Record, error] {
	return func(yield func(spec.Record, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		pages := make(chan []spec.Record)
		var err error
		go func() {
			defer close(pages)
			_, err = c.executeRead(ctx, func(t *txn.Tx) (struct{}, error) {
				c.store.jobs.BlockOnAnyJob(t)
				e := exporter{Tx: t, ctx: ctx, storeClosed: c.store.db.ShutdownContext.Done(), pages: pages}
				for _, r := range ranges {
					e.exportRange(r)
				}
				e.sendPage()
				return struct{}{}, nil
			})
		}()
		defer func() {
			cancel()
			for range pages { // waits for the snapshot to be released
			}
		}()
		for page := range pages {
			for _, record := range page {
				if !yield(record, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(spec.Record{}, err)
		}
	}
}

type exporter struct {
	*txn.Tx
	ctx         context.Context
	storeClosed <-chan struct{}
	pages       chan<- []spec.Record
	page        []spec.Record
	byteCount   int
}

func (e *exporter) exportRange(r txn.Range) {
	d := declarations[r.Index.Table.ID]
	if d.isDerived {
		return
	}
	for stored := range e.IterateRows(r, txn.PageRows) {
		if root := d.decodeRow(e.Tx, stored); root != nil {
			e.exportRecord(root, stored)
			for child := range d.iterateChildren(e.Tx, root) {
				e.exportRecord(child.record, child.row)
			}
		}
	}
}

func (e *exporter) exportRecord(r record, stored driver.Row) {
	r.(exportedRecord).exportRecords(func(exported spec.Record) { e.page = append(e.page, exported) })
	if e.byteCount += row.EstimateBytes(stored); len(e.page) >= txn.PageRows || e.byteCount >= txn.PageBytes {
		e.sendPage()
	}
}

func (e *exporter) sendPage() {
	if e.GetError() == nil && len(e.page) > 0 {
		select {
		case e.pages <- e.page:
		case <-e.ctx.Done():
			e.SetError(e.ctx.Err())
		case <-e.storeClosed:
			e.SetError(spec.ErrClosed)
		}
	}
	e.page, e.byteCount = nil, 0
}
