package core

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

func (s *store) Verify(ctx context.Context) ([]spec.Problem, error) {
	c := s.newCall("Verify", "")
	return c.executeRead(ctx, func(t *txn.Tx) ([]spec.Problem, error) {
		v := &verifier{Tx: t, ctx: ctx}
		s.jobs.BlockOnAnyJob(t)
		t.IgnoresLocks = true
		// A child or derived table has a higher id than the table that accounts for its rows.
		for _, d := range declarations[:len(schema.Tables)] {
			v.verifyTable(d)
		}
		return v.problems, nil
	})
}

// An auditedTable is a record type whose table needs an audit of all its rows.
type auditedTable interface{ newTableAudit(*verifier) audit }

type verifier struct {
	*txn.Tx
	ctx           context.Context
	problems      []spec.Problem
	expectedCount [txn.MaxTables]int // the rows that other tables account for, by table id
}

func (v *verifier) addProblem(location, detail string) {
	if len(v.problems) < spec.MaxProblems {
		v.problems = append(v.problems, spec.Problem{Where: location, Detail: detail})
	}
}

// runCheck converts any corruption that check finds to a problem at a row of table,
// or at the table if stored is nil. It reports whether check succeeded.
func (v *verifier) runCheck(table *driver.Table, stored driver.Row, check func()) bool {
	if v.SetError(v.ctx.Err()); v.GetError() != nil {
		return false
	}
	if check(); spec.KindOf(v.GetError()) != spec.ErrCorrupt {
		return v.GetError() == nil
	}
	v.addProblem(describeRow(table, stored), strings.TrimPrefix(v.GetError().Error(), string(spec.ErrCorrupt)+": "))
	v.ClearError()
	return false
}

func (v *verifier) verifyTable(d *declaration) {
	table, entryCounts := d.table, make([]int, len(d.table.Indexes))
	var tableAudit audit
	if audited, ok := d.prototype.(auditedTable); ok {
		tableAudit = audited.newTableAudit(v)
	}
	isReadable := v.runCheck(table, nil, func() {
		for stored := range v.IterateRows(txn.Range{Index: table.Primary()}, txn.PageRows) {
			for i, index := range table.Indexes {
				if index.Holds(stored) {
					entryCounts[i]++
				}
			}
			v.runCheck(table, stored, func() {
				if decoded := v.verifyRow(d, stored); decoded != nil && tableAudit != nil {
					tableAudit.checkRecord(decoded)
				}
			})
		}
		if tableAudit != nil {
			tableAudit.checkTotals()
		}
	})
	if !isReadable {
		return
	}
	if (d.parent != nil || d.isDerived) && entryCounts[0] != v.expectedCount[d.id] {
		v.addProblem(d.name, fmt.Sprintf("has %d rows, but other tables account for %d", entryCounts[0], v.expectedCount[d.id]))
	}
	for i, index := range table.Indexes[1:] {
		v.runCheck(table, nil, func() { v.verifyIndex(index, entryCounts[i+1]) })
	}
}

func (v *verifier) verifyIndex(index *driver.Index, expectedCount int) {
	actualCount := 0
	v.ScanRows(txn.Range{Index: index}, func(stored driver.Row) bool {
		actualCount++
		return index.Holds(stored)
	})
	if actualCount != expectedCount {
		v.ReportCorruption("index %s has %d entries for %d rows", index.Name, actualCount, expectedCount)
	}
}

// verifyRow checks a row and its children. It returns the row's record, or nil after an error.
func (v *verifier) verifyRow(d *declaration, stored driver.Row) record {
	decoded := d.decodeRow(v.Tx, stored)
	if decoded == nil {
		return nil
	}
	if !v.isEqualRow(d.table, stored, d.encodeRecord(v.Tx, decoded)) {
		v.ReportCorruption("a derived column contradicts the other columns")
	}
	if v.GetLockOwner(d.table, stored) != "" {
		v.ReportCorruption("the row is locked by a job that does not exist")
	}
	var c validator
	if exported, ok := decoded.(exportedRecord); ok {
		exported.validateRecord(&c)
	}
	if parent, ok := decoded.(parentRecord); ok && v.GetError() == nil {
		v.verifyChildren(d, parent, parent.newAudit(&c, v.Tx))
	}
	if err := c.getError(); err != nil {
		v.ReportCorruption("%v", err)
	}
	if v.GetError() != nil {
		return nil
	}
	return decoded
}

func (v *verifier) verifyChildren(d *declaration, parent parentRecord, childAudit audit) {
	var derivedRows [txn.MaxTables][]driver.Row
	for child := range d.iterateChildren(v.Tx, parent) {
		if childAudit.checkRecord(child.record); child.row != nil {
			v.expectedCount[child.declaration.id]++
		}
		if deriving, ok := child.record.(derivingRecord); ok {
			deriving.visitDerivedRows(v.Tx, parent, func(table *driver.Table, expected driver.Row) {
				if derivedRows[table.ID] = append(derivedRows[table.ID], expected); len(derivedRows[table.ID]) == txn.PageRows {
					v.expectRows(table, derivedRows[table.ID])
					derivedRows[table.ID] = nil
				}
			})
		}
	}
	for _, table := range schema.Tables {
		v.expectRows(table, derivedRows[table.ID])
	}
	childAudit.checkTotals()
}

// expectRows checks that a derived table contains the expected rows.
func (v *verifier) expectRows(table *driver.Table, expected []driver.Row) {
	v.expectedCount[table.ID] += len(expected)
	for page := range slices.Chunk(expected, txn.PageRows) {
		for i, actual := range v.FetchRows(table, mapSlice(page, table.Primary().KeyOf)...) {
			if actual == nil || !v.isEqualRow(table, actual, page[i]) {
				v.ReportCorruption("%s is missing or has wrong values", describeRow(table, page[i]))
			}
		}
	}
}

// isEqualRow compares a stored row with an encoded record, which has no lock.
func (v *verifier) isEqualRow(table *driver.Table, stored, encoded driver.Row) bool {
	v.CopyLock(table, encoded, stored)
	return slices.Equal(stored, encoded)
}

// describeRow returns the name of table, and the primary key of stored unless it is nil.
func describeRow(table *driver.Table, stored driver.Row) string {
	if stored == nil {
		return table.Name
	}
	parts := []string{table.Name}
	for _, column := range table.Primary().Columns {
		if table.Columns[column].Type.IsString() {
			parts = append(parts, fmt.Sprintf("%q", stored[column].Str()))
		} else {
			parts = append(parts, fmt.Sprint(stored[column].Int()))
		}
	}
	return strings.Join(parts, " ")
}
