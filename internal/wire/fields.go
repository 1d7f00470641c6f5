// Package wire is the JSON encoding of the contract's values, which scripts, dumps and the
// command's --json output share.
//
// It follows the types' json tags, but has its own encoder and decoder, because no JSON
// library supports all of these: text with arbitrary bytes, opaque values preserved byte for
// byte, strict field names, and distinguishing a missing number from 0.
package wire

import (
	"cmp"
	"encoding/json/jsontext"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentstore/agentstore/spec"
)

// The types that have a special encoding.
var (
	opaqueType = reflect.TypeFor[spec.JSON]()
	costType   = reflect.TypeFor[spec.Cost]()
	patchType  = reflect.TypeFor[spec.ThreadPatch]()
	timeType   = reflect.TypeFor[time.Time]()
	rawType    = reflect.TypeFor[jsontext.Value]()
)

// A Field is a member of the object that encodes a struct.
type Field struct {
	Name string
	// Optional fields are omitted when they are unset.
	Optional bool
	// Required fields must be present, because their zero value is also a valid value.
	Required bool
	index    []int
}

var fieldsByType sync.Map // of reflect.Type to []Field

// ListFields returns a struct's fields in declaration order, with embedded structs flattened.
func ListFields(t reflect.Type) []Field {
	if cached, ok := fieldsByType.Load(t); ok {
		return cached.([]Field)
	}
	var fields []Field
	for f := range t.Fields() {
		if f.Anonymous {
			for _, inner := range ListFields(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
			continue
		}
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		fields = append(fields, Field{cmp.Or(name, ToCamelCase(f.Name)), IsOptional(f), !IsOptional(f) && !isZeroValueUnset(f.Type), f.Index})
	}
	fieldsByType.Store(t, fields)
	return fields
}

// IsOptional reports whether the field's JSON tag has omitzero or omitempty.
func IsOptional(field reflect.StructField) bool {
	return strings.Contains(field.Tag.Get("json"), ",omit")
}

// ToCamelCase returns the JSON form of an exported Go name: "threadId" for "ThreadID". It is
// the name of a field whose tag gives none.
func ToCamelCase(name string) string {
	name = strings.NewReplacer("ID", "Id", "UI", "Ui", "URL", "Url").Replace(name)
	return strings.ToLower(name[:1]) + name[1:]
}

func isZeroValueUnset(t reflect.Type) bool {
	return t == opaqueType || t == timeType || t.Kind() == reflect.Slice || t.Kind() == reflect.Bool
}
