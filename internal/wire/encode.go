package wire

import (
	"reflect"
	"strconv"
	"time"

	"github.com/agentstore/agentstore/spec"
)

// Append appends v to dst as single-line JSON. Equal values produce equal bytes.
func Append(dst []byte, v any) []byte {
	return appendValue(dst, reflect.ValueOf(v))
}

func appendValue(dst []byte, v reflect.Value) []byte {
	if !v.IsValid() {
		return append(dst, "null"...)
	}
	switch v.Type() {
	case opaqueType:
		return appendOpaque(dst, v.String())
	case costType:
		return append(dst, spec.Cost(v.Int()).String()...)
	case timeType:
		t, _ := reflect.TypeAssert[time.Time](v)
		return appendTime(dst, t)
	case rawType:
		return append(dst, v.Bytes()...)
	}
	switch v.Kind() {
	case reflect.String:
		return appendText(dst, v.String())
	case reflect.Bool:
		return strconv.AppendBool(dst, v.Bool())
	case reflect.Int, reflect.Int64:
		return strconv.AppendInt(dst, v.Int(), 10)
	case reflect.Pointer, reflect.Interface:
		return appendValue(dst, v.Elem())
	case reflect.Slice:
		return appendList(dst, v)
	case reflect.Struct:
		return appendObject(dst, v)
	default:
		panic("wire: unsupported type  " + v.Type().String())
	}
}

func appendList(dst []byte, list reflect.Value) []byte {
	dst = append(dst, '[')
	for i := range list.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendValue(dst, list.Index(i))
	}
	return append(dst, ']')
}

func appendObject(dst []byte, object reflect.Value) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for _, field := range ListFields(object.Type()) {
		v := object.FieldByIndex(field.index)
		// An absent opaque value is omitted even if it is required, because null is a different value.
		if (field.Optional || v.Type() == opaqueType) && isUnset(v) {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(append(append(dst, '"'), field.Name...), '"', ':')
		dst = appendValue(dst, v)
	}
	return append(dst, '}')
}

func isUnset(v reflect.Value) bool {
	if v.Kind() == reflect.Slice {
		return v.Len() == 0
	}
	if v.Type() == timeType {
		t, _ := reflect.TypeAssert[time.Time](v)
		return t.IsZero()
	}
	return v.IsZero()
}
