package mutants

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/backends/sqlite"
	"github.com/agentstore/agentstore/spec"
)

var crashMutants = []mutant{
	newDriverMutant(spec.RuleDurable, func(path string) *losesLastWrite {
		return &losesLastWrite{acknowledgesBeforeWriting{Driver: memory.Driver(), disk: sqlite.Driver(path)}}
	}).setPersistent(),
	newDriverMutant(spec.RuleDurable, func(path string) *acknowledgesBeforeWriting {
		return &acknowledgesBeforeWriting{Driver: memory.Driver(), disk: sqlite.Driver(path)}
	}).setPersistent().setTrigger(triggerCrash),
	newDriverMutant(spec.RuleAtomicCall, func(path string) *commitsTableByTable {
		return &commitsTableByTable{Driver: sqlite.Driver(path)}
	}).setPersistent().setTrigger(triggerCrash),
}

// acknowledgesBeforeWriting serves calls from memory, and flushes its backlog to disk
// periodically and on Close.
type acknowledgesBeforeWriting struct {
	driver.Driver
	disk    driver.Driver
	backlog [][]driver.Write
}

func (d *acknowledgesBeforeWriting) Open(ctx context.Context, schema driver.Schema, create bool) error {
	if err := d.disk.Open(ctx, schema, create); err != nil {
		return err
	}
	var rows []driver.Write
	err := d.disk.View(ctx, func(r driver.Reader) (err error) {
		for _, table := range schema.Tables {
			err = errors.Join(err, r.Scan(driver.Range{Index: table.Primary()}, func(row driver.Row) bool {
				rows = append(rows, driver.Write{Table: table, New: slices.Clone(row)})
				return true
			}))
		}
		return err
	})
	return errors.Join(err, d.Driver.Open(ctx, schema, true), applyBatches(d.Driver, rows))
}

func (d *acknowledgesBeforeWriting) Update(ctx context.Context, write func(driver.Writer) error) error {
	var recorder recordingWriter
	if err := d.Driver.Update(ctx, recorder.wrapUpdate(write)); err != nil {
		return err
	}
	if d.backlog = append(d.backlog, recorder.batches...); len(d.backlog) < 32 {
		return nil
	}
	return d.flushBacklog()
}

func (d *acknowledgesBeforeWriting) flushBacklog() error {
	defer func() { d.backlog = nil }()
	return applyBatches(d.disk, d.backlog...)
}

func (d *acknowledgesBeforeWriting) Close() error {
	return errors.Join(d.flushBacklog(), d.disk.Close(), d.Driver.Close())
}

// losesLastWrite omits the last batch of its backlog on Close.
type losesLastWrite struct{ acknowledgesBeforeWriting }

func (d *losesLastWrite) Close() error {
	d.backlog = d.backlog[:max(len(d.backlog)-1, 0)]
	return d.acknowledgesBeforeWriting.Close()
}

// commitsTableByTable has no transactions that span tables, and hides that from
// its own readers with a lock.
type commitsTableByTable struct {
	driver.Driver
	mu sync.Mutex
}

func (d *commitsTableByTable) View(ctx context.Context, read func(driver.Reader) error) error {
	d.mu.Lock()
	unlock := sync.OnceFunc(d.mu.Unlock)
	defer unlock()
	return d.Driver.View(ctx, func(r driver.Reader) error {
		unlock()
		return read(r)
	})
}

func (d *commitsTableByTable) Update(ctx context.Context, write func(driver.Writer) error) error {
	errRollback := errors.New("rolled back")
	var recorder recordingWriter
	err := d.Driver.Update(ctx, recorder.wrapUpdate(func(w driver.Writer) error { return cmp.Or(write(w), errRollback) }))
	if !errors.Is(err, errRollback) {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	byTable := map[*driver.Table][][]driver.Write{}
	for _, batch := range recorder.batches {
		for _, w := range batch {
			byTable[w.Table] = append(byTable[w.Table], []driver.Write{w})
		}
	}
	for _, writes := range byTable {
		if err := applyBatches(d.Driver, writes...); err != nil {
			return err
		}
	}
	return nil
}

// A recordingWriter records the batches that the last attempt of an update applied.
type recordingWriter struct {
	driver.Writer
	batches [][]driver.Write
}

func (n *recordingWriter) wrapUpdate(write func(driver.Writer) error) func(driver.Writer) error {
	return func(w driver.Writer) error {
		*n = recordingWriter{Writer: w}
		return write(n)
	}
}

func (n *recordingWriter) Apply(writes []driver.Write, guards driver.Guards) error {
	n.batches = append(n.batches, slices.Clone(writes))
	return n.Writer.Apply(writes, guards)
}

// applyBatches commits batches in one update.
func applyBatches(d driver.Driver, batches ...[]driver.Write) error {
	return d.Update(context.Background(), func(w driver.Writer) (err error) {
		for _, writes := range batches {
			err = cmp.Or(err, w.Apply(writes, driver.Guards{}))
		}
		return err
	})
}
