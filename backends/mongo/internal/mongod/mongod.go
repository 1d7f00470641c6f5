// Package mongod runs temporary MongoDB replica sets on loopback.
package mongod

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// ReplicaSetName is the name of every replica set that this package creates.
const ReplicaSetName = "agentstore"

const startTimeout = 2 * time.Minute

// GetReplicaSetFlags returns the mongod arguments for a replica set member in tests.
func GetReplicaSetFlags() []string {
	return []string{
		"--replSet", ReplicaSetName,
		"--oplogSize", "1024",
		"--wiredTigerCacheSizeGB", "1",
		"--setParameter", "enableTestCommands=1",
		"--setParameter", "diagnosticDataCollectionEnabled=false",
	}
}

// Process is a mongod child process with a temporary data directory.
type Process struct {
	Addr string // host and port

	flags         []string
	dataDirectory string
	kill          context.CancelFunc
	runningCtx    context.Context // done when the process has exited
}

// StartProcess starts the mongod on PATH and waits until it accepts connections. If PATH has no
// mongod, the error wraps [exec.ErrNotFound].
func StartProcess(ctx context.Context, flags ...string) (*Process, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	if err := listener.Close(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "agentstore-mongod-")
	if err != nil {
		return nil, err
	}
	p := &Process{Addr: listener.Addr().String(), flags: flags, dataDirectory: dir}
	if err := p.Restart(ctx); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return p, nil
}

// Restart starts a killed process again, with the same port and data directory.
func (p *Process) Restart(ctx context.Context) error {
	host, port, _ := strings.Cut(p.Addr, ":")
	logPath := filepath.Join(p.dataDirectory, "log")
	processCtx, kill := context.WithCancel(context.WithoutCancel(ctx))
	cmd := exec.CommandContext(processCtx, "mongod", "--bind_ip", host, "--port", port, "--dbpath", p.dataDirectory, "--logpath", logPath)
	cmd.Args = append(cmd.Args, p.flags...)
	killOnParentExit(cmd)
	if err := cmd.Start(); err != nil {
		kill()
		return err
	}
	runningCtx, markExited := context.WithCancel(context.Background())
	p.kill, p.runningCtx = kill, runningCtx
	go func() {
		_ = cmd.Wait() // An error is expected, because the process is always killed.
		markExited()
	}()

	err := waitUntil(ctx, func(ctx context.Context) (bool, error) {
		if runningCtx.Err() != nil {
			logText, _ := os.ReadFile(logPath)
			return false, fmt.Errorf("%v; end of the log:\n%s", cmd.ProcessState, logText[max(0, len(logText)-2000):])
		}
		conn, dialErr := new(net.Dialer).DialContext(ctx, "tcp", p.Addr)
		return dialErr == nil && conn.Close() == nil, nil
	})
	if err != nil {
		p.Kill()
		return fmt.Errorf("start mongod: %w", err)
	}
	return nil
}

// Kill terminates the process without a clean shutdown, and keeps its data directory.
func (p *Process) Kill() {
	p.kill()
	<-p.runningCtx.Done()
}

// Close kills the process and removes its data directory.
func (p *Process) Close() error {
	p.Kill()
	return os.RemoveAll(p.dataDirectory)
}

// FormatDirectURL returns a URL that connects directly to addr, without replica set discovery.
func FormatDirectURL(addr string) string { return "mongodb://" + addr + "/?directConnection=true" }

// InitiateReplicaSet initiates a replica set of members and waits until it has a primary. addr
// is the address at which the first member accepts connections.
func InitiateReplicaSet(ctx context.Context, addr string, members ...string) error {
	client, err := mongo.Connect(options.Client().ApplyURI(FormatDirectURL(addr)))
	if err != nil {
		return err
	}
	defer func() { _ = client.Disconnect(ctx) }() // A failure here does not affect the replica set.
	admin := client.Database("admin")

	var memberConfigs bson.A
	for id, host := range members {
		memberConfigs = append(memberConfigs, bson.M{"_id": id, "host": host})
	}
	electionSettings := bson.M{"electionTimeoutMillis": 2000, "heartbeatIntervalMillis": 250}
	config := bson.M{"_id": ReplicaSetName, "members": memberConfigs, "settings": electionSettings}
	if err := admin.RunCommand(ctx, bson.M{"replSetInitiate": config}).Err(); err != nil {
		return fmt.Errorf("initiate the replica set: %w", err)
	}
	return waitUntil(ctx, func(ctx context.Context) (bool, error) {
		var hello struct {
			Primary, Me string
			Writable    bool `bson:"isWritablePrimary"`
		}
		err := admin.RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello)
		return hello.Writable || hello.Primary != "" && hello.Primary != hello.Me, err
	})
}

func waitUntil(ctx context.Context, isReady func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if ok, err := isReady(ctx); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(25 * time.Millisecond):
		}
	}
}
