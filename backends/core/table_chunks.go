package core

import (
	"encoding/binary"
	"iter"
	"strings"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var chunkBlocks = declareTable[chunkBlock](declaration{id: 11, name: "chunks", keyID: 36, key: "stream last_offset", parent: streams.Table})

// The limits of a block, except that a single chunk may be larger.
const (
	maxBlockChunks = 256
	maxBlockBytes  = 16 << 10
)

// A chunkBlock is one row of chunks at consecutive offsets. Its key is its last
// offset, so a scan from any offset starts with the block that contains it.
type chunkBlock struct {
	Stream      string
	First, Last int64
	Lengths     string // of all chunks but the last, as unsigned varints
	Text        string // the concatenated chunks
}

func (block *chunkBlock) BindColumns(c *row.Columns) {
	c.BindID("stream", &block.Stream)
	c.BindCount("last_offset", &block.Last)
	c.BindCount("first_offset", &block.First)
	c.BindOptionalString("lengths", driver.Blob, &block.Lengths)
	c.BindText("text", &block.Text)
	c.CheckDomain(!c.IsDecoding() || block.isValid())
}

// newChunkBlock concatenates chunks at consecutive offsets.
func newChunkBlock(streamID string, chunks []spec.Chunk) chunkBlock {
	block := chunkBlock{Stream: streamID, First: chunks[0].Offset, Last: chunks[len(chunks)-1].Offset, Text: chunks[0].Text}
	if len(chunks) == 1 {
		return block
	}
	lengths, size := make([]byte, 0, len(chunks)), len(chunks[len(chunks)-1].Text)
	for _, chunk := range chunks[:len(chunks)-1] {
		lengths = binary.AppendUvarint(lengths, uint64(len(chunk.Text)))
		size += len(chunk.Text)
	}
	var text strings.Builder
	text.Grow(size)
	for _, chunk := range chunks {
		text.WriteString(chunk.Text)
	}
	block.Lengths, block.Text = string(lengths), text.String()
	return block
}

func (block *chunkBlock) countChunks() int { return int(block.Last - block.First + 1) }

func (block *chunkBlock) isValid() bool {
	_, ok := block.getLastLength()
	return ok
}

// getLastLength returns the length of the last chunk, and reports whether Lengths
// is consistent with Text and the offsets.
func (block *chunkBlock) getLastLength() (remaining uint64, ok bool) {
	lengths, remaining, offset := []byte(block.Lengths), uint64(len(block.Text)), block.First
	for ; len(lengths) > 0; offset++ {
		length, n := binary.Uvarint(lengths)
		if n <= 0 || length > remaining {
			return 0, false
		}
		lengths, remaining = lengths[n:], remaining-length
	}
	return remaining, offset == block.Last
}

// appendChunks appends to list the block's chunks at or above offset from.
func (block *chunkBlock) appendChunks(list []spec.Chunk, from int64) []spec.Chunk {
	lengths, text := []byte(block.Lengths), block.Text
	for offset := block.First; offset < block.Last; offset++ {
		length, n := binary.Uvarint(lengths)
		if offset >= from {
			list = append(list, spec.Chunk{Offset: offset, Text: text[:length]})
		}
		lengths, text = lengths[n:], text[length:]
	}
	return append(list, spec.Chunk{Offset: block.Last, Text: text})
}

// groupIntoBlocks yields the blocks that store sorted chunks.
func groupIntoBlocks(streamID string, chunks []spec.Chunk) iter.Seq[chunkBlock] {
	return func(yield func(chunkBlock) bool) {
		for rest := chunks; len(rest) > 0; {
			n, byteCount := 1, len(rest[0].Text)
			for ; n < min(len(rest), maxBlockChunks) && rest[n].Offset == rest[n-1].Offset+1; n++ {
				if byteCount += len(rest[n].Text); byteCount > maxBlockBytes {
					break
				}
			}
			if !yield(newChunkBlock(streamID, rest[:n])) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (block *chunkBlock) exportRecords(emit func(spec.Record)) {
	for _, chunk := range block.appendChunks(nil, 0) {
		emit(spec.Record{Chunk: &spec.ChunkRecord{Stream: block.Stream, Chunk: chunk}})
	}
}

// loadRecord creates a block of one chunk, which importRecords merges with its neighbors.
func (block *chunkBlock) loadRecord(source *spec.Record) bool {
	if source.Chunk != nil {
		*block = newChunkBlock(source.Chunk.Stream, []spec.Chunk{source.Chunk.Chunk})
	}
	return source.Chunk != nil
}

func (block *chunkBlock) getSortKey() sortKey {
	return sortKey{id: block.Stream, position: block.First}
}

func (block *chunkBlock) validateRecord(c *validator) {
	chunk := spec.Chunk{Offset: block.First, Text: block.Text}
	c.checkID("stream", block.Stream)
	c.checkChunk(&chunk)
	c.checkSize(spec.SizeOf(chunk))
}

func (*chunkBlock) appendImportReads(refs []driver.Ref) []driver.Ref { return refs }

// importRecords does not update the stream, which was imported with its counters.
func (block *chunkBlock) importRecords(im *importer) {
	var chunks []spec.Chunk
	for _, single := range im.takeRecords[*chunkBlock]() {
		chunks = single.appendChunks(chunks, 0)
	}
	for merged := range groupIntoBlocks(block.Stream, chunks) {
		chunkBlocks.InsertRecord(im.Tx, &merged)
	}
}
