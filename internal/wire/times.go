package wire

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

var (
	errNotTime  = errors.New("is not a time such as 2027-01-02T09:00:00Z")
	errNoZone   = errors.New("has no time zone, so it is ambiguous; write it as 2027-01-02T09:00:00Z or with an offset such as +01:00")
	errZeroTime = errors.New("is the first instant of the year 1, which stands for no time at all")
)

// appendTime writes millisecond precision. It also preserves values that occur only in
// arguments: nanoseconds, and years outside the range of ISO 8601.
func appendTime(dst []byte, t time.Time) []byte {
	switch t = t.UTC(); {
	case t.IsZero():
		return append(dst, "null"...)
	case t.Year() < 0 || t.Year() > 9999:
		return strconv.AppendInt(dst, t.UnixMilli(), 10)
	case t.Nanosecond()%int(time.Millisecond) != 0:
		return t.AppendFormat(dst, `"2006-01-02T15:04:05.000000000Z"`)
	default:
		return t.AppendFormat(dst, `"2006-01-02T15:04:05.000Z"`)
	}
}

func parseTimeValue(raw jsontext.Value) (t time.Time, err error) {
	switch raw.Kind() {
	case '0':
		var millis int64
		millis, err = parseInteger(raw, 64)
		t = time.UnixMilli(millis).UTC()
	case '"':
		text, _ := unquoteString(raw) // an invalid string fails to parse as a time
		t, err = ParseTime(string(text))
	default:
		err = errNotTime
	}
	if errors.Is(err, errNotTime) {
		err = fmt.Errorf("%w, or a number of milliseconds since 1970", err)
	}
	if err == nil && t.IsZero() {
		err = errZeroTime
	}
	return t, err
}

// ParseTime parses common variants of ISO 8601 with a zone. Its error message is a predicate,
// which the caller prefixes with the name of the value.
func ParseTime(text string) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t.UTC(), nil
	}
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), "UTC", "Z", 1)
	for _, localLayout := range []string{
		"2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02 15:04:05", "2006-01-02 15:04",
		"20060102T150405", "20060102T1504",
	} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07"} {
			if t, err := time.Parse(localLayout+zone, text); err == nil {
				return t.UTC(), nil
			}
		}
		if _, err := time.Parse(localLayout, text); err == nil {
			return time.Time{}, errNoZone
		}
	}
	if _, err := time.Parse(time.DateOnly, text); err == nil {
		return time.Time{}, errNoZone
	}
	return time.Time{}, errNotTime
}
