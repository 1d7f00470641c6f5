package oracle

import (
	"fmt"
	"reflect"
	"time"

	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

// Difference is the first path at which two values differ.
type Difference struct {
	Path             string // ".Messages[2].Content"; empty for the root value
	Actual, Expected any
}

// CompareResults returns nil if two results are equivalent. Errors are compared by kind.
func CompareResults(actual, expected script.Result) *Difference {
	if spec.KindOf(actual.Err) != spec.KindOf(expected.Err) {
		return &Difference{Actual: actual, Expected: expected}
	}
	return CompareValues(actual.OK, expected.OK)
}

// CompareValues returns nil if two values are equivalent. An empty list equals a nil
// one, ranks are ignored because each store chooses its own, and a time must be in UTC.
func CompareValues(actual, expected any) *Difference {
	if reflect.TypeOf(actual) != reflect.TypeOf(expected) {
		return &Difference{Actual: actual, Expected: expected}
	}
	return findDifference(reflect.ValueOf(actual), reflect.ValueOf(expected))
}

func findDifference(actual, expected reflect.Value) *Difference {
	switch kind := expected.Kind(); {
	case kind == reflect.Invalid, expected.Type() == reflect.TypeFor[spec.Rank]():
		return nil
	case expected.Type() == reflect.TypeFor[time.Time]():
		actualTime := actual.Interface().(time.Time)
		if _, zoneOffset := actualTime.Zone(); zoneOffset == 0 && actualTime.Equal(expected.Interface().(time.Time)) {
			return nil
		}
	case kind == reflect.Interface:
		return CompareValues(actual.Interface(), expected.Interface())
	case kind == reflect.Struct:
		for i := range expected.NumField() {
			if d := findDifference(actual.Field(i), expected.Field(i)); d != nil {
				if field := expected.Type().Field(i); !field.Anonymous {
					d.Path = "." + field.Name + d.Path
				}
				return d
			}
		}
		return nil
	case kind == reflect.Slice && actual.Len() == expected.Len():
		for i := range expected.Len() {
			if d := findDifference(actual.Index(i), expected.Index(i)); d != nil {
				d.Path = fmt.Sprintf("[%d]%s", i, d.Path)
				return d
			}
		}
		return nil
	case kind == reflect.Pointer && !actual.IsNil() && !expected.IsNil():
		return findDifference(actual.Elem(), expected.Elem())
	case kind != reflect.Slice && actual.Equal(expected):
		return nil
	}
	return &Difference{Actual: actual.Interface(), Expected: expected.Interface()}
}

// FormatValue encodes a value as in a script, truncated to 1,500 bytes.
func FormatValue(value any) string {
	const maxLength = 1500
	var text string
	switch v := value.(type) {
	case script.Result:
		text = v.String()
	case time.Time:
		text = v.Format(time.RFC3339Nano)
	case spec.JSON:
		text = fmt.Sprintf("%#q", string(v))
	default:
		text = string(wire.Append(nil, value))
	}
	if len(text) > maxLength {
		return fmt.Sprintf("%.*s… (%d bytes)", maxLength, text, len(text))
	}
	return text
}
