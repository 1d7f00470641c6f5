package badger

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/keys"
)

// entryPrefix starts the key of every index entry. Without it, index 33 and an ID
// that starts with "badger!" would form the prefix that Badger reserves.
const entryPrefix = 'e'

// checkpointPrefix and an index's ID form the key of that index's build checkpoint.
const checkpointPrefix = 'i'

// These keys store the driver's metadata.
var (
	// unfinishedKey exists while an update is only partly written.
	unfinishedKey = []byte("unfinished")
	// flushKey is written only so that DropPrefix flushes the memtables.
	flushKey = []byte("~flush")
)

func appendEntryKey(buf []byte, index *driver.Index, row driver.Row) []byte {
	return keys.AppendEntry(append(buf, entryPrefix), index, row)
}

func getKeyInterval(r driver.Range) interval {
	low, high := keys.Bounds(r)
	return interval{slices.Insert(low, 0, entryPrefix), slices.Insert(high, 0, entryPrefix)}
}

// getSuccessorKey returns the smallest key greater than key.
func getSuccessorKey(key []byte) []byte { return slices.Concat(key, []byte{0}) }

// getPredecessorKey returns a smaller key than entry, which is an entry's key or its
// successor. No entry sorts between the two, since no entry is a prefix of another.
func getPredecessorKey(entry []byte) []byte {
	key := slices.Clone(entry)
	last := len(key) - 1
	if key[last] == 0 {
		return key[:last]
	}
	key[last]--
	return key
}

// Every value ends in a checksum of its key and payload, because Badger returns wrong or
// empty bytes for a corrupt value, without an error.
const checksumSize = 4

var checksumTable = crc32.MakeTable(crc32.Castagnoli)

func computeChecksum(key, payload []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, checksumTable), checksumTable, payload)
}

func appendChecksum(key, payload []byte) []byte {
	return binary.BigEndian.AppendUint32(payload, computeChecksum(key, payload))
}

func verifyChecksum(key, value []byte) (payload []byte, ok bool) {
	end := len(value) - checksumSize
	if end < 0 {
		return nil, false
	}
	return value[:end], binary.BigEndian.Uint32(value[end:]) == computeChecksum(key, value[:end])
}

// appendRow writes an unsigned varint for each column: 0 for NULL, a string's
// length plus 1 followed by its bytes, or an integer's zigzag form plus 1, which
// fits because the lowest integer is NULL.
func appendRow(buf []byte, table *driver.Table, row driver.Row) []byte {
	for i, value := range row {
		switch {
		case value.IsNull():
			buf = append(buf, 0)
		case table.Columns[i].Type.IsString():
			buf = append(binary.AppendUvarint(buf, uint64(len(value.Str()))+1), value.Str()...)
		default:
			n := value.Int()
			buf = binary.AppendUvarint(buf, uint64(n<<1^n>>63)+1)
		}
	}
	return buf
}

// estimateRowBytes returns an upper bound on the length of row's encoding.
func estimateRowBytes(row driver.Row) int {
	size := len(row)
	for _, value := range row {
		if !value.IsNull() {
			size += binary.MaxVarintLen64 + len(value.Str())
		}
	}
	return size
}

// decodeRow fills row, whose strings all share one copy of data.
func decodeRow(row driver.Row, table *driver.Table, data []byte) (ok bool) {
	text, offset := string(data), 0
	for i := range row {
		tag, width := binary.Uvarint(data[offset:])
		if width <= 0 {
			// A row written by an older version ends where a later version's columns begin.
			clear(row[i:])
			return offset == len(data) && i > 0 && table.Columns[i].Since > table.Columns[i-1].Since
		}
		offset += width
		switch n := tag - 1; {
		case tag == 0:
			row[i] = driver.Value{}
		case !table.Columns[i].Type.IsString():
			row[i] = driver.Integer(int64(n>>1) ^ -int64(n&1))
		case n > uint64(len(data)-offset):
			return false
		default:
			row[i] = driver.String(text[offset : offset+int(n)])
			offset += int(n)
		}
	}
	return offset == len(data)
}
