package mongo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/mongo/internal/mongourl"
	"github.com/agentstore/agentstore/spec"
)

// disconnectTimeout limits the optional cleanup in Close, such as ending server sessions.
const disconnectTimeout = 2 * time.Second

var durableWriteConcern = &writeconcern.WriteConcern{W: writeconcern.WCMajority, Journal: new(true)}

// Driver returns a driver for the database in url. It performs no I/O before Open.
func Driver(url string) driver.Driver { return &handle{url: &url} }

type handle struct {
	url        *string         // nil if externalDB is used
	externalDB *mongo.Database // the argument of OpenDatabase; Close leaves it connected

	db          *mongo.Database
	collections []*collection // indexed by Table.ID
	stripeIndex int           // the stripe for the shared global lock; only Update uses it

	mu          sync.Mutex
	clusterTime bson.Timestamp // the latest cluster time written or read
}

func (h *handle) Open(ctx context.Context, schema driver.Schema, create bool) error {
	if err := h.connectDatabase(); err != nil {
		return err
	}
	h.collections = make([]*collection, len(schema.Tables))
	for i, table := range schema.Tables {
		h.collections[i] = newCollection(table)
	}
	h.stripeIndex = pickRandomStripe()
	err := runWithRetry(detachSession(ctx), func(ctx context.Context) error { return h.openStore(ctx, schema, create) })
	if err != nil {
		return errors.Join(err, h.Close())
	}
	return nil
}

func (h *handle) connectDatabase() error {
	db := h.externalDB
	if h.url != nil {
		url, err := mongourl.Parse(*h.url)
		if err != nil {
			return err
		}
		if url.Database == "" || strings.ContainsAny(url.Database, "/\\. \"$@\x00") {
			return fmt.Errorf(`%w: the URL must name a database, without spaces or any of /\."$@, as in mongodb://HOST/DATABASE`, spec.ErrInvalid)
		}
		client, err := mongo.Connect(url.Options.SetDriverInfo(&options.DriverInfo{Name: formatClientName(url.Database)}))
		if err != nil {
			return fmt.Errorf("%w: %w", spec.ErrInvalid, err)
		}
		db = client.Database(url.Database)
	}
	if db == nil {
		return fmt.Errorf("%w: the database is nil", spec.ErrInvalid)
	}
	h.db = db.Client().Database(db.Name(), options.Database().
		SetReadPreference(readpref.Primary()).SetReadConcern(readconcern.Majority()).SetWriteConcern(durableWriteConcern).
		SetRegistry(bson.NewRegistry()).SetBSONOptions(&options.BSONOptions{}))
	return nil
}

// detachSession removes any session from ctx, so that commands do not join the caller's
// transaction.
func detachSession(ctx context.Context) context.Context { return mongo.NewSessionContext(ctx, nil) }

// advanceClusterTime makes later views of this handle read at cluster time t or after it.
func (h *handle) advanceClusterTime(t bson.Timestamp) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.After(h.clusterTime) {
		h.clusterTime = t
	}
}

func (h *handle) getClusterTime() bson.Timestamp {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.clusterTime
}

// Reclaim does nothing: the server reuses freed space, and compacting files requires
// administrator privileges.
func (h *handle) Reclaim(context.Context) error { return nil }

func (h *handle) Close() error {
	if h.externalDB != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), disconnectTimeout)
	defer cancel()
	return h.db.Client().Disconnect(ctx)
}
