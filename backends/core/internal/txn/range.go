package txn

import "github.com/agentstore/agentstore/backends/driver"

// Index is a driver's index with a constructor for its ranges.
type Index struct{ *driver.Index }

// SetVersion declares that the index was added to its table in a format version.
func (x Index) SetVersion(version int) Index {
	x.Since = version
	return x
}

// SelectRange returns the range of the entries that start with prefix.
func (x Index) SelectRange(prefix ...driver.Value) Range {
	return Range{Index: x.Index, Prefix: prefix}
}

// Range is a driver's range with methods that return a narrowed copy.
type Range driver.Range

// SetStart keeps the entries whose column after the prefix is at least start.
func (r Range) SetStart(start int64) Range {
	r.Above = driver.Key{driver.Integer(start - 1)}
	return r
}

// SetEnd keeps the entries whose column after the prefix is less than end.
func (r Range) SetEnd(end int64) Range {
	r.Below = driver.Key{driver.Integer(end)}
	return r
}

func (r Range) ReverseOrder() Range {
	r.Reverse = true
	return r
}

// SetCursor keeps the entries that follow cursor, an entry without the prefix, in
// the range's order.
func (r Range) SetCursor(cursor ...driver.Value) Range {
	if r.Reverse {
		r.Below = cursor
	} else {
		r.Above = cursor
	}
	return r
}
