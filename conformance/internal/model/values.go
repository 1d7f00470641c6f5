package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

func failUnless(ok bool, err error) error {
	if !ok {
		return err
	}
	return nil
}

func checkValid(ok bool) error     { return failUnless(ok, spec.ErrInvalid) }
func checkSizeLimit(ok bool) error { return failUnless(ok, spec.ErrTooLarge) }
func checkFound(ok bool) error     { return failUnless(ok, spec.ErrNotFound) }

func validateID(s string) error {
	return checkValid(len(s) >= 1 && len(s) <= spec.MaxIDBytes && utf8.ValidString(s) && !strings.Contains(s, "\x00"))
}

func validateOptionalID(s string) error { return checkValid(s == "" || validateID(s) == nil) }

// validateIDs validates a list of ids to look up, which is a batch.
func validateIDs(list []string) error {
	return cmp.Or(cmp.Or(mapSlice(list, validateID)...), checkBatchSize(mapSlice(list, func(s string) int { return len(s) })))
}

func checkBatchSize(entryBytes []int) error {
	totalBytes := 0
	for _, size := range entryBytes {
		totalBytes += size
	}
	return checkSizeLimit(len(entryBytes) <= spec.MaxEntries && totalBytes <= spec.MaxBatchBytes)
}

func validateLimit(n *int) error { return checkValid(n == nil || *n >= 0) }

// validateOffsetBound validates a range boundary, which may be the maximum offset plus 1.
func validateOffsetBound(n int64) error { return checkValid(n >= 0 && n <= spec.MaxCount+1) }

func hasExactlyOne(conditions ...bool) bool {
	first := slices.Index(conditions, true)
	return first >= 0 && !slices.Contains(conditions[first+1:], true)
}

func validateSize[T spec.Sized](record T) error { return checkSizeLimit(spec.SizeOf(record).Fits()) }

// normalizeRecord normalizes an argument and validates its size.
func normalizeRecord[T spec.Sized](argument *T) error {
	err := normalizeArgument(argument)
	return cmp.Or(err, validateSize(*argument))
}

// normalizeBatch normalizes a list of records and validates the size of each and of the batch.
func normalizeBatch[T spec.Sized](records *[]T) error {
	if err := normalizeArgument(records); err != nil {
		return err
	}
	return cmp.Or(cmp.Or(mapSlice(*records, validateSize)...), checkBatchSize(mapSlice(*records, func(r T) int { return spec.SizeOf(r).Bytes })))
}

// normalizeArgument replaces *argument with a deep copy in its stored form, and validates each
// field as the overview of package spec specifies.
func normalizeArgument[T any](argument *T) error {
	*argument = copyDeep(*argument)
	return checkValid(normalizeValue(reflect.ValueOf(argument).Elem(), "", false))
}

func normalizeValue(v reflect.Value, field string, optional bool) bool {
	if optional && v.IsZero() {
		return true
	}
	switch value := v.Addr().Interface().(type) {
	case *time.Time:
		*value = normalizeTime(*value)
		return value.Year() >= 1 && value.Year() <= 9999 && (optional || !value.IsZero())
	case *spec.JSON:
		var compact bytes.Buffer
		err := json.Compact(&compact, []byte(*value))
		*value = spec.JSON(compact.String())
		return err == nil && utf8.Valid(compact.Bytes())
	case *spec.Cost:
		return *value >= 0 && *value <= spec.MaxCost
	case *string:
		return !isIDField(field) || validateID(*value) == nil
	case interface{ Valid() bool }:
		return value.Valid()
	}
	ok := true
	switch v.Kind() {
	case reflect.Int, reflect.Int64:
		return v.Int() >= 0 && (v.Int() <= spec.MaxCount || isOffsetBoundField(field) && validateOffsetBound(v.Int()) == nil)
	case reflect.Pointer:
		return normalizeValue(v.Elem(), field, false)
	case reflect.Slice:
		for i := range v.Len() {
			ok = ok && normalizeValue(v.Index(i), field, false)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			ok = ok && normalizeValue(value, field.Name, wire.IsOptional(field))
		}
	}
	return ok && hasConsistentFields(v.Addr().Interface())
}

func isIDField(field string) bool {
	return strings.HasSuffix(field, "ID") || strings.HasSuffix(field, "Ref") ||
		field == "Stream" || field == "Approver" || field == "Requester"
}

func isOffsetBoundField(field string) bool {
	return strings.HasPrefix(field, "Next") || strings.HasSuffix(field, "Floor")
}

// hasConsistentFields checks the constraints between the fields of one value.
func hasConsistentFields(value any) bool {
	switch v := value.(type) {
	case *spec.Scope:
		return hasExactlyOne(v.MessageID != "", v.RunID != "", v.ThreadID != "", v.Everywhere)
	case *spec.Inbox:
		return hasExactlyOne(v.Approver != "", v.Requester != "")
	case *spec.RunFilter:
		return cmp.Or(v.ActorRef, v.ThreadID, string(v.Status)) != ""
	case *spec.RunEnd:
		return v.Status != spec.RunRunning
	case *spec.Block:
		return (v.Text != nil) == (v.ContentType == spec.ContentText) &&
			(v.DocumentReference != nil) == (v.ContentType == spec.ContentDocument) &&
			(v.Object != "") == (v.ContentType == spec.ContentObject)
	case *spec.TurnToolCall:
		return strings.HasPrefix(string(v.Arguments), "{")
	}
	return true
}

func normalizeTime(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

func copyDeep[T any](value T) T { return *CopyValue(reflect.ValueOf(&value)).Interface().(*T) }

// CopyValue returns an addressable deep copy of original, with nil for each empty list.
func CopyValue(original reflect.Value) reflect.Value {
	v := reflect.New(original.Type()).Elem()
	v.Set(original)
	copyReferences(v)
	return v
}

func copyReferences(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(CopyValue(v.Elem()).Addr())
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			copyReferences(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				copyReferences(v.Field(i))
			}
		}
	}
}
