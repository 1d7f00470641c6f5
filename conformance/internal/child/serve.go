// Package child runs calls on a store in another process, which is this program
// started again. The plan is sent on standard input, so that a password in the
// location appears neither on a command line nor in the environment.
package child

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// targetVariable is the environment variable that names a child's target.
const targetVariable = "AGENTSTORE_CHILD_TARGET"

// eventPrefix distinguishes events from the program's other output.
const eventPrefix = "agentstore-child: "

// Kill specifies when a child kills itself, which is more precise than a signal
// from the parent. If its calls end earlier, it kills itself then.
type Kill struct {
	// WriteNumber selects the write that starts the kill timer, counting from 1 over
	// all workers. Zero starts the timer before the store is opened.
	WriteNumber int
	// The timer runs for Delay plus WriteFraction of the last write's duration.
	Delay         time.Duration
	WriteFraction float64
}

type plan struct {
	Location string
	Setup    []string
	Workers  [][]string
	Kill     *Kill
}

type event struct {
	Type   eventType
	Worker int
	Reply
}

type eventType int

const (
	eventReady eventType = iota
	eventReply
	eventExit // the child has closed the store, or is about to kill itself
)

// Reply is the error of a call in a child. Both fields are empty after a success.
type Reply struct {
	Kind    spec.Kind
	Message string
}

// GetRequestedTarget returns the name of the target to serve, if this process is a child.
func GetRequestedTarget() (target string, ok bool) { return os.LookupEnv(targetVariable) }

// ServeTarget runs the parent's plan on target, and exits.
func ServeTarget(target check.Target) {
	if err := runPlan(context.Background(), target); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runPlan(ctx context.Context, target check.Target) error {
	var p plan
	input := json.NewDecoder(os.Stdin)
	if err := input.Decode(&p); err != nil {
		return err
	}
	scripts, err := parseScripts(append([][]string{p.Setup}, p.Workers...))
	if err != nil {
		return err
	}
	writeEvent(event{Type: eventReady})
	if err := input.Decode(new(struct{})); err != nil {
		return err
	}
	go func() { // Exit when the parent does.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()

	runner := executor{kill: p.Kill}
	runner.startKillTimerIfDue()
	runner.session, err = script.NewSession(ctx, func(ctx context.Context, options ...spec.Option) (spec.Store, error) {
		return target.Open(ctx, p.Location, options...)
	}, true)
	if err != nil {
		return err
	}
	for _, step := range scripts[0] {
		if err := runner.runStep(ctx, step); err != nil {
			return err
		}
	}
	var workers sync.WaitGroup
	for worker, steps := range scripts[1:] {
		workers.Go(func() { runner.runWorker(ctx, worker, steps) })
	}
	if workers.Wait(); p.Kill != nil {
		killSelf()
	}
	if err := runner.session.Close(); err != nil {
		return err
	}
	writeEvent(event{Type: eventExit})
	return nil
}

func parseScripts(scripts [][]string) (parsed [][]script.Step, err error) {
	for _, lines := range scripts {
		steps := make([]script.Step, len(lines))
		for i, line := range lines {
			if steps[i], err = script.ParseStep([]byte(line)); err != nil {
				return nil, err
			}
		}
		parsed = append(parsed, steps)
	}
	return parsed, nil
}

type executor struct {
	session *script.Session
	kill    *Kill

	mu                sync.Mutex
	writeCount        int
	lastWriteDuration time.Duration
}

func (runner *executor) runWorker(ctx context.Context, worker int, steps []script.Step) {
	for _, step := range steps {
		if !script.DescribeCall(step.Call).ReadOnly {
			runner.mu.Lock()
			runner.writeCount++
			runner.startKillTimerIfDue()
			runner.mu.Unlock()
		}
		e := event{Type: eventReply, Worker: worker}
		if err := runner.runStep(ctx, step); err != nil {
			e.Reply = Reply{spec.KindOf(err), err.Error()}
		}
		writeEvent(e)
	}
}

func (runner *executor) runStep(ctx context.Context, step script.Step) error {
	started := time.Now()
	err := runner.session.Do(ctx, step).Err
	if err == nil && !script.DescribeCall(step.Call).ReadOnly {
		runner.mu.Lock()
		defer runner.mu.Unlock()
		runner.lastWriteDuration = time.Since(started)
	}
	return err
}

func (runner *executor) startKillTimerIfDue() {
	if runner.kill != nil && runner.kill.WriteNumber == runner.writeCount {
		time.AfterFunc(runner.kill.Delay+time.Duration(runner.kill.WriteFraction*float64(runner.lastWriteDuration)), killSelf)
	}
}

func killSelf() {
	writeEvent(event{Type: eventExit})
	self, err := os.FindProcess(os.Getpid())
	if err == nil {
		err = self.Kill()
	}
	time.Sleep(check.CallTimeout)
	panic(errors.Join(errors.New("the process is still running after killing itself"), err))
}

// writeEvent writes e in one unbuffered write. A worker waits for it, so at most one
// of that worker's calls has an unknown outcome.
func writeEvent(e event) {
	line, err := json.Marshal(e)
	if err == nil {
		_, err = fmt.Printf("\n%s%s\n", eventPrefix, line)
	}
	if err != nil {
		panic(err)
	}
}
