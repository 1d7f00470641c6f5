package mongo

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/agentstore/agentstore/backends/driver"
)

// document is an incomplete BSON document. As with append, the caller must use the result of
// each method instead of its receiver.
type document []byte

// newDocument reserves 4 bytes for the length, which buildRaw writes.
func newDocument() document { return make(document, 4, 128) }

func (d document) buildRaw() bson.Raw {
	d = append(d, 0)
	binary.LittleEndian.PutUint32(d, uint32(len(d)))
	return bson.Raw(d)
}

func (d document) isEmpty() bool { return len(d) == 4 }

// appendHeader appends the type and name of an element. The caller appends the value, except for
// bson.TypeMinKey and bson.TypeMaxKey, which have none.
func (d document) appendHeader(name string, t bson.Type) document {
	return append(append(append(d, byte(t)), name...), 0)
}

func (d document) appendFixed64(name string, t bson.Type, bits uint64) document {
	return binary.LittleEndian.AppendUint64(d.appendHeader(name, t), bits)
}

func (d document) appendString(name, s string) document {
	d = binary.LittleEndian.AppendUint32(d.appendHeader(name, bson.TypeString), uint32(len(s)+1))
	return append(append(d, s...), 0)
}

func (d document) appendInt(name string, n int) document {
	return d.appendFixed64(name, bson.TypeInt64, uint64(n))
}

func (d document) appendBool(name string, b bool) document {
	if b {
		return append(d.appendHeader(name, bson.TypeBoolean), 1)
	}
	return append(d.appendHeader(name, bson.TypeBoolean), 0)
}

func (d document) appendTimestamp(name string, t bson.Timestamp) document {
	return d.appendFixed64(name, bson.TypeTimestamp, uint64(t.T)<<32|uint64(t.I))
}

func (d document) appendDocument(name string, child bson.Raw) document {
	return append(d.appendHeader(name, bson.TypeEmbeddedDocument), child...)
}

// appendArray appends elements, a document with the keys "0", "1" and so on, as an array.
func (d document) appendArray(name string, elements bson.Raw) document {
	return append(d.appendHeader(name, bson.TypeArray), elements...)
}

// appendValue appends v, which must not be NULL.
func (d document) appendValue(name string, t driver.Type, v driver.Value) document {
	switch t {
	case driver.Int:
		return d.appendFixed64(name, bson.TypeInt64, uint64(v.Int()))
	case driver.Time:
		return d.appendFixed64(name, bson.TypeDateTime, uint64(v.Int()))
	case driver.Bool:
		return d.appendBool(name, v.Int() != 0)
	}
	// Drivers for other languages reject a whole batch if one string is invalid UTF-8.
	if t == driver.Blob || t == driver.Text && !utf8.ValidString(v.Str()) {
		d = binary.LittleEndian.AppendUint32(d.appendHeader(name, bson.TypeBinary), uint32(len(v.Str())))
		return append(append(d, bson.TypeBinaryGeneric), v.Str()...)
	}
	return d.appendString(name, v.Str())
}

// decodeValue is the inverse of appendValue. The text parameter has the same bytes as v.Value; a
// string result is a substring of it, which avoids a copy.
func decodeValue(t driver.Type, v bson.RawValue, text string) (_ driver.Value, ok bool) {
	switch v.Type {
	case bson.TypeString:
		if len(text) > 4 { // The layout is length, bytes, NUL.
			return driver.String(text[4 : len(text)-1]), t == driver.ID || t == driver.Text
		}
	case bson.TypeBinary: // The layout is length, subtype, bytes.
		return driver.String(text[5:]), text[4] == bson.TypeBinaryGeneric && (t == driver.Blob || t == driver.Text)
	case bson.TypeInt64, bson.TypeInt32: // mongosh writes int32.
		n := driver.Integer(v.AsInt64())
		return n, t == driver.Int && !n.IsNull()
	case bson.TypeDateTime:
		n := driver.Integer(v.DateTime())
		return n, t == driver.Time && !n.IsNull()
	case bson.TypeBoolean:
		return driver.Integer(int64(v.Value[0])), t == driver.Bool
	}
	return driver.Value{}, false
}

// visitElements yields the name and value of each element of a document or array, and
// the offset at which the value ends. The server has validated doc.
func visitElements(doc []byte, yield func(name []byte, v bson.RawValue, end int) bool) {
	for offset := 4; offset < len(doc)-1; {
		element := doc[offset:] // Value ignores the elements that follow.
		name, v := element[1:1+bytes.IndexByte(element[1:], 0)], bson.RawElement(element).Value()
		offset += len(name) + 2 + len(v.Value)
		if !yield(name, v, offset) {
			return
		}
	}
}
