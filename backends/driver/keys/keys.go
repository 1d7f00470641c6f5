// Package keys encodes index entries as order-preserving bytes, for key-value engines.
//
// An entry is its index's ID in one byte, and then each column: a string and a NUL, which
// IDs never contain, or an integer in eight big-endian bytes with the sign bit flipped.
package keys

import (
	"encoding/binary"

	"github.com/agentstore/agentstore/backends/driver"
)

// Append appends to buf the encoding of an entry's leading columns.
func Append(buf []byte, index *driver.Index, key driver.Key) []byte {
	return appendColumns(append(buf, byte(index.ID)), index, 0, key)
}

// AppendEntry appends to buf the encoding of a row's entry.
func AppendEntry(buf []byte, index *driver.Index, row driver.Row) []byte {
	buf = append(buf, byte(index.ID))
	for _, column := range index.Columns {
		buf = appendValue(buf, index.Table.Columns[column].Type, row[column])
	}
	return buf
}

// Bounds returns the encoded bounds of r: low is inclusive and high is exclusive.
func Bounds(r driver.Range) (low, high []byte) {
	low = appendColumns(Append(make([]byte, 0, 64), r.Index, r.Prefix), r.Index, len(r.Prefix), r.Above)
	if len(r.Above) > 0 {
		low = getPrefixSuccessor(low)
	}
	high = appendColumns(Append(make([]byte, 0, 64), r.Index, r.Prefix), r.Index, len(r.Prefix), r.Below)
	if len(r.Below) == 0 {
		high = getPrefixSuccessor(high)
	}
	return low, high
}

func appendColumns(buf []byte, index *driver.Index, firstColumn int, key driver.Key) []byte {
	for i, value := range key {
		buf = appendValue(buf, index.Table.Columns[index.Columns[firstColumn+i]].Type, value)
	}
	return buf
}

func appendValue(buf []byte, typ driver.Type, value driver.Value) []byte {
	if typ.IsString() {
		return append(append(buf, value.Str()...), 0)
	}
	return binary.BigEndian.AppendUint64(buf, uint64(value.Int())^1<<63)
}

// getPrefixSuccessor overwrites prefix with the smallest key above all that start with it.
func getPrefixSuccessor(prefix []byte) []byte {
	for prefix[len(prefix)-1] == 0xff {
		prefix = prefix[:len(prefix)-1]
	}
	prefix[len(prefix)-1]++
	return prefix
}
