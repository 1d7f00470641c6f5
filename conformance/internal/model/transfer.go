package model

import (
	"cmp"
	"context"
	"iter"
	"reflect"

	"github.com/agentstore/agentstore/spec"
)

// Records returns a complete export. The caller must not change it.
func (s *Store) Records() []spec.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listRecords()
}

func (d *tables) listRecords() (records []spec.Record) {
	for _, thread := range selectRows(d.threads, matchAll, threadsByID.compareRows) {
		records = append(records, spec.Record{Thread: &thread})
		for _, message := range d.listMessages(thread.ID) {
			records = append(records, spec.Record{Message: &message})
		}
		for _, call := range selectRows(d.calls, func(c spec.ToolCallRecord) bool { return c.ThreadID == thread.ID }, func(a, b spec.ToolCallRecord) int {
			return cmp.Or(cmp.Compare(d.messages[a.MessageID].Position, d.messages[b.MessageID].Position), cmp.Compare(a.ToolCallID, b.ToolCallID))
		}) {
			records = append(records, spec.Record{ToolCall: &call})
		}
	}
	for _, run := range selectRows(d.runs, matchAll, orderBy(func(r spec.RunRecord) string { return r.RunID })) {
		records = append(records, spec.Record{Run: &run})
	}
	// No id contains NUL, so joining two ids with it preserves their order.
	for _, row := range selectRows(d.usage, matchAll, orderBy(func(u spec.UsageRecord) string { return u.ActorRef + "\x00" + u.ID })) {
		records = append(records, spec.Record{Usage: &row})
	}
	for _, row := range selectRows(d.genui, matchAll, orderBy(func(g spec.GenuiRecord) string { return g.RunID + "\x00" + g.ToolCallID })) {
		records = append(records, spec.Record{Genui: &row})
	}
	for _, stream := range selectRows(d.streams, matchAll, orderBy(func(s spec.StreamRecord) string { return s.ID })) {
		stream.Stream = d.toStream(stream)
		records = append(records, spec.Record{Stream: &stream})
		for _, chunk := range d.listChunks(stream.ID, 0) {
			records = append(records, spec.Record{Chunk: &spec.ChunkRecord{Stream: stream.ID, Chunk: chunk}})
		}
		for _, turn := range d.listTurns(stream.ID) {
			records = append(records, spec.Record{Turn: &spec.TurnRecord{Stream: stream.ID, Turn: turn}})
		}
	}
	return records
}

func (s *Store) Export(ctx context.Context) iter.Seq2[spec.Record, error] {
	return func(yield func(spec.Record, error) bool) {
		records, err := executeQuery(ctx, s, callInfo{"Export", "", spec.RuleExport}, nil, func() ([]spec.Record, error) { return s.listRecords(), nil })
		yieldAll(yield, records, err)
	}
}

func (s *Store) ExportActor(ctx context.Context, actorRef string) iter.Seq2[spec.Record, error] {
	return func(yield func(spec.Record, error) bool) {
		records, err := executeQuery(ctx, s, callInfo{"ExportActor", actorRef, spec.RuleExport}, validateID(actorRef), func() ([]spec.Record, error) {
			owned := s.cloneTables()
			owned.removeByOwner(func(owner string) bool { return owner != actorRef })
			return owned.listRecords(), nil
		})
		yieldAll(yield, records, err)
	}
}

// Import loads the records, and commits them only if exporting them yields the same list. That
// one comparison rejects a wrong order, a duplicate, an orphan and an incorrect counter.
func (s *Store) Import(ctx context.Context, source iter.Seq2[spec.Record, error]) error {
	var records []spec.Record
	var firstErr error
	for record, err := range source {
		if firstErr = cmp.Or(err, normalizeArgument(&record)); firstErr != nil {
			break
		}
		records = append(records, record)
	}
	return executeCommand(ctx, s, callInfo{"Import", "", spec.RuleImport}, nil, func() error {
		if len(s.listRecords()) > 0 {
			return spec.ErrExists
		}
		loaded := new(tables).cloneTables()
		for _, record := range records {
			firstErr = cmp.Or(firstErr, loaded.loadRecord(record))
		}
		if err := cmp.Or(firstErr, checkValid(loaded.hasValidPositions() && reflect.DeepEqual(loaded.listRecords(), records))); err != nil {
			return err
		}
		*s.tables = *loaded
		return nil
	})
}

