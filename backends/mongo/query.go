package mongo

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/agentstore/agentstore/backends/driver"
)

// keysPerFilter limits the size of a filter and the time to plan its query.
const keysPerFilter = 1000

var existsCondition = newDocument().appendBool("$exists", true).buildRaw()

// appendKey appends key to d as the leading fields of idx.
func (c *collection) appendKey(d document, idx *index, key driver.Key) document {
	for i, v := range key {
		d = c.appendColumn(d, idx.Columns[i], v)
	}
	return d
}

// newKeyFilter returns a filter that matches the row whose primary key is key.
func (c *collection) newKeyFilter(key driver.Key) bson.Raw {
	return c.appendKey(newDocument(), c.getPrimaryIndex(), key).buildRaw()
}

// newMultiKeyFilter returns a filter that matches any of the primary keys. Keys that differ only
// in the last column share an $in clause, because $or clauses are slow to plan.
func (c *collection) newMultiKeyFilter(keys []driver.Key) bson.Raw {
	if len(keys) == 1 {
		return c.newKeyFilter(keys[0])
	}
	idx := c.getPrimaryIndex()
	lastColumn := len(idx.Columns) - 1
	var groups [][]driver.Key
	groupIndexes := map[string]int{}
	for _, key := range keys {
		prefixFilter := c.newKeyFilter(key[:lastColumn])
		groupIndex, ok := groupIndexes[string(prefixFilter)]
		if !ok {
			groupIndex, groupIndexes[string(prefixFilter)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[groupIndex] = append(groups[groupIndex], key)
	}

	clauses := newDocument()
	for i, group := range groups {
		values := newDocument()
		for j, key := range group {
			values = values.appendValue(strconv.Itoa(j), c.table.Columns[idx.Columns[lastColumn]].Type, key[lastColumn])
		}
		inCondition := newDocument().appendArray("$in", values.buildRaw()).buildRaw()
		clause := c.appendKey(newDocument(), idx, group[0][:lastColumn]).appendDocument(idx.fields[lastColumn], inCondition).buildRaw()
		if len(groups) == 1 {
			return clause
		}
		clauses = clauses.appendDocument(strconv.Itoa(i), clause)
	}
	return newDocument().appendArray("$or", clauses.buildRaw()).buildRaw()
}

// getKeyHint returns the index hint for a primary key filter. It returns nil for _id, where a
// hint would disable the server's fast path.
func (c *collection) getKeyHint() any {
	if name := c.getPrimaryIndex().name; name != idIndexName {
		return name
	}
	return nil
}

// newIndexFilter returns a filter that matches the rows whose entry in idx starts with prefix.
func (c *collection) newIndexFilter(idx *index, prefix driver.Key) bson.Raw {
	filter := c.appendKey(newDocument(), idx, prefix)
	for _, column := range idx.Requires {
		if !slices.Contains(idx.Columns[:len(prefix)], column) {
			filter = filter.appendDocument(c.fields[column], existsCondition)
		}
	}
	return filter.buildRaw()
}

// newFindCommand returns a find command for up to limit documents. Its batchSize is limit+1, so
// that the server exhausts the cursor and closes it.
func (c *collection) newFindCommand(filter bson.Raw, limit int) document {
	return make(document, 4, 512).appendString("find", c.name).appendDocument("filter", filter).
		appendInt("limit", limit).appendInt("batchSize", limit+1)
}

func (c *collection) newFindKeysCommand(keys []driver.Key) document {
	command := c.newFindCommand(c.newMultiKeyFilter(keys), len(keys))
	if name, ok := c.getKeyHint().(string); ok {
		command = command.appendString("hint", name)
	}
	return command
}

// newFindRangeCommand returns a find command for the first limit rows of keyRange, or false if
// its bounds exclude every row.
//
// A filter cannot compare tuples, so the min and max options bound the index scan. The filter
// lets mongos select a shard.
func (c *collection) newFindRangeCommand(keyRange driver.Range, limit int) (_ document, ok bool) {
	idx := c.getIndex(keyRange.Index)
	lowerBound := keyRange.Prefix
	if len(keyRange.Above) > 0 {
		if lowerBound, ok = c.computeSuccessor(idx, slices.Concat(keyRange.Prefix, keyRange.Above), len(keyRange.Prefix)); !ok {
			return nil, false
		}
	}
	upperBound := slices.Concat(keyRange.Prefix, keyRange.Below)
	if len(keyRange.Below) > 0 && slices.CompareFunc(lowerBound, upperBound, compareValues) >= 0 { // The server rejects min >= max.
		return nil, false
	}

	order := idx.ascending
	if keyRange.Reverse {
		order = idx.descending
	}
	command := c.newFindCommand(c.newIndexFilter(idx, keyRange.Prefix), limit).appendString("hint", idx.name).appendDocument("sort", order)
	if len(keyRange.Above) > 0 || len(keyRange.Below) > 0 {
		padding := bson.TypeMinKey
		if len(keyRange.Below) == 0 {
			padding = bson.TypeMaxKey
		}
		command = command.appendDocument("min", c.encodeBound(idx, lowerBound, bson.TypeMinKey)).
			appendDocument("max", c.encodeBound(idx, upperBound, padding))
	}
	return command, true
}

// encodeBound encodes key as a min or max option, with padding in the remaining fields of idx.
func (c *collection) encodeBound(idx *index, key driver.Key, padding bson.Type) bson.Raw {
	d := c.appendKey(newDocument(), idx, key)
	for _, field := range idx.fields[len(key):] {
		d = d.appendHeader(field, padding)
	}
	return d.buildRaw()
}

// computeSuccessor overwrites key with the smallest key that is greater than all keys that start
// with it. It returns false if that would change the first prefixLength columns.
func (c *collection) computeSuccessor(idx *index, key driver.Key, prefixLength int) (_ driver.Key, ok bool) {
	for i := len(key) - 1; i >= prefixLength; i-- {
		switch t, v := c.table.Columns[idx.Columns[i]].Type, key[i]; {
		case t.IsString():
			return append(key[:i], driver.String(v.Str()+"\x00")), true
		case t == driver.Bool && v.Int() == 0, t != driver.Bool && v.Int() < math.MaxInt64:
			return append(key[:i], driver.Integer(v.Int()+1)), true
		}
	}
	return nil, false
}

// compareValues orders two values of one column.
func compareValues(a, b driver.Value) int {
	return cmp.Or(cmp.Compare(a.Str(), b.Str()), cmp.Compare(a.Int(), b.Int()))
}
