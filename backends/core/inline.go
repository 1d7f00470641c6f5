package core

import (
	"encoding/binary"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
)

// maxInlineBytes bounds the text that each small write to a stream rewrites.
const maxInlineBytes = 1 << 10

// inlineChunks is a stream's newest block, stored in the stream's row while it is small.
// Recording or following a token then needs one row, and tokens that arrive one at a
// time still share a block. Its offsets are above those of every row in chunkBlocks.
type inlineChunks struct {
	First, Count  int64
	Lengths, Text string
}

func (inline *inlineChunks) BindColumns(c *row.Columns) {
	c.BindCount("tail_offset", &inline.First)
	c.BindCount("tail_chunks", &inline.Count)
	c.BindOptionalString("tail_lengths", driver.Blob, &inline.Lengths)
	c.BindOptionalText("tail_text", &inline.Text)
	block := inline.newBlock("")
	c.CheckDomain(!c.IsDecoding() || *inline == inlineChunks{} || block.isValid())
}

func (inline *inlineChunks) newBlock(streamID string) chunkBlock {
	return chunkBlock{Stream: streamID, First: inline.First, Last: inline.First + inline.Count - 1, Lengths: inline.Lengths, Text: inline.Text}
}

// canAppend reports whether block starts at the next offset and fits the limits.
func (inline *inlineChunks) canAppend(block *chunkBlock) bool {
	return (inline.Count == 0 || block.First == inline.First+inline.Count) &&
		inline.Count+int64(block.countChunks()) <= maxBlockChunks && len(inline.Text)+len(block.Text) <= maxInlineBytes
}

func (inline *inlineChunks) appendBlock(block *chunkBlock) {
	if inline.Count == 0 {
		*inline = inlineChunks{block.First, int64(block.countChunks()), block.Lengths, block.Text}
		return
	}
	current := inline.newBlock("")
	last, _ := current.getLastLength()
	inline.Lengths += string(binary.AppendUvarint(nil, last)) + block.Lengths
	inline.Text += block.Text
	inline.Count += int64(block.countChunks())
}

// storeBlock stores a block whose offsets are unused. The caller stores the stream.
func storeBlock(t *txn.Tx, stream *streamRow, block *chunkBlock) {
	stream.countBlock(block)
	newest := block.First >= stream.NextOffset
	if !newest || !stream.Inline.canAppend(block) {
		flushInlineChunks(t, stream)
	}
	if newest && stream.Inline.canAppend(block) {
		stream.Inline.appendBlock(block)
	} else {
		chunkBlocks.InsertRecord(t, new(*block))
	}
}

// flushInlineChunks moves the inline chunks to a row of chunkBlocks. The caller stores the stream.
func flushInlineChunks(t *txn.Tx, stream *streamRow) {
	if stream.Inline.Count > 0 {
		chunkBlocks.InsertRecord(t, new(stream.Inline.newBlock(stream.ID)))
		stream.Inline = inlineChunks{}
	}
}
