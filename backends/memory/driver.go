package memory

import (
	"context"
	"slices"
	"sync"

	"github.com/tidwall/btree"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/keys"
)

// indexTrees has a copy-on-write B-tree for each index, by its ID. All of a row's
// entries share the row, which is immutable.
type indexTrees []*btree.Map[string, driver.Row]

// database modifies its trees in place. Views read a copy, which is created only by the
// first view after a write, so consecutive writes copy nothing.
type database struct {
	mu       sync.Mutex
	current  indexTrees
	snapshot indexTrees
	isDirty  []bool // by index ID: modified since snapshot was copied
	undoLog  []driver.Write
}

func (d *database) Open(_ context.Context, schema driver.Schema, _ bool) error {
	for _, table := range schema.Tables {
		for _, index := range table.Indexes {
			for len(d.current) <= index.ID {
				d.current = append(d.current, btree.NewMap[string, driver.Row](btreeDegree))
				d.isDirty = append(d.isDirty, true)
			}
		}
	}
	d.snapshot = make(indexTrees, len(d.current))
	return nil
}

// btreeDegree is small, since the first write after a view copies a path of nodes.
const btreeDegree = 16

func (d *database) View(ctx context.Context, read func(driver.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return read(d.getSnapshot())
}

func (d *database) getSnapshot() indexTrees {
	d.mu.Lock()
	defer d.mu.Unlock()
	if slices.Contains(d.isDirty, true) {
		d.snapshot = slices.Clone(d.snapshot)
		for id, isDirty := range d.isDirty {
			if isDirty {
				d.snapshot[id] = d.current[id].Copy()
			}
		}
		clear(d.isDirty)
	}
	return d.snapshot
}

func (d *database) Update(ctx context.Context, write func(driver.Writer) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	err := write(writer{d.current, d})
	if err != nil {
		for _, w := range slices.Backward(d.undoLog) {
			d.applyWrite(driver.Write{Table: w.Table, Old: w.New, New: w.Old})
		}
	}
	d.undoLog = nil
	return err
}

func (d *database) applyWrite(w driver.Write) {
	var buf [128]byte
	for _, index := range w.Table.Indexes {
		if index.Holds(w.Old) && index.Moves(w) {
			d.current[index.ID].Delete(string(keys.AppendEntry(buf[:0], index, w.Old)))
			d.isDirty[index.ID] = true
		}
		if index.Holds(w.New) {
			d.current[index.ID].Set(string(keys.AppendEntry(buf[:0], index, w.New)), w.New)
			d.isDirty[index.ID] = true
		}
	}
}

func (*database) Watch(context.Context, *driver.Table, func(driver.Key)) error { return nil }

// Reclaim releases the deleted rows that the last snapshot still references.
func (d *database) Reclaim(context.Context) error {
	d.getSnapshot()
	return nil
}

func (d *database) Close() error {
	d.current, d.snapshot = nil, nil
	return nil
}

type writer struct {
	indexTrees
	database *database
}

func (w writer) Apply(writes []driver.Write, _ driver.Guards) error {
	for _, write := range writes {
		w.database.applyWrite(write)
	}
	w.database.undoLog = append(w.database.undoLog, writes...)
	return nil
}

func (t indexTrees) Get(table *driver.Table, primaryKeys ...driver.Key) ([]driver.Row, error) {
	var buf [128]byte
	rows := make([]driver.Row, len(primaryKeys))
	for i, key := range primaryKeys {
		rows[i], _ = t[table.Primary().ID].Get(string(keys.Append(buf[:0], table.Primary(), key)))
	}
	return rows, nil
}

func (t indexTrees) Scan(r driver.Range, visit func(driver.Row) bool) error {
	lowBytes, highBytes := keys.Bounds(r)
	low, high, visitedCount := string(lowBytes), string(highBytes), 0
	visitInRange := func(entry string, row driver.Row) bool {
		if r.Reverse && entry == high {
			return true
		}
		visitedCount++
		return entry >= low && entry < high && visit(row) && visitedCount != r.Limit
	}
	if r.Reverse {
		t[r.Index.ID].Descend(high, visitInRange)
	} else {
		t[r.Index.ID].Ascend(low, visitInRange)
	}
	return nil
}
