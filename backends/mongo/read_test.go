package mongo_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.mongodb.org/mongo-driver/v2/bson"
	mongodb "go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/spec"
)

func TestDriver(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) driver.Driver { return mongo.Driver(newEmptyLocation(t)) })
}

func TestShared(t *testing.T) {
	drivertest.RunShared(t, func(t *testing.T) string { return newEmptyLocation(t) }, mongo.Driver)
}

func scanRows(t *testing.T, d driver.Driver, keyRange driver.Range) (rows []driver.Row) {
	t.Helper()
	requireNoError(t, d.View(t.Context(), func(r driver.Reader) error {
		return r.Scan(keyRange, func(row driver.Row) bool {
			rows = append(rows, slices.Clone(row))
			return true
		})
	}))
	return rows
}

func getRows(t *testing.T, d driver.Driver, table *driver.Table, keys ...driver.Key) (rows []driver.Row) {
	t.Helper()
	requireNoError(t, d.View(t.Context(), func(r driver.Reader) (err error) {
		rows, err = r.Get(table, keys...)
		return err
	}))
	return rows
}

func expectCommands(t *testing.T, operation string, recorder *commandRecorder, expected ...string) {
	t.Helper()
	var actual []string
	for _, command := range recorder.drainCommands() {
		actual = append(actual, command.Index(0).Key())
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("%s sent commands %v, expected %v", operation, actual, expected)
	}
}

func TestRoundTrips(t *testing.T) {
	url := newEmptyLocation(t)
	first := openDriver(t, mongo.Driver(url))
	for page := range 30 {
		requireNoError(t, insertRows(t.Context(), first, notes, newNoteRow("a", page, "")))
	}

	d, recorder := openRecordedDriver(t, url)
	expectCommands(t, "opening a store", recorder, "hello", "find")
	requireNoError(t, incrementCounter(t.Context(), d, "a", driver.Guards{Gate: driver.GateShared, Locks: []string{"a"}}))
	expectCommands(t, "an update", recorder, "find", "bulkWrite", "commitTransaction")
	for _, limit := range []int{0, 1, 20, 30, 31} {
		scanRows(t, d, driver.Range{Index: notes.Primary(), Prefix: driver.Key{newString("a")}, Reverse: true, Limit: limit})
		expectCommands(t, fmt.Sprint("a scan with limit ", limit), recorder, "find")
	}
	requireNoError(t, d.View(t.Context(), func(r driver.Reader) error {
		return r.Scan(driver.Range{Index: notes.Primary()}, func(driver.Row) bool { return false })
	}))
	expectCommands(t, "a scan that stops early", recorder, "find")
}

