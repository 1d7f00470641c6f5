package mongo_test

import (
	"context"
	"log"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	mongodb "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/backends/mongo/internal/mongourl"
	"github.com/agentstore/agentstore/backends/mongo/mongotest"
	"github.com/agentstore/agentstore/internal/testenv"
)

var (
	sharedServer    *mongotest.Server
	startServerOnce = sync.OnceValue(func() (err error) {
		sharedServer, err = mongotest.Start(context.Background())
		return err
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if sharedServer != nil {
		if err := sharedServer.Close(); err != nil {
			log.Fatal(err)
		}
	}
}

func getServer(t testing.TB) *mongotest.Server {
	t.Helper()
	testenv.RequireMongo(t, startServerOnce())
	return sharedServer
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newEmptyLocation returns the URL of a database that does not exist yet.
func newEmptyLocation(t testing.TB) string {
	t.Helper()
	url, remove, err := getServer(t).Unused(t.Context())
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, remove()) })
	return url
}

// connectDatabase connects to the database at url with a separate client, as an application
// would.
func connectDatabase(t testing.TB, url string, clientOptions ...*options.ClientOptions) *mongodb.Database {
	t.Helper()
	parsed, err := mongourl.Parse(url)
	requireNoError(t, err)
	client, err := mongodb.Connect(append([]*options.ClientOptions{options.Client().ApplyURI(url)}, clientOptions...)...)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, client.Disconnect(context.Background())) })
	return client.Database(parsed.Database)
}

// The driver-level tests use these tables.
var (
	counters = &driver.Table{ID: 0, Name: "counters", Columns: []driver.Column{
		{Name: "id", Type: driver.ID}, {Name: "count", Type: driver.Int}, {Name: "due", Type: driver.Time},
	}}
	notes = &driver.Table{ID: 1, Name: "notes", Columns: []driver.Column{
		{Name: "book", Type: driver.ID}, {Name: "page", Type: driver.Int}, {Name: "text", Type: driver.Text},
		{Name: "shelf", Type: driver.ID}, {Name: "filed", Type: driver.Time},
	}}
	schema = driver.Schema{Version: 1, Tables: []*driver.Table{counters, notes}}

	dueCounters  = &driver.Index{ID: 1, Name: "counters_due", Table: counters, Columns: []int{0}, Requires: []int{2}}
	notesByShelf = &driver.Index{ID: 3, Name: "notes_by_shelf", Table: notes, Columns: []int{3, 4, 0, 1}, Requires: []int{3}}
)

func init() {
	counters.Indexes = []*driver.Index{{ID: 0, Name: "counters", Table: counters, Columns: []int{0}}, dueCounters}
	notes.Indexes = []*driver.Index{{ID: 2, Name: "notes", Table: notes, Columns: []int{0, 1}}, notesByShelf}
}

var (
	newString  = driver.String
	newInteger = driver.Integer
)

func newCounterRow(id string, count int64) driver.Row {
	return driver.Row{newString(id), newInteger(count), {}}
}

func newNoteRow(book string, page int, text string) driver.Row {
	return driver.Row{newString(book), newInteger(int64(page)), newString(text), {}, {}}
}

func openDriver(t testing.TB, d driver.Driver) driver.Driver {
	t.Helper()
	requireNoError(t, d.Open(t.Context(), schema, true))
	t.Cleanup(func() { requireNoError(t, d.Close()) })
	return d
}

func insertRows(ctx context.Context, d driver.Driver, table *driver.Table, rows ...driver.Row) error {
	writes := make([]driver.Write, len(rows))
	for i, row := range rows {
		writes[i] = driver.Write{Table: table, New: row}
	}
	return d.Update(ctx, func(w driver.Writer) error { return w.Apply(writes, driver.Guards{}) })
}

// applyIncrement adds 1 to the counter id, and inserts the counter if it does not exist.
func applyIncrement(w driver.Writer, id string, guards driver.Guards) error {
	rows, err := w.Get(counters, driver.Key{newString(id)})
	if err != nil {
		return err
	}
	write := driver.Write{Table: counters, Old: rows[0], New: newCounterRow(id, 1)}
	if write.Old != nil {
		write.New = newCounterRow(id, write.Old[1].Int()+1)
	}
	return w.Apply([]driver.Write{write}, guards)
}

func incrementCounter(ctx context.Context, d driver.Driver, id string, guards driver.Guards) error {
	return d.Update(ctx, func(w driver.Writer) error { return applyIncrement(w, id, guards) })
}

func readCount(ctx context.Context, d driver.Driver, id string) (count int64, err error) {
	err = d.View(ctx, func(r driver.Reader) error {
		rows, err := r.Get(counters, driver.Key{newString(id)})
		if err == nil && rows[0] != nil {
			count = rows[0][1].Int()
		}
		return err
	})
	return count, err
}

func expectCount(t *testing.T, d driver.Driver, id string, expected int64) {
	t.Helper()
	if actual, err := readCount(t.Context(), d, id); err != nil || actual != expected {
		t.Fatalf("counter %s = %d, %v; expected %d", id, actual, err, expected)
	}
}

// commandRecorder records the commands that a client sends.
type commandRecorder struct {
	mu       sync.Mutex
	commands []bson.Raw
}

// openRecordedDriver opens a driver whose commands are recorded.
func openRecordedDriver(t *testing.T, url string) (driver.Driver, *commandRecorder) {
	recorder := new(commandRecorder)
	db := connectDatabase(t, url, options.Client().SetMonitor(&event.CommandMonitor{
		Started: func(_ context.Context, e *event.CommandStartedEvent) {
			recorder.mu.Lock()
			defer recorder.mu.Unlock()
			recorder.commands = append(recorder.commands, e.Command)
		},
	}))
	return openDriver(t, mongo.NewDatabaseDriver(db)), recorder
}

// drainCommands returns the recorded commands and clears the list.
func (r *commandRecorder) drainCommands() []bson.Raw {
	r.mu.Lock()
	defer r.mu.Unlock()
	commands := r.commands
	r.commands = nil
	return commands
}
