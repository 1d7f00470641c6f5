package mongo

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/agentstore/agentstore/backends/driver"
)

// bulkWrite collects the ordered operations of one bulkWrite command.
type bulkWrite struct {
	database   string
	operations []mongo.ClientBulkWrite
}

func (b *bulkWrite) addOperation(collection string, model mongo.ClientWriteModel) {
	b.operations = append(b.operations, mongo.ClientBulkWrite{Database: b.database, Collection: collection, Model: model})
}

func (b *bulkWrite) addUpdate(c *collection, key driver.Key, update bson.Raw) {
	b.addOperation(c.name, &mongo.ClientUpdateOneModel{Filter: c.newKeyFilter(key), Update: update, Hint: c.getKeyHint()})
}

// addWrites adds updates first, so that conflicts are detected early. It groups inserts by
// table, because the server executes consecutive inserts as one batch.
func (b *bulkWrite) addWrites(collections []*collection, writes []driver.Write) {
	inserts := make([][]driver.Row, len(collections))
	deletes := make([][]driver.Key, len(collections))
	for _, w := range writes {
		switch id := w.Table.ID; {
		case w.Old == nil:
			inserts[id] = append(inserts[id], w.New)
		case w.New == nil:
			deletes[id] = append(deletes[id], w.Key())
		default:
			b.addUpdate(collections[id], w.Key(), collections[id].encodeUpdate(w.Old, w.New))
		}
	}
	for id, c := range collections {
		for keys := range slices.Chunk(deletes[id], keysPerFilter) {
			b.addOperation(c.name, &mongo.ClientDeleteManyModel{Filter: c.newMultiKeyFilter(keys), Hint: c.getKeyHint()})
		}
		for _, row := range inserts[id] {
			b.addOperation(c.name, &mongo.ClientInsertOneModel{Document: c.encodeRow(row)})
		}
	}
}
