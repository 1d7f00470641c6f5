package row

import (
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentstore/agentstore/spec"
)

// Fields is the argument of a function that binds numbered fields, in ascending
// order, to the wire format of Protocol Buffers. An unset field takes no space,
// and decoded strings share the memory of the input.
type Fields struct {
	isDecoding bool
	isCorrupt  bool
	output     []byte
	input      string // the rest of the message being decoded
}

// CheckDomain fails the decoding unless isValid.
func (f *Fields) CheckDomain(isValid bool) { f.isCorrupt = f.isCorrupt || !isValid }

// consumeTag reports whether the input starts with a field's tag, and if so skips it.
func (f *Fields) consumeTag(number protowire.Number, wireType protowire.Type) bool {
	input := f.input
	tag := protowire.EncodeTag(number, wireType)
	for ; tag >= 0x80; tag >>= 7 { // compares with the tag's varint without decoding the input
		if input == "" || input[0] != byte(tag)|0x80 {
			return false
		}
		input = input[1:]
	}
	if input == "" || input[0] != byte(tag) {
		return false
	}
	f.input = input[1:]
	return true
}

func (f *Fields) readVarint(maximum uint64) uint64 {
	n, width := protowire.ConsumeVarint([]byte(f.input))
	if width < 0 || n > maximum {
		f.input, f.isCorrupt = "", true
		return 0
	}
	f.input = f.input[width:]
	return n
}

func (f *Fields) readBytes() (s string) {
	length := f.readVarint(math.MaxInt32)
	if length > uint64(len(f.input)) {
		f.input, f.isCorrupt = "", true
		return ""
	}
	s, f.input = f.input[:length], f.input[length:]
	return s
}

func (f *Fields) writeVarint(number protowire.Number, n uint64) {
	f.output = protowire.AppendVarint(protowire.AppendTag(f.output, number, protowire.VarintType), n)
}

func (f *Fields) BindText[S ~string](number protowire.Number, s *S) {
	if f.consumeTag(number, protowire.BytesType) {
		*s = S(f.readBytes())
	} else if !f.isDecoding && *s != "" {
		f.output = protowire.AppendString(protowire.AppendTag(f.output, number, protowire.BytesType), string(*s))
	}
}

func (f *Fields) BindCount(number protowire.Number, n *int64) {
	if f.consumeTag(number, protowire.VarintType) {
		*n = int64(f.readVarint(spec.MaxCount))
	} else if !f.isDecoding && *n != 0 {
		f.writeVarint(number, uint64(*n))
	}
}

func (f *Fields) BindOptionalCount[N ~int64](number protowire.Number, n **N) {
	if f.consumeTag(number, protowire.VarintType) {
		*n = new(N(f.readVarint(spec.MaxCount)))
	} else if !f.isDecoding && *n != nil {
		f.writeVarint(number, uint64(**n))
	}
}

func (f *Fields) BindBool(number protowire.Number, b *bool) {
	if f.consumeTag(number, protowire.VarintType) {
		*b = f.readVarint(1) == 1
	} else if !f.isDecoding && *b {
		f.writeVarint(number, 1)
	}
}

func (f *Fields) BindTime(number protowire.Number, t *time.Time) {
	if f.consumeTag(number, protowire.VarintType) {
		millis := protowire.DecodeZigZag(f.readVarint(math.MaxUint64))
		f.CheckDomain(isStorableTime(millis))
		*t = NewTime(millis)
	} else if !f.isDecoding && !t.IsZero() {
		f.writeVarint(number, protowire.EncodeZigZag(t.UnixMilli()))
	}
}

func (f *Fields) BindOptionalMessage[T any](number protowire.Number, message **T, bind func(*T, *Fields)) {
	if f.consumeTag(number, protowire.BytesType) {
		*message = new(T)
		f.decodeMessage(f.readBytes(), *message, bind)
	} else if !f.isDecoding && *message != nil {
		f.encodeMessage(number, *message, bind)
	}
}

func (f *Fields) BindList[T any](number protowire.Number, list *[]T, bind func(*T, *Fields)) {
	if !f.isDecoding {
		for i := range *list {
			f.encodeMessage(number, &(*list)[i], bind)
		}
	}
	for len(*list) < spec.MaxEntries && f.consumeTag(number, protowire.BytesType) {
		*list = append(*list, *new(T))
		f.decodeMessage(f.readBytes(), &(*list)[len(*list)-1], bind)
	}
}

// decodeMessage treats a field that bind does not list as corruption.
func (f *Fields) decodeMessage[T any](encoded string, message *T, bind func(*T, *Fields)) {
	rest := f.input
	f.input = encoded
	bind(message, f)
	f.CheckDomain(f.input == "")
	f.input = rest
}

func (f *Fields) encodeMessage[T any](number protowire.Number, message *T, bind func(*T, *Fields)) {
	f.output = protowire.AppendTag(f.output, number, protowire.BytesType)
	start := len(f.output)
	bind(message, f)
	var length [10]byte
	f.output = slices.Insert(f.output, start, protowire.AppendVarint(length[:0], uint64(len(f.output)-start))...)
}