func TestReadsExamineOnlyReturnedDocuments(t *testing.T) {
	url := newEmptyLocation(t)
	d, recorder := openRecordedDriver(t, url)
	db := connectDatabase(t, url)
	var rows, counterRows []driver.Row
	for i := range 3000 {
		row := newNoteRow(fmt.Sprint("book", i%10), i/10, "")
		if i%3 > 0 { // Half of these rows have the same time, so the later columns of a bound are compared.
			row[3], row[4] = newString(fmt.Sprint("shelf", i%3)), newInteger(int64(max(i, 1500)))
		}
		rows, counterRows = append(rows, row), append(counterRows, newCounterRow(fmt.Sprint(i), 0))
		if i%100 == 0 {
			counterRows[i][2] = newInteger(1)
		}
	}
	requireNoError(t, insertRows(t.Context(), d, notes, rows...))
	requireNoError(t, insertRows(t.Context(), d, counters, counterRows...))

	book, shelf := driver.Key{newString("book4")}, driver.Key{newString("shelf1")}
	tuple := driver.Key{newInteger(1500), newString("book5"), newInteger(70)}
	for name, keyRange := range map[string]driver.Range{
		"full scan":        {Index: notes.Primary()},
		"prefix":           {Index: notes.Primary(), Prefix: book},
		"full key":         {Index: notes.Primary(), Prefix: driver.Key{newString("book4"), newInteger(7)}},
		"above":            {Index: notes.Primary(), Prefix: book, Above: driver.Key{newInteger(150)}},
		"below":            {Index: notes.Primary(), Prefix: book, Below: driver.Key{newInteger(150)}},
		"between":          {Index: notes.Primary(), Prefix: book, Above: driver.Key{newInteger(150)}, Below: driver.Key{newInteger(155)}},
		"short bound":      {Index: notes.Primary(), Above: book},
		"id":               {Index: counters.Primary(), Above: driver.Key{newString("2")}},
		"sparse id":        {Index: dueCounters},
		"sparse id, above": {Index: dueCounters, Above: driver.Key{newString("2")}},
		"sparse":           {Index: notesByShelf},
		"sparse prefix":    {Index: notesByShelf, Prefix: shelf},
		"tuple above":      {Index: notesByShelf, Prefix: shelf, Above: tuple},
		"tuple below":      {Index: notesByShelf, Prefix: shelf, Below: tuple},
		"tuples":           {Index: notesByShelf, Prefix: shelf, Above: tuple, Below: driver.Key{newInteger(1500), newString("book6")}},
	} {
		for _, keyRange.Reverse = range []bool{false, true} {
			keyRange.Limit = 20
			recorder.drainCommands()
			rowCount := len(scanRows(t, d, keyRange))
			checkPlan(t, db, fmt.Sprint(name, ", reverse ", keyRange.Reverse), recorder.drainCommands()[0], rowCount, rowCount+1)
		}
	}

	var samePrefixKeys, distinctPrefixKeys []driver.Key
	for i := range 10 {
		samePrefixKeys = append(samePrefixKeys, driver.Key{newString("book1"), newInteger(int64(20 * i))})
		distinctPrefixKeys = append(distinctPrefixKeys, driver.Key{newString(fmt.Sprint("book", i)), newInteger(int64(20 * i))})
	}
	for name, keys := range map[string][]driver.Key{"one key": samePrefixKeys[:1], "keys with one prefix": samePrefixKeys, "keys with distinct prefixes": distinctPrefixKeys} {
		getRows(t, d, notes, keys...)
		checkPlan(t, db, name, recorder.drainCommands()[0], len(keys), 2*len(keys))
	}
}

func checkPlan(t *testing.T, db *mongodb.Database, name string, command bson.Raw, expectedDocuments, maxKeys int) {
	t.Helper()
	var find bson.D
	requireNoError(t, bson.Unmarshal(command, &find))
	find = slices.DeleteFunc(find, func(e bson.E) bool { return e.Key[0] == '$' || e.Key == "lsid" || e.Key == "readConcern" })
	var explanation struct {
		QueryPlanner   struct{ WinningPlan bson.Raw }
		ExecutionStats struct{ TotalKeysExamined, TotalDocsExamined int }
	}
	requireNoError(t, db.RunCommand(t.Context(), bson.M{"explain": find}).Decode(&explanation))
	plan, stats := explanation.QueryPlanner.WinningPlan.String(), explanation.ExecutionStats
	if expectedDocuments == 0 || strings.Contains(plan, `"SORT"`) || !strings.Contains(plan, "IXSCAN") ||
		stats.TotalDocsExamined != expectedDocuments || stats.TotalKeysExamined > maxKeys {
		t.Errorf("%s: execution stats = %+v, expected an index scan of %d documents without a sort; plan: %s", name, stats, expectedDocuments, plan)
	}
}

func TestReadsLargerThanOneReply(t *testing.T) {
	d := openDriver(t, mongo.Driver(newEmptyLocation(t)))
	for book, size := range map[string]struct{ rowCount, textBytes int }{"many rows": {2500, 1}, "large rows": {3, spec.MaxRecordBytes}} {
		var expected []driver.Row
		var keys []driver.Key
		for page := range size.rowCount {
			expected = append(expected, newNoteRow(book, page, strings.Repeat("x", size.textBytes)))
			keys = append(keys, notes.Primary().KeyOf(expected[page]))
		}
		for rows := range slices.Chunk(expected, spec.MaxBatchBytes/size.textBytes) {
			requireNoError(t, insertRows(t.Context(), d, notes, rows...))
		}
		expectRows := func(operation string, actual, expected []driver.Row) {
			if !slices.EqualFunc(actual, expected, slices.Equal) {
				t.Errorf("%s of %q returned %d rows that differ from the %d expected", operation, book, len(actual), len(expected))
			}
		}
		keyRange := driver.Range{Index: notes.Primary(), Prefix: driver.Key{newString(book)}}
		expectRows("Get", getRows(t, d, notes, keys...), expected)
		expectRows("Scan", scanRows(t, d, keyRange), expected)
		slices.Reverse(expected)
		keyRange.Reverse, keyRange.Limit = true, size.rowCount-1
		expectRows("a limited Scan", scanRows(t, d, keyRange), expected[:keyRange.Limit])
	}
}

