// Package dump writes a store's data to a file, reads it from a file, or copies it to another
// store. It streams, so its memory use depends only on the largest record.
//
// A dump is JSON Lines: a header, one [spec.Record] a line, and a trailer. Each line carries a
// checksum that also covers the lines before it. Equal stores produce identical bytes on all
// backends. docs/dumps.md has the details.
package dump

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"

	"github.com/agentstore/agentstore/spec"
)

// Version is the version of the format that this release writes, and the newest
// that it reads.
const Version = 1

const formatName = "agentstore-dump"

// maxLineBytes is sufficient for the largest record with every byte escaped.
const maxLineBytes = 64 << 20

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// entry is any line after the header: a record or the trailer.
type entry struct {
	spec.Record
	End *trailer `json:"end,omitzero"`
	Sum string   `json:"sum,omitzero"`
}

type trailer struct {
	Records int64 `json:"records"`
}

// checksum is the CRC-32 of all entries so far, each without its sum member and closing brace.
type checksum uint32

func (c checksum) addBytes(data []byte) checksum {
	return checksum(crc32.Update(uint32(c), crc32.IEEETable, data))
}

func (c checksum) String() string {
	return hex.EncodeToString(binary.BigEndian.AppendUint32(nil, uint32(c)))
}

const checksumSuffixBytes = len(`,"sum":"00000000"}`)

func trimClosingBrace(object []byte) []byte { return object[:len(object)-1] }

// A LineError has the number of the rejected line of a dump, and the cause.
type LineError struct {
	Line int // counting from 1, blank lines included
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// Unwrap returns the cause.
func (e *LineError) Unwrap() error { return e.Err }