// loadRecord stores a record, and validates that calls could have produced it.
func (d *tables) loadRecord(record spec.Record) error {
	switch {
	case record.Thread != nil:
		t := *record.Thread
		d.threads[t.ID] = t
		return cmp.Or(checkValid(t.LastMessagePreview == "" && !t.UpdatedAt.Before(t.CreatedAt)), validateSize(t.Thread))
	case record.Message != nil:
		m := *record.Message
		d.messages[m.ID] = m
		return cmp.Or(validateID(m.ID), checkValid(m.Approvals == nil && m.Position < d.threads[m.ThreadID].NextMessage), validateSize(m.Message))
	case record.ToolCall != nil:
		c, thread := *record.ToolCall, d.threads[record.ToolCall.ThreadID]
		d.putCall(c)
		return cmp.Or(checkValid(d.messages[c.MessageID].ThreadID == c.ThreadID && c.Position < thread.NextToolCall &&
			!c.CreatedAt.After(thread.LastToolCallAt) && (c.Status.Terminal() || c.Ran == c.Status.Running())), validateSize(c.ToolCall))
	case record.Run != nil:
		r := *record.Run
		d.runs[r.RunID], d.lastRank = r, max(d.lastRank, r.Rank)
		return cmp.Or(checkValid(r.Status.Terminal() != r.FinishedAt.IsZero() && (r.Error == "" || r.Status == spec.RunFailed) &&
			(r.TTFTMs == nil && r.ModelID == "" || r.Status == spec.RunCompleted)), validateSize(r.Run))
	case record.Usage != nil:
		u := *record.Usage
		d.usage[compositeKey{u.ActorRef, u.ID}], d.lastRank = u, max(d.lastRank, u.Rank)
		return validateID(u.ID)
	case record.Genui != nil:
		g := *record.Genui
		d.genui[compositeKey{g.RunID, g.ToolCallID}], d.lastRank = g, max(d.lastRank, g.Rank)
		return validateSize(g.GenuiCall)
	case record.Stream != nil:
		s := *record.Stream
		d.streams[s.ID] = s
		return checkValid((s.Status == spec.StreamOpen) == s.CompletedAt.IsZero() && s.ChunkFloor <= s.NextOffset && s.TurnFloor <= s.NextSequence &&
			(s.Lifecycle == spec.LongLived && s.Status == spec.StreamOpen || s.Lifecycle == spec.Ephemeral && s.ChunkFloor+s.TurnFloor == 0))
	case record.Chunk != nil:
		c, stream := *record.Chunk, d.streams[record.Chunk.Stream]
		d.chunks[positionKey{c.Stream, c.Offset}] = c
		return cmp.Or(checkValid(stream.ChunkFloor <= c.Offset && c.Offset < stream.NextOffset), validateSize(c.Chunk))
	case record.Turn != nil:
		t, stream := *record.Turn, d.streams[record.Turn.Stream]
		d.turns[positionKey{t.Stream, t.Sequence}] = t
		return cmp.Or(checkValid(stream.TurnFloor <= t.Sequence && t.Sequence < stream.NextSequence), validateSize(t.Turn))
	}
	return spec.ErrInvalid
}

// hasValidPositions reports whether positions are unique in each thread, and
// whether the CreatedAt of its tool calls never decreases with their position.
func (d *tables) hasValidPositions() bool {
	for keyA, a := range d.calls {
		for keyB, b := range d.calls {
			if keyA != keyB && a.ThreadID == b.ThreadID && (a.Position == b.Position || a.Position < b.Position && a.CreatedAt.After(b.CreatedAt)) {
				return false
			}
		}
	}
	positions := map[positionKey]bool{}
	for _, m := range d.messages {
		positions[positionKey{m.ThreadID, m.Position}] = true
	}
	return len(positions) == len(d.messages)
}

// Verify has nothing to check: the model keeps no counter and no index.
func (s *Store) Verify(ctx context.Context) ([]spec.Problem, error) {
	return executeQuery(ctx, s, callInfo{"Verify", "", spec.RuleVerify}, nil, func() ([]spec.Problem, error) { return nil, nil })
}
