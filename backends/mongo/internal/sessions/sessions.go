// Package sessions aborts the open transactions of crashed processes, whose documents would
// otherwise stay locked for a minute or more.
package sessions

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// AbortTransactions aborts the current user's transactions whose $currentOp entries match
// filter. It requires no privilege. A client that is still running receives a transient error.
func AbortTransactions(ctx context.Context, client *mongo.Client, filter bson.M) error {
	admin := client.Database("admin")
	cursor, err := admin.RunCommandCursor(ctx, bson.D{
		{Key: "aggregate", Value: 1},
		{Key: "cursor", Value: bson.M{}},
		{Key: "pipeline", Value: []bson.M{
			{"$currentOp": bson.M{"idleSessions": true}},
			{"$match": bson.M{"transaction.parameters.autocommit": false}},
			{"$match": filter},
			{"$project": bson.M{"id": "$lsid.id"}},
		}},
	})
	if err != nil {
		return err
	}
	var sessionIDs []bson.Raw
	// killSessions would interpret an empty list as all sessions.
	if err := cursor.All(ctx, &sessionIDs); err != nil || len(sessionIDs) == 0 {
		return err
	}
	return admin.RunCommand(ctx, bson.M{"killSessions": sessionIDs}).Err()
}
