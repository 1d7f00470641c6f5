package dump

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"iter"

	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

// Target is a store that supports both import and export.
type Target interface {
	spec.Importer
	spec.Exporter
}

// Copy imports one snapshot of from into the empty store to, and returns the number of
// records. It then exports the copy, and returns [spec.ErrCorrupt] if that differs from the
// snapshot. The source may be in use, but the target must have no other writer.
func Copy(ctx context.Context, from spec.Exporter, to Target) (int64, error) {
	// The snapshot is taken first: an export waits for an import on its own store.
	next, stop := iter.Pull2(from.Export(ctx))
	defer stop()
	record, exportErr, hasRecord := next()
	sourceDigest, targetDigest := digest{hash: sha256.New()}, digest{hash: sha256.New()}
	err := to.Import(ctx, func(yield func(spec.Record, error) bool) {
		for ; hasRecord; record, exportErr, hasRecord = next() {
			if sourceDigest.addRecord(record); !yield(record, exportErr) {
				return
			}
		}
	})
	if err != nil {
		return 0, err
	}
	for record, err := range to.Export(ctx) {
		if err != nil {
			return 0, fmt.Errorf("the import succeeded, but the export that verifies it failed: %w", err)
		}
		targetDigest.addRecord(record)
	}
	if !bytes.Equal(sourceDigest.hash.Sum(nil), targetDigest.hash.Sum(nil)) {
		return 0, fmt.Errorf("%w: the copy differs from its source (%d records imported, %d exported); do not use it",
			spec.ErrCorrupt, sourceDigest.recordCount, targetDigest.recordCount)
	}
	return sourceDigest.recordCount, nil
}

type digest struct {
	hash        hash.Hash
	recordCount int64
	buffer      []byte
}

func (d *digest) addRecord(record spec.Record) {
	d.buffer = wire.Append(d.buffer[:0], &record)
	d.hash.Write(d.buffer)
	d.recordCount++
}
