package core

import (
	"cmp"

	"github.com/agentstore/agentstore/spec"
)

// A sortKey is the position of a record in an export. A record type sets the last
// four fields; for a child, id is that of its parent.
type sortKey struct {
	rootTableID  int
	childTableID int // 0 for a root record
	id           string
	position     int64
	secondID     string
	isPartial    bool // the rest of the order is checked when the record is stored
}

func (k sortKey) compareTo(other sortKey) int {
	return cmp.Or(cmp.Compare(k.rootTableID, other.rootTableID), cmp.Compare(k.id, other.id),
		cmp.Compare(k.childTableID, other.childTableID), cmp.Compare(k.position, other.position), cmp.Compare(k.secondID, other.secondID))
}

// A sequenceValidator checks that records are valid and in export order. Keys only
// increase, so it detects a duplicate without storing the earlier keys.
type sequenceValidator struct {
	validator
	unused  []importEntry // a zero record of each exported table
	lastKey sortKey
	audit   audit // of the last root record's children, or nil
}

func newSequenceValidator() (q sequenceValidator) {
	for _, d := range declarations[:len(schema.Tables)] {
		if zero, ok := d.newRecord().(exportedRecord); ok {
			q.unused = append(q.unused, importEntry{d, zero})
		}
	}
	return q
}

// parseRecord returns a validated copy of source.
func (q *sequenceValidator) parseRecord(source *spec.Record) (entry importEntry) {
	setCount := 0
	for i, candidate := range q.unused {
		if candidate.record.loadRecord(source) {
			entry, q.unused[i].record = candidate, candidate.declaration.newRecord().(exportedRecord)
			setCount++
		}
	}
	if q.checkCondition(setCount == 1, "exactly one of a record's fields", "must be set"); setCount == 1 {
		q.lastSize = spec.Size{}
		entry.record.validateRecord(&q.validator)
	}
	return entry
}

func (q *sequenceValidator) checkNext(source *spec.Record) importEntry {
	entry := q.parseRecord(source)
	if q.invalidErr != nil {
		return entry
	}
	d, key := entry.declaration, entry.record.getSortKey()
	if key.rootTableID = d.id; d.parent != nil {
		key.rootTableID, key.childTableID = d.parent.ID, d.id
	} else {
		q.finishAudit()
	}
	order := q.lastKey.compareTo(key)
	q.checkCondition(order < 0 || order == 0 && key.isPartial, "a record", "is repeated or out of order")
	if parent, ok := entry.record.(parentRecord); ok {
		q.audit = parent.newAudit(&q.validator, nil)
	} else if d.parent != nil && (q.lastKey.rootTableID != key.rootTableID || q.lastKey.id != key.id) {
		q.rejectField("a record of "+d.name, "must follow its record of "+d.parent.Name)
	} else if d.parent != nil {
		q.audit.checkRecord(entry.record)
	}
	q.lastKey = key
	return entry
}

func (q *sequenceValidator) finishAudit() {
	if q.audit != nil {
		q.audit.checkTotals()
		q.audit = nil
	}
}
