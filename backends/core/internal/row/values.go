package row

import (
	"encoding/json/jsontext"
	"time"

	"github.com/agentstore/agentstore/backends/driver"
)

// The storable times, in Unix milliseconds: the years 1 to 9999, except the zero time.
const (
	MinMillis = -62135596800000 + 1
	MaxMillis = 253402300800000 - 1
)

func isStorableTime(millis int64) bool { return millis >= MinMillis && millis <= MaxMillis }

// NewTime converts Unix milliseconds to the form in which a store returns times.
func NewTime(millis int64) time.Time { return time.UnixMilli(millis).UTC() }

// JSONOptions preserve duplicate names and lone surrogate escapes, which RFC 8259 allows.
var JSONOptions = []jsontext.Options{
	jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true),
}

// Enum is a string type with a fixed set of values.
type Enum interface {
	~string
	Valid() bool
}

// EstimateBytes returns the approximate size of a row.
func EstimateBytes(row driver.Row) int {
	byteCount := 8 * len(row)
	for _, value := range row {
		byteCount += len(value.Str())
	}
	return byteCount
}
