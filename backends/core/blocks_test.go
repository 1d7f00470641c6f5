package core_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

func TestChunksAreGroupedIntoBlocks(t *testing.T) {
	for name, c := range map[string]struct{ chunks, bytes, batch, blockCount int }{
		"inline at the byte limit":     {16, 64, 1, 0},
		"inline above the byte limit":  {17, 64, 1, 1},
		"inline at the count limit":    {256, 1, 1, 0},
		"inline above the count limit": {257, 1, 1, 1},
		"a batch by bytes":             {32, 1 << 10, 32, 2},
		"a batch by count":             {512, 8, 512, 2},
	} {
		blockCount := 0
		store := openStore(t, &interceptingDriver{Driver: memory.Driver(), onApply: func(writes []driver.Write, _ driver.Guards) {
			for _, w := range writes {
				if w.Table.Name == "chunks" {
					blockCount++
				}
			}
		}})
		all := make([]spec.Chunk, c.chunks)
		for i := range all {
			all[i] = spec.Chunk{Offset: int64(i), Text: strings.Repeat("x", c.bytes)}
		}
		for batch := range slices.Chunk(all, c.batch) {
			mustSucceed(store.RecordChunks(t.Context(), spec.StreamInput{ID: "s"}, batch))
		}
		if blockCount != c.blockCount {
			t.Errorf("%s made %d rows, expected %d", name, blockCount, c.blockCount)
		}
	}
}

func TestValidationErrorNamesEntryIndex(t *testing.T) {
	store := openStore(t, &interceptingDriver{Driver: memory.Driver()})
	_, err := store.RecordChunks(t.Context(), spec.StreamInput{ID: "s"}, []spec.Chunk{{}, {Offset: -1}, {Offset: -2}})
	if !errors.Is(err, spec.ErrInvalid) || !strings.HasSuffix(err.Error(), "not -1 (entry 1)") {
		t.Errorf("actual %v, expected invalid at entry 1", err)
	}
}
