package baseline

import (
	"context"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/agentstore/agentstore/spec"
)

type mongoStore struct {
	threadReader
	client                             *mongo.Client
	threads, messages, streams, chunks *mongo.Collection
}

type threadDocument struct {
	ID     string `bson:"_id"`
	Thread thread `bson:",inline"`
}

type messageDocument struct {
	ID       string `bson:"_id"`
	Thread   string
	Position int64
	Message  spec.Message
}

// OpenMongo opens a database on the server at url. Writes are transactions that a
// majority has journaled, and a read of two collections is one snapshot.
func OpenMongo(ctx context.Context, url, database string) (Store, error) {
	client, err := mongo.Connect(options.Client().ApplyURI(url).
		SetWriteConcern(&writeconcern.WriteConcern{W: writeconcern.WCMajority, Journal: new(true)}))
	if err != nil {
		return nil, err
	}
	db := client.Database(database)
	omitEmptyOptions := options.Collection().SetBSONOptions(&options.BSONOptions{OmitEmpty: true})
	s := &mongoStore{
		client:  client,
		threads: db.Collection("threads", omitEmptyOptions), messages: db.Collection("messages", omitEmptyOptions),
		streams: db.Collection("streams"), chunks: db.Collection("chunks"),
	}
	s.threadReader = s.readLatestMessages
	err = errors.Join(
		createUniqueIndex(ctx, s.threads, "actor", "updatedat", "_id"),
		createUniqueIndex(ctx, s.messages, "thread", "position"),
		createUniqueIndex(ctx, s.chunks, "stream", "offset"))
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *mongoStore) Close() error { return s.client.Disconnect(context.Background()) }

func newSortKeys(direction int, fields ...string) (keys bson.D) {
	for _, field := range fields {
		keys = append(keys, bson.E{Key: field, Value: direction})
	}
	return keys
}

func createUniqueIndex(ctx context.Context, collection *mongo.Collection, fields ...string) error {
	_, err := collection.Indexes().CreateOne(ctx, mongo.IndexModel{Keys: newSortKeys(1, fields...), Options: options.Index().SetUnique(true)})
	return err
}

func (s *mongoStore) runTransaction(ctx context.Context, body func(context.Context) error) error {
	return s.client.UseSession(ctx, func(ctx context.Context) error {
		_, err := mongo.SessionFromContext(ctx).WithTransaction(ctx, func(ctx context.Context) (any, error) { return nil, body(ctx) })
		return err
	})
}

func (s *mongoStore) readSnapshot(ctx context.Context, body func(context.Context) error) error {
	return s.client.UseSessionWithOptions(ctx, options.Session().SetSnapshot(true), body)
}

// findDocuments returns the result of extract for each document that matches filter.
func findDocuments[D, T any](ctx context.Context, collection *mongo.Collection, filter bson.M, sort bson.D, limit int, extract func(*D) T) (items []T, err error) {
	cursor, err := collection.Find(ctx, filter, options.Find().SetSort(sort).SetLimit(int64(limit)))
	if err != nil {
		return nil, err
	}
	defer cursor.Close(ctx)
	for cursor.Next(ctx) {
		var document D
		if err := cursor.Decode(&document); err != nil {
			return nil, err
		}
		items = append(items, extract(&document))
	}
	return items, cursor.Err()
}

func newUndeletedFilter(field, value string) bson.M {
	return bson.M{field: value, "deleted": bson.M{"$ne": true}}
}

func (s *mongoStore) CreateThread(ctx context.Context, input spec.ThreadInput) (spec.Thread, error) {
	t := newThread(input)
	_, err := s.threads.InsertOne(ctx, threadDocument{t.ID, t})
	return t.Thread, err
}

func (s *mongoStore) ListThreads(ctx context.Context, actor string, limit *int) ([]spec.Thread, error) {
	return findDocuments(ctx, s.threads, newUndeletedFilter("actor", actor), newSortKeys(-1, "updatedat", "_id"), resolveLimit(limit, spec.DefaultPageSize),
		func(t *spec.Thread) spec.Thread { return *t })
}

func (s *mongoStore) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	message := newMessage(input)
	return message, s.runTransaction(ctx, func(ctx context.Context) error {
		var previousThread struct{ Length int64 }
		err := s.threads.FindOneAndUpdate(ctx, newUndeletedFilter("_id", threadID), bson.M{
			"$inc": bson.M{"length": 1},
			"$set": bson.M{"lastmessagepreview": getPreview(message)},
			"$max": bson.M{"updatedat": message.CreatedAt, "hasassistant": message.Role == spec.RoleAssistant},
		}).Decode(&previousThread)
		if err == nil {
			_, err = s.messages.InsertOne(ctx, messageDocument{message.ID, threadID, previousThread.Length + 1, message})
		}
		return err
	})
}

func (s *mongoStore) readLatestMessages(ctx context.Context, threadID string, limit int) (t thread, messages []spec.Message, err error) {
	err = s.readSnapshot(ctx, func(ctx context.Context) error {
		if err := s.threads.FindOne(ctx, newUndeletedFilter("_id", threadID)).Decode(&t); err != nil {
			return err
		}
		messages, err = findDocuments(ctx, s.messages, bson.M{"thread": threadID}, newSortKeys(-1, "position"), limit,
			func(d *messageDocument) spec.Message { return d.Message })
		return err
	})
	slices.Reverse(messages)
	return t, messages, err
}

func (s *mongoStore) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	upserts := make([]mongo.WriteModel, len(chunks))
	for i, chunk := range chunks {
		upserts[i] = mongo.NewUpdateOneModel().SetUpsert(true).
			SetFilter(bson.M{"stream": stream.ID, "offset": chunk.Offset}).
			SetUpdate(bson.M{"$setOnInsert": bson.M{"text": chunk.Text}})
	}
	var added streamCounters
	err := s.runTransaction(ctx, func(ctx context.Context) error {
		added = streamCounters{}
		result, err := s.chunks.BulkWrite(ctx, upserts)
		if err != nil || result.UpsertedCount == 0 {
			return err
		}
		for i := range result.UpsertedIDs {
			added.addChunk(chunks[i])
		}
		_, err = s.streams.UpdateByID(ctx, stream.ID, bson.M{
			"$min": bson.M{"first": added.First},
			"$max": bson.M{"next": added.Next},
			"$inc": bson.M{"count": added.Count, "bytes": added.Bytes},
		}, options.UpdateOne().SetUpsert(true))
		return err
	})
	return int(added.Count), err
}

func (s *mongoStore) ChunksSince(ctx context.Context, id string, from int64, limit *int) (spec.Slice, error) {
	var stream streamCounters
	var entries []spec.Chunk
	err := s.readSnapshot(ctx, func(ctx context.Context) (err error) {
		if err := s.streams.FindOne(ctx, bson.M{"_id": id}).Decode(&stream); err != nil {
			return err
		}
		entries, err = findDocuments(ctx, s.chunks, bson.M{"stream": id, "offset": bson.M{"$gte": from}}, newSortKeys(1, "offset"),
			resolveLimit(limit, unlimited), func(c *spec.Chunk) spec.Chunk { return *c })
		return err
	})
	return stream.newSlice(from, entries), err
}
