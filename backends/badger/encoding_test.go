package badger

import (
	"math"
	"slices"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
)

func FuzzRowEncoding(f *testing.F) {
	table := drivertest.Schema().Tables[0]
	f.Add("", int64(0), uint8(0), []byte{})
	f.Add("nul\x00\xff", int64(math.MaxInt64), uint8(0b0101010), []byte{0, 0, 0, 0, 0, 0, 0})
	f.Add(kibibyteText, int64(math.MinInt64+1), uint8(0b1010101), []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1})
	f.Fuzz(func(t *testing.T, text string, number int64, nullMask uint8, arbitraryBytes []byte) {
		row, actual := make(driver.Row, len(table.Columns)), make(driver.Row, len(table.Columns))
		for i, column := range table.Columns {
			switch {
			case nullMask>>i&1 == 1:
			case column.Type.IsString():
				row[i] = driver.String(text)
			default:
				row[i] = driver.Integer(number)
			}
		}
		decodeRow(actual, table, arbitraryBytes) // must not panic, and leaves values to overwrite

		data := appendRow(nil, table, row)
		if !decodeRow(actual, table, data) || !slices.Equal(actual, row) || len(data) > estimateRowBytes(row) {
			t.Fatalf("row %v was decoded as %v from %d bytes", row, actual, len(data))
		}
		if decodeRow(actual, table, data[:len(data)-1]) || decodeRow(actual, table, append(data, 0)) {
			t.Error("a row of the wrong length was accepted")
		}

		value := appendChecksum([]byte("key"), data)
		_, acceptedOwnKey := verifyChecksum([]byte("key"), value)
		_, acceptedOtherKey := verifyChecksum([]byte("kez"), value)
		value[int(nullMask)%len(value)] ^= 1
		_, acceptedCorrupt := verifyChecksum([]byte("key"), value)
		if !acceptedOwnKey || acceptedOtherKey || acceptedCorrupt {
			t.Errorf("verifyChecksum = %t for the original key, %t for another key and %t for a corrupt value; expected true, false, false", acceptedOwnKey, acceptedOtherKey, acceptedCorrupt)
		}
	})
}
