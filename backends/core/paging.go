package core

import (
	"cmp"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// A pager splits a range into pages. The columns after the range's prefix must
// correspond to the fields of spec.Place that its list uses.
type pager struct {
	list  spec.List
	size  int
	after *spec.Place
}

func (c *validator) checkPageRequest(list spec.List, request spec.PageRequest) pager {
	c.checkCondition(request.Size >= 0, "size", "must not be negative")
	p := pager{list: list, size: cmp.Or(request.Size, spec.DefaultPageSize)}
	if request.Cursor != "" {
		cursorKey, err := list.Place(request.Cursor)
		c.invalidErr, p.after = cmp.Or(c.invalidErr, err), &cursorKey
	}
	return p
}

// readPage reads one page of a range. Convert returns false to skip a record.
func readPage[R, T any](t *txn.Tx, table *txn.Table[R], r txn.Range, p pager, convert func(*R) (T, bool)) spec.Page[T] {
	sortColumns := r.Index.Columns[len(r.Prefix):]
	if p.after != nil {
		r = r.SetCursor(newIndexEntry(*p.after, table.Table, sortColumns)...)
	}
	var page spec.Page[T]
	var last driver.Row
	for row := range t.IterateRows(r, min(p.size, txn.PageRows)+1) {
		record := table.DecodeRow(t, row)
		if record == nil {
			break
		}
		converted, isIncluded := convert(record)
		if !isIncluded {
			continue
		}
		if len(page.Items) == p.size {
			page.Next = p.list.Cursor(newCursorKey(last, table.Table, sortColumns))
			break
		}
		page.Items, last = append(page.Items, converted), row
	}
	return page
}

func newIndexEntry(cursorKey spec.Place, table *driver.Table, columns []int) (entry driver.Key) {
	for _, column := range columns {
		switch table.Columns[column].Type {
		case driver.Time:
			entry = append(entry, driver.Integer(cursorKey.Millis))
		case driver.ID:
			entry = append(entry, driver.String(cursorKey.ID))
		default:
			entry = append(entry, driver.Integer(cursorKey.Position))
		}
	}
	return entry
}

func newCursorKey(row driver.Row, table *driver.Table, columns []int) (cursorKey spec.Place) {
	for _, column := range columns {
		switch table.Columns[column].Type {
		case driver.Time:
			cursorKey.Millis = row[column].Int()
		case driver.ID:
			cursorKey.ID = row[column].Str()
		default:
			cursorKey.Position = row[column].Int()
		}
	}
	return cursorKey
}
