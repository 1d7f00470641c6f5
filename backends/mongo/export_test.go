package mongo

import (
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/agentstore/agentstore/backends/driver"
)

// NewDatabaseDriver returns the driver that OpenDatabase uses.
func NewDatabaseDriver(db *mongo.Database) driver.Driver { return &handle{externalDB: db} }
