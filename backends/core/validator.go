package core

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/spec"
)

// A validator records the first error in a call's arguments. Its methods that take a
// pointer also normalize the value, in memory that the caller does not share.
type validator struct {
	invalidErr, tooLargeErr error
	lastSize                spec.Size // the argument of the last checkSize
}

func (c *validator) getError() error { return cmp.Or(c.invalidErr, c.tooLargeErr) }

func (c *validator) rejectField(field, problem string) {
	if c.invalidErr == nil {
		c.invalidErr = fmt.Errorf("%w: %s %s", spec.ErrInvalid, field, problem)
	}
}

func (c *validator) checkCondition(ok bool, field, problem string) {
	if !ok {
		c.rejectField(field, problem)
	}
}

func (c *validator) checkID(field, id string) {
	c.checkCondition(id != "", field, "is required")
	c.checkOptionalID(field, id)
}

func (c *validator) checkOptionalID(field, id string) {
	if id != "" && !spec.ValidID(id) {
		c.rejectField(field, fmt.Sprintf("must be at most %d bytes of UTF-8 without NUL", spec.MaxIDBytes))
	}
}

// checkIDList validates a list of ids, and removes its duplicates.
func (c *validator) checkIDList(field string, ids *[]string) {
	var distinct []string
	seen, byteCount := make(map[string]bool), 0
	for i, id := range *ids {
		c.checkID(field, id)
		byteCount += len(id)
		if i < spec.MaxEntries && !seen[id] {
			seen[id] = true
			distinct = append(distinct, id)
		}
	}
	c.checkBatchSize(len(*ids), byteCount)
	*ids = distinct
}

func (c *validator) checkExactlyOne(fields string, conditions ...bool) {
	setCount := 0
	for _, isSet := range conditions {
		if isSet {
			setCount++
		}
	}
	c.checkCondition(setCount == 1, "exactly one of "+fields, "must be set")
}

func (c *validator) checkRange(field string, n, maximum int64) {
	if n < 0 || n > maximum {
		c.rejectField(field, fmt.Sprintf("must be from 0 to %d, not %d", maximum, n))
	}
}

func (c *validator) checkCount(field string, n int64) { c.checkRange(field, n, spec.MaxCount) }

// checkOffsetBound validates a bound, which may be one more than the highest offset.
func (c *validator) checkOffsetBound(field string, n int64) { c.checkRange(field, n, spec.MaxCount+1) }

func (c *validator) checkOptionalCount(field string, n **int64) {
	if clonePointer(n) {
		c.checkCount(field, **n)
	}
}

func (c *validator) checkCost(field string, cost **spec.Cost) {
	if clonePointer(cost) {
		c.checkCondition(**cost >= 0 && **cost <= spec.MaxCost, field, "must be from 0 to 1,000,000 dollars")
	}
}

func (c *validator) checkLimit(field string, limit *int, defaultLimit int) int {
	if limit == nil {
		return defaultLimit
	}
	c.checkCondition(*limit >= 0, field, "must not be negative")
	return *limit
}

func (c *validator) checkTime(field string, t *time.Time) {
	if t.IsZero() {
		*t = time.Time{}
		return
	}
	year := t.UTC().Year()
	c.checkCondition(year >= 1 && year <= 9999, field, "must lie in the years 1 to 9999")
	*t = row.NewTime(t.UnixMilli())
}

func (c *validator) checkRequiredTime(field string, t *time.Time) {
	c.checkTime(field, t)
	c.checkCondition(!t.IsZero(), field, "is required")
}

func (c *validator) checkJSON(field string, value *spec.JSON) {
	if *value == "" {
		return
	}
	compact := jsontext.Value(*value)
	err := compact.Compact(row.JSONOptions...)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		// The message of err would quote the value.
		c.rejectField(field, fmt.Sprintf("is malformed JSON at byte %d", syntax.ByteOffset))
	}
	c.checkCondition(err == nil && utf8.Valid(compact), field, "must be JSON in UTF-8")
	if len(compact) != len(*value) {
		*value = spec.JSON(compact)
	}
}

func (c *validator) checkEnum[E row.Enum](field string, value E) {
	c.checkCondition(value != "", field, "is required")
	if !value.Valid() {
		c.rejectField(field, fmt.Sprintf("cannot be %.32q", string(value)))
	}
}

func (c *validator) checkOptionalEnum[E row.Enum](field string, value E) {
	if value != "" {
		c.checkEnum(field, value)
	}
}

// clonePointer points p at a copy of its value, and reports whether it is not nil.
func clonePointer[T any](p **T) bool {
	if *p != nil {
		*p = new(**p)
	}
	return *p != nil
}

// cloneList replaces a list with a copy, nil if it is empty, and checks each entry.
func cloneList[T any](list *[]T, check func(*T)) {
	if len(*list) == 0 {
		*list = nil
		return
	}
	*list = slices.Clone(*list)
	for i := range *list {
		check(&(*list)[i])
	}
}

// checkRecordSize returns spec.ErrTooLarge if size exceeds the limits of one record.
func checkRecordSize(size spec.Size) error {
	if size.Fits() {
		return nil
	}
	return fmt.Errorf("%w: a record may have %d bytes and %d list entries, not %d and %d",
		spec.ErrTooLarge, spec.MaxRecordBytes, spec.MaxEntries, size.Bytes, size.Entries)
}

func (c *validator) checkSize(size spec.Size) {
	if c.lastSize = size; c.tooLargeErr == nil {
		c.tooLargeErr = checkRecordSize(size)
	}
}

func (c *validator) checkBatchSize(entries, byteCount int) {
	if c.tooLargeErr == nil && (entries > spec.MaxEntries || byteCount > spec.MaxBatchBytes) {
		c.tooLargeErr = fmt.Errorf("%w: a batch may have %d entries and %d bytes, not %d and %d",
			spec.ErrTooLarge, spec.MaxEntries, spec.MaxBatchBytes, entries, byteCount)
	}
}

// checkBatch validates each entry of a batch, its size, and the total size.
func (c *validator) checkBatch[T spec.Sized](entries *[]T, check func(*T)) {
	byteCount, entryCount := 0, 0
	cloneList(entries, func(entry *T) {
		wasValid := c.invalidErr == nil
		check(entry)
		if wasValid && c.invalidErr != nil {
			c.invalidErr = fmt.Errorf("%w (entry %d)", c.invalidErr, entryCount)
		}
		size := spec.SizeOf(*entry)
		c.checkSize(size)
		byteCount += size.Bytes
		entryCount++
	})
	c.checkBatchSize(entryCount, byteCount)
}

// copyIfSet copies *source to *target unless source is nil, and reports whether it did.
func copyIfSet[T any](target, source *T) bool {
	if source != nil {
		*target = *source
	}
	return source != nil
}
