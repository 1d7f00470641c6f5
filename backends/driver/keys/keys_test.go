package keys_test

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/keys"
)

func compareKeys(a, b driver.Key) int {
	return slices.CompareFunc(a, b, func(a, b driver.Value) int {
		return cmp.Or(cmp.Compare(a.Str(), b.Str()), cmp.Compare(a.Int(), b.Int()))
	})
}

func FuzzOrder(f *testing.F) {
	table := &driver.Table{Columns: []driver.Column{{Type: driver.ID}, {Type: driver.Int}, {Type: driver.ID}}}
	index := &driver.Index{ID: 7, Table: table, Columns: []int{0, 1, 2}}

	f.Add("a", int64(0), "x", "a\x01", int64(0), "x")
	f.Add("a", int64(-1), "x", "a", int64(1), "x")
	f.Add("a", int64(math.MaxInt64), "x", "a", int64(math.MaxInt64), "xx")
	f.Add("a", int64(256), "x", "a", int64(255), "x")
	f.Add("\U0010ffff", int64(math.MinInt64+1), "x", "\U0010ffff", int64(math.MinInt64+1), "x")
	f.Fuzz(func(t *testing.T, a1 string, a2 int64, a3, b1 string, b2 int64, b3 string) {
		if strings.ContainsRune(a1+a3+b1+b3, 0) || min(a2, b2) == math.MinInt64 {
			t.Skip("indexed columns cannot contain NUL or NULL")
		}
		a := driver.Key{driver.String(a1), driver.Integer(a2), driver.String(a3)}
		b := driver.Key{driver.String(b1), driver.Integer(b2), driver.String(b3)}
		entry := keys.AppendEntry(nil, index, driver.Row(a))
		if actual, expected := bytes.Compare(entry, keys.Append(nil, index, b)), compareKeys(a, b); actual != expected {
			t.Errorf("bytes.Compare of the encodings = %d, expected %d", actual, expected)
		}

		for prefixLength := range len(b) + 1 {
			for end := prefixLength; end <= len(b); end++ {
				prefix, bound := b[:prefixLength], b[prefixLength:end]
				checkBounds := func(r driver.Range, expectedSign int) {
					low, high := keys.Bounds(r)
					actual := bytes.Compare(low, entry) <= 0 && bytes.Compare(entry, high) < 0
					expected := compareKeys(a[:prefixLength], prefix) == 0 && (len(bound) == 0 || compareKeys(a[prefixLength:end], bound) == expectedSign)
					if actual != expected {
						t.Errorf("the bounds of %+v contain %v = %t, expected %t", r, a, actual, expected)
					}
				}
				checkBounds(driver.Range{Index: index, Prefix: prefix, Above: bound}, +1)
				checkBounds(driver.Range{Index: index, Prefix: prefix, Below: bound}, -1)
			}
		}
	})
}
