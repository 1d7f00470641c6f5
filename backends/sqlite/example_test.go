package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/agentstore/agentstore/backends/sqlite"
	"github.com/agentstore/agentstore/spec"
)

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// enterTempDirectory changes to a new temporary directory until restore is called.
func enterTempDirectory() (restore func()) {
	originalDir, err := os.Getwd()
	exitOnError(err)
	dir, err := os.MkdirTemp("", "example")
	exitOnError(err)
	exitOnError(os.Chdir(dir))
	return func() { exitOnError(errors.Join(os.Chdir(originalDir), os.RemoveAll(dir))) }
}

func ExampleOpen() {
	defer enterTempDirectory()()

	ctx := context.Background()
	store, err := sqlite.Open(ctx, "agents.db") // or backends.Open(ctx, url)
	exitOnError(err)
	defer store.Close()

	thread, err := store.CreateThread(ctx, spec.ThreadInput{Actor: spec.Actor{ID: "ana"}})
	exitOnError(err)
	_, err = store.AppendMessage(ctx, thread.ID, spec.MessageInput{Role: spec.RoleUser, Content: "Hello"})
	exitOnError(err) // The message now survives a loss of power.

	window, err := store.LoadThreadForTurn(ctx, thread.ID, new(20))
	exitOnError(err)
	fmt.Println(window.Messages[0].Content)
	// Output: Hello
}

// The store's tables can be joined with the application's own.
func ExampleOpenDB() {
	ctx := context.Background()
	db, err := sql.Open("sqlite", ":memory:")
	exitOnError(err)
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection to :memory: is a database of its own
	_, err = db.Exec("CREATE TABLE users AS SELECT 'ada' AS id, 'Ada Lovelace' AS name")
	exitOnError(err)

	store, err := sqlite.OpenDB(ctx, db)
	exitOnError(err)
	defer store.Close()
	_, err = store.CreateThread(ctx, spec.ThreadInput{Actor: spec.Actor{ID: "ada"}, Title: "Engines"})
	exitOnError(err)

	var name, title string
	exitOnError(db.QueryRow("SELECT name, title FROM users JOIN agentstore_threads ON actor_ref = users.id").Scan(&name, &title))
	fmt.Println(name+":", title)
	// Output: Ada Lovelace: Engines
}
