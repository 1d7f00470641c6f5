package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/dump"
	"github.com/agentstore/agentstore/spec"
)

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export STORE",
		Short: "Write one snapshot of a store as a dump",
		Long: `Write one consistent snapshot of a store, which may be in use, as JSON Lines.
Any backend can import it.

With --output, the file is readable only by its owner and appears only when it is
complete. It overwrites an existing dump, but no other type of file.`,
		Example: `  agentstore export sqlite:app.db -o backup.jsonl
  agentstore export sqlite:app.db --actor ana | gzip > ana.jsonl.gz`,
		Args: requireArgumentCount(1, 1),
	}
	actor := addParsedFlag(cmd, "actor", "export only the data of the actor with this `id`", parseID)
	path := cmd.Flags().StringP("output", "o", "-", "write to this `file`; - is standard output")
	cmd.RunE = newExistingStoreHandler(func(ctx context.Context, store spec.Store, _ []string) error {
		records := store.Export(ctx)
		if *actor != "" {
			records = store.ExportActor(ctx, *actor)
		}
		if *path != "-" || !isTerminal(cmd.OutOrStdout()) {
			records = trackProgress(cmd, "exporting", records)
		}
		if *path == "-" {
			_, err := dump.Write(getRawOutput(cmd), records)
			return err
		}
		count, err := saveDump(*path, records)
		if err != nil {
			return fmt.Errorf("%q was not written: %w", *path, err)
		}
		printNotice(cmd, "Exported %s to %s.", formatCount(count, "record"), *path)
		return nil
	})
	return cmd
}

func saveDump(path string, records iter.Seq2[spec.Record, error]) (int64, error) {
	if err := checkReplaceable(path); err != nil {
		return 0, err
	}
	tempFile, err := os.CreateTemp(filepath.Dir(path), ".agentstore-export-*")
	if err != nil {
		return 0, err
	}
	count, err := dump.Write(tempFile, records)
	if err = errors.Join(err, tempFile.Sync(), tempFile.Close()); err == nil {
		err = os.Rename(tempFile.Name(), path)
	}
	if err != nil {
		return 0, errors.Join(err, os.Remove(tempFile.Name()))
	}
	return count, nil
}

// checkReplaceable fails if path is a non-empty file other than a dump, so that a mistyped --output
// cannot overwrite the store.
func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return checkCreatable(path)
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("the path is not a regular file; redirect standard output instead")
	case info.Size() == 0:
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	for _, err = range dump.Read(file) {
		break
	}
	if errors.Is(err, spec.ErrFormat) {
		return errors.Join(errors.New("the file exists and is not a dump; remove it, or choose another path"), file.Close())
	}
	return file.Close()
}
