package spec

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Cost is an amount of US dollars in billionths, so that sums are exact. Its
// JSON form is a number of dollars.
type Cost int64

const (
	// Dollar is one US dollar.
	Dollar Cost = 1e9
	// MaxCost is the maximum cost of one record. The minimum is 0.
	MaxCost = 1_000_000 * Dollar
)

// Dollars rounds an amount to the nearest nano-dollar. An amount that is negative, NaN or
// above [MaxCost] results in a Cost that stores reject.
func Dollars(amount float64) Cost {
	switch {
	case amount > MaxCost.Dollars():
		return MaxCost + 1
	case amount >= 0:
		return Cost(math.Round(amount * float64(Dollar)))
	}
	return -1
}

// Dollars returns c as a number of dollars.
func (c Cost) Dollars() float64 { return float64(c) / float64(Dollar) }

// String returns c exactly, in dollars: "1.28671".
func (c Cost) String() string {
	sign, nanos := "", uint64(c)
	if c < 0 {
		sign, nanos = "-", -nanos
	}
	integerPart := sign + strconv.FormatUint(nanos/uint64(Dollar), 10)
	if fraction := nanos % uint64(Dollar); fraction != 0 {
		return strings.TrimRight(fmt.Sprintf("%s.%09d", integerPart, fraction), "0")
	}
	return integerPart
}

// MarshalJSON writes c as a number of dollars.
func (c Cost) MarshalJSON() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalJSON reads a number of dollars, to the nearest nano-dollar. Unlike
// [Dollars] it keeps amounts above [MaxCost], which totals can reach.
func (c *Cost) UnmarshalJSON(data []byte) error {
	var amount float64
	if err := json.Unmarshal(data, &amount); err != nil {
		return err
	}
	switch nanos := math.Round(amount * float64(Dollar)); {
	case nanos >= math.MaxInt64:
		*c = math.MaxInt64
	case nanos > float64(MaxCost):
		*c = Cost(nanos)
	default:
		*c = Dollars(amount)
	}
	return nil
}

// CostSource identifies the origin of a cost. Unset means [CostProvider].
type CostSource string

// The sources of a cost.
const (
	CostProvider CostSource = "provider" // reported by the model's provider
	CostEstimate CostSource = "estimate" // computed from a price list
)

// Valid reports whether s is one of the constants.
func (s CostSource) Valid() bool { return s == CostProvider || s == CostEstimate }
