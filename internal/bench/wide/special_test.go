package wide

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sync/errgroup"

	"github.com/agentstore/agentstore/internal/bench/sample"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var specialOperations = []operation{
	{name: "Follow:latency", setUp: chainSteps(findStreamEnd, followHotStream), call: func(ctx context.Context, f *fixture) error {
		if err := recordChunk(ctx, f); err != nil {
			return err
		}
		return <-f.events
	}},
	{name: "Follow:1000-idle", setUp: startIdleFollowers, call: measureIdleCPU},
	{name: "replay:100-calls", call: replayScript},
	{name: "AppendMessage:1MiB", beforeEach: createThread, call: appendLargeMessage},
	{name: "LoadThreadForTurn:1MiB", setUp: chainSteps(createThread, appendLargeMessage), call: func(ctx context.Context, f *fixture) error {
		return checkNonZero(f.LoadThreadForTurn(ctx, f.createdID, new(1)))
	}},
	// Each append moves the thread in its actor's list, and may leave a tombstone there.
	{name: "ListThreads:after-50000-appends", setUp: appendManyMessages, call: listHotActorThreads},
	{name: "Close:and-open", call: reopenStore},
}

func followHotStream(ctx context.Context, f *fixture) error {
	f.events = make(chan error)
	f.startFollower(ctx, hotStream, f.offset)
	return nil
}

// startFollower sends the error of each event of stream to f.events, until ctx is canceled.
func (f *fixture) startFollower(ctx context.Context, stream string, from int) {
	f.followers.Go(func() {
		for _, err := range f.Follow(ctx, stream, int64(from)) {
			select {
			case f.events <- err:
			case <-ctx.Done():
				return
			}
		}
	})
}

// startIdleFollowers starts 1,000 followers, each waiting at the end of its own open stream.
func startIdleFollowers(ctx context.Context, f *fixture) error {
	f.events = make(chan error)
	return runConcurrently(1000, func(i int) error {
		stream := fmt.Sprint(f.getUniqueID(), "-", i)
		if err := checkNonZero(f.RecordChunks(ctx, spec.StreamInput{ID: stream}, sample.NewChunks(0, 1))); err != nil {
			return err
		}
		f.startFollower(ctx, stream, 0)
		return <-f.events
	})
}

// measureIdleCPU measures this process's CPU usage, which excludes a database server's.
func measureIdleCPU(_ context.Context, f *fixture) error {
	currentProcess := process.Process{Pid: int32(os.Getpid())}
	percent, err := currentProcess.Percent(time.Second)
	f.metrics["%-of-a-core"] = percent
	return err
}

func runConcurrently(count int, task func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(128)
	for i := range count {
		group.Go(func() error { return task(i) })
	}
	return group.Wait()
}

func replayScript(ctx context.Context, f *fixture) error {
	var lines, output strings.Builder
	for range 50 {
		f.selectNextThread()
		fmt.Fprintln(&lines, script.Step{Call: script.AppendMessage{ThreadID: f.getThreadID(), MessageInput: f.newMessage()}})
		fmt.Fprintln(&lines, script.Step{Call: script.LoadThreadForTurn{ThreadID: f.getThreadID(), MessageLimit: new(threadLength)}})
	}
	session, err := script.NewSession(ctx, func(context.Context, ...spec.Option) (spec.Store, error) { return f.Store, nil }, false)
	if err != nil {
		return err
	}
	err = session.Replay(ctx, strings.NewReader(lines.String()), &output)
	return checkNonZero(strings.Count(output.String(), `{"ok":`) == 100, err)
}

func appendLargeMessage(ctx context.Context, f *fixture) error {
	f.createdID = f.getUniqueID()
	return checkNonZero(f.AppendMessage(ctx, f.createdID, spec.MessageInput{Role: spec.RoleUser, Content: sample.GetText(f.callNumber, 1<<20)}))
}

func appendManyMessages(ctx context.Context, f *fixture) error {
	return runConcurrently(50_000, func(i int) error {
		return checkNonZero(f.AppendMessage(ctx, f.getHotThreadID(), spec.MessageInput{Role: spec.RoleUser, Content: sample.GetTitle(i)}))
	})
}

func reopenStore(ctx context.Context, f *fixture) error {
	if f.backend.Name == "memory" { // Closing the shared store would discard its data.
		otherStore, err := f.scratch.Open(ctx)
		if err != nil {
			return err
		}
		return otherStore.Close()
	}
	closeErr := f.Close()
	store, err := f.scratch.Open(ctx)
	if err == nil {
		f.Store = store
	}
	return errors.Join(closeErr, err)
}