func TestDocumentsUseNativeTypes(t *testing.T) {
	url := newEmptyLocation(t)
	d, db := openDriver(t, mongo.Driver(url)), connectDatabase(t, url)
	filedAt := time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC)
	indexedRow := newNoteRow("$book", 1, "$text\x00")
	indexedRow[3], indexedRow[4] = newString("top"), newInteger(filedAt.UnixMilli())
	requireNoError(t, insertRows(t.Context(), d, notes, indexedRow, newNoteRow("$book", 2, "cut \xe2\x82")))
	requireNoError(t, insertRows(t.Context(), d, counters, newCounterRow("a", 7)))

	findDocuments := func(collection string) (all []bson.M) {
		cursor, err := db.Collection(collection).Find(t.Context(), bson.M{})
		requireNoError(t, err)
		requireNoError(t, cursor.All(t.Context(), &all))
		return all
	}
	actual := findDocuments("agentstore_notes")
	for _, doc := range actual {
		delete(doc, "_id")
	}
	expected := []bson.M{
		{"book": "$book", "page": int64(1), "text": "$text\x00", "shelf": "top", "filed": bson.NewDateTimeFromTime(filedAt)},
		{"book": "$book", "page": int64(2), "text": bson.Binary{Data: []byte("cut \xe2\x82")}},
		{"_id": "a", "count": int64(7)},
	}
	if diff := cmp.Diff(expected, append(actual, findDocuments("agentstore_counters")...)); diff != "" {
		t.Errorf("stored documents (-expected +actual):\n%s", diff)
	}
}

func TestWrongTypeIsCorrupt(t *testing.T) {
	url := newEmptyLocation(t)
	d, collection := openDriver(t, mongo.Driver(url)), connectDatabase(t, url).Collection("agentstore_counters")
	for i, value := range []any{"secret", 1.5, nil, true, time.Now(), bson.A{1}, []byte("secret"), int64(-1 << 63)} {
		_, err := collection.InsertOne(t.Context(), bson.M{"_id": fmt.Sprint(i), "count": value})
		requireNoError(t, err)
		_, err = readCount(t.Context(), d, fmt.Sprint(i))
		if !errors.Is(err, spec.ErrCorrupt) || strings.Contains(err.Error(), "secret") {
			t.Errorf("readCount of stored value %#v returned %v, expected ErrCorrupt without the value", value, err)
		}
	}
}

func TestUnknownFieldsAreIgnored(t *testing.T) {
	url := newEmptyLocation(t)
	d, collection := openDriver(t, mongo.Driver(url)), connectDatabase(t, url).Collection("agentstore_counters")
	var doc bson.D
	for i, value := range []any{
		"text", 1.5, nil, true, time.Now(), bson.A{1}, bson.M{"count": 1}, []byte{1}, int32(1), int64(1), bson.NewObjectID(),
		bson.Regex{Pattern: "a", Options: "i"}, bson.JavaScript("f()"), bson.Timestamp{T: 1}, bson.NewDecimal128(0, 1), bson.MinKey{},
	} {
		doc = append(doc, bson.E{Key: fmt.Sprint("extra", i), Value: value})
	}
	// The columns are out of order, and count has the type that mongosh writes.
	doc = append(doc, bson.D{{Key: "due", Value: time.UnixMilli(5)}, {Key: "count", Value: int32(3)}, {Key: "_id", Value: "a"}}...)
	_, err := collection.InsertOne(t.Context(), doc)
	requireNoError(t, err)
	expected := driver.Row{newString("a"), newInteger(3), newInteger(5)}
	if actual := getRows(t, d, counters, driver.Key{newString("a")})[0]; !slices.Equal(actual, expected) {
		t.Errorf("row = %v, expected %v", actual, expected)
	}
}
