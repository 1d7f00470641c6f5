package wide

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/agentstore/agentstore/dump"
)

// A lowercase name is the name of a command.
var wholeStoreOperations = []operation{
	{name: "Export", scalesWithStore: true, call: func(ctx context.Context, f *fixture) error {
		return drainIterator(f.Export(ctx))
	}},
	{name: "ExportActor:hot-actor", scalesWithStore: true, call: func(ctx context.Context, f *fixture) error {
		return drainIterator(f.ExportActor(ctx, hotActor))
	}},
	{name: "Verify", scalesWithStore: true, call: func(ctx context.Context, f *fixture) error {
		problems, err := f.Verify(ctx)
		if len(problems) > 0 {
			return fmt.Errorf("first problem from Verify: %v", problems[0])
		}
		return err
	}},
	{name: "Import", scalesWithStore: true, beforeEach: resetImportTarget, call: func(ctx context.Context, f *fixture) error {
		return f.importTarget.Import(ctx, f.yieldRecords)
	}},
	{name: "export", scalesWithStore: true, call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(dump.Write(io.Discard, f.Export(ctx)))
	}},
	{name: "import", scalesWithStore: true, setUp: writeDump, beforeEach: resetImportTarget, call: func(ctx context.Context, f *fixture) error {
		file, err := os.Open(f.getDumpPath())
		if err != nil {
			return err
		}
		defer file.Close()
		return checkNonZero(dump.Import(ctx, f.importTarget, file))
	}},
	{name: "copy", scalesWithStore: true, beforeEach: resetImportTarget, call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(dump.Copy(ctx, f, f.importTarget))
	}},
}

func drainIterator[T any](items iter.Seq2[T, error]) error {
	count := 0
	for _, err := range items {
		if count++; err != nil {
			return err
		}
	}
	return checkNonZero(count, nil)
}

func resetImportTarget(ctx context.Context, f *fixture) (err error) {
	if err = f.removeImportTarget(); err == nil {
		f.importTarget, err = newFixture(ctx, f.backend)
	}
	return err
}

func (f *fixture) getDumpPath() string { return filepath.Join(f.tempDirectory, "dump.jsonl") }

func writeDump(_ context.Context, f *fixture) error {
	file, err := os.Create(f.getDumpPath())
	if err != nil {
		return err
	}
	return errors.Join(checkNonZero(dump.Write(file, f.yieldRecords)), file.Close())
}
