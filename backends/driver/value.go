package driver

import "math"

// Row has a value for each of a table's columns.
type Row []Value

// Key has values for the leading columns of an index, none of them NULL.
type Key []Value

// Value is a string, an integer or, as the zero Value, NULL. Its column's [Type]
// distinguishes strings from integers. Values of one column compare with ==.
type Value struct {
	text string
	// bits is an integer with its sign bit flipped, so that 0 represents NULL.
	bits int64
}

// String returns the value of an ID, Text or Blob column.
func String(s string) Value { return Value{text: s, bits: math.MinInt64} }

// Integer returns the value of an Int, Time or Bool column. math.MinInt64 is NULL.
func Integer(n int64) Value { return Value{bits: n ^ math.MinInt64} }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.bits == 0 }

// Str returns a string value, or "" for any other.
func (v Value) Str() string { return v.text }

// Int returns an integer value, or 0 for any other.
func (v Value) Int() int64 {
	if v.IsNull() {
		return 0
	}
	return v.bits ^ math.MinInt64
}
