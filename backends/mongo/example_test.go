package mongo_test

import (
	"context"
	"fmt"
	"log"
	"os"

	mongodb "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/spec"
)

func ExampleOpen() {
	ctx := context.Background()
	store, err := mongo.Open(ctx, os.Getenv("MONGODB_URL")) // such as mongodb://localhost/app
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	thread, err := store.CreateThread(ctx, spec.ThreadInput{Actor: spec.Actor{ID: "ana"}, Title: "Trip to Porto"})
	fmt.Println(thread.Title, err)
}

func ExampleOpenDatabase() {
	ctx := context.Background()
	client, err := mongodb.Connect(options.Client().ApplyURI(os.Getenv("MONGODB_URL")))
	if err != nil {
		log.Fatal(err)
	}
	store, err := mongo.OpenDatabase(ctx, client.Database(os.Getenv("MONGODB_DATABASE")))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Disconnect(ctx) //nolint:errcheck // The program is ending.
	defer store.Close()

	thread, err := store.CreateThread(ctx, spec.ThreadInput{Actor: spec.Actor{ID: "ana"}, Title: "Tax return"})
	fmt.Println(thread.Title, err)
}
