package wire

import (
	"encoding/json/jsontext"
	"errors"
	"strconv"
	"strings"
)

var (
	errNotNumber  = errors.New("is not a number")
	errFraction   = errors.New("is not a whole number")
	errOutOfRange = errors.New("is out of range")
)

func parseFloat(raw jsontext.Value) (float64, error) {
	if raw.Kind() != '0' {
		return 0, errNotNumber
	}
	f, err := strconv.ParseFloat(string(raw), 64)
	if err != nil {
		return 0, errOutOfRange
	}
	return f, nil
}

// parseInteger accepts 1000, 1000.0 and 1e3 as equal. It works on the digits, since a float
// would round both fractions and large integers.
func parseInteger(raw jsontext.Value, bits int) (int64, error) {
	if raw.Kind() != '0' {
		return 0, errNotNumber
	}
	if n, err := strconv.ParseInt(string(raw), 10, bits); err == nil {
		return n, nil
	}
	mantissa, exponent, _ := strings.Cut(strings.ToLower(string(raw)), "e")
	integerPart, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimRight(integerPart+fraction, "0")
	if digits == "" || digits == "-" {
		return 0, nil
	}
	power, _ := strconv.ParseInt(exponent, 10, 32) // 0 if there is none, and clamped if it is huge
	zeroCount := power + int64(len(integerPart)-len(digits))
	if zeroCount < 0 {
		return 0, errFraction
	}
	const overflowZeroCount = 19 // this many zeros overflow any int64
	n, err := strconv.ParseInt(digits+strings.Repeat("0", int(min(zeroCount, overflowZeroCount))), 10, bits)
	if err != nil {
		return 0, errOutOfRange
	}
	return n, nil
}
