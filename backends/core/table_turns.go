package core

import (
	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/spec"
)

var turns = declareTable[turnRow](declaration{id: 12, name: "turns", keyID: 37, key: "stream sequence", parent: streams.Table})

type turnRow spec.TurnRecord

func (turn *turnRow) BindColumns(c *row.Columns) {
	c.BindID("stream", &turn.Stream)
	c.BindCount("sequence", &turn.Sequence)
	c.BindCount("loop_iteration", &turn.LoopIteration)
	c.BindEnum("role", &turn.Role)
	c.BindOptionalTime("produced_at", &turn.ProducedAt)
	c.BindParts(&turn.Turn, bindTurnParts)
}

func (turn *turnRow) exportRecords(emit func(spec.Record)) {
	emit(spec.Record{Turn: (*spec.TurnRecord)(turn)})
}

func (turn *turnRow) loadRecord(source *spec.Record) bool {
	return copyIfSet((*spec.TurnRecord)(turn), source.Turn)
}

func (turn *turnRow) getSortKey() sortKey { return sortKey{id: turn.Stream, position: turn.Sequence} }

func (turn *turnRow) validateRecord(c *validator) {
	c.checkID("stream", turn.Stream)
	c.checkTurn(&turn.Turn)
	c.checkSize(spec.SizeOf(turn.Turn))
}
