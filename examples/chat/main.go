// Chat is a small agent server that keeps all its state in a [spec.Store]. Its
// model and its authentication are stubs, so it listens on loopback only.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/agentstore/agentstore/backends"
)

func main() {
	url := flag.String("store", "sqlite:chat.db", "the store's `URL`: memory:, sqlite:PATH, badger:DIR or mongodb://HOST/DATABASE")
	port := flag.Uint("port", 8080, "the port on 127.0.0.1, or 0 for any free port")
	quota := flag.Int64("quota", 2000, "the `tokens` that each user may use per day")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatal("chat: unexpected positional argument; specify the store with -store")
	}
	if err := runServer(*url, *port, *quota); err != nil {
		log.Fatal("chat: ", err)
	}
}

func runServer(url string, port uint, quota int64) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	// Listen before recovery, so that a second server on the same port exits before it can treat the
	// first server's runs as abandoned.
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	store, err := backends.Open(ctx, url)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	agent := &agent{store: store, shutdownContext: ctx, quota: quota, tokenInterval: 80 * time.Millisecond, approvalTimeout: 5 * time.Minute}
	if err := agent.recoverRuns(ctx); err != nil {
		return err
	}
	server := &http.Server{
		Handler:           newRouter(agent),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
	}
	serveErrors := make(chan error, 1)
	go func() { serveErrors <- server.Serve(listener) }()
	fmt.Printf("Open http://%s\n", listener.Addr())

	select {
	case err = <-serveErrors:
	case <-ctx.Done():
	}
	stop()
	defer agent.activeRuns.Wait()
	return errors.Join(err, server.Shutdown(context.Background()))
}
