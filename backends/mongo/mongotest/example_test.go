package mongotest_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/backends/mongo/mongotest"
)

func Example() {
	useStore := func(ctx context.Context) error {
		server, err := mongotest.Start(ctx)
		if err != nil {
			return err
		}
		defer server.Close() // also drops the scratch database

		url, _, err := server.Scratch(ctx)
		if err != nil {
			return err
		}
		store, err := mongo.Open(ctx, url)
		if err != nil {
			return err
		}
		return store.Close()
	}
	// A test would call t.Skip for ErrNoServer.
	if err := useStore(context.Background()); err != nil && !errors.Is(err, mongotest.ErrNoServer) {
		fmt.Println(err)
	}
	// Output:
}
