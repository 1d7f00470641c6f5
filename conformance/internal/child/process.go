package child

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/workload"
)

// Process is the parent's handle on a child process.
type Process struct {
	command     *exec.Cmd
	cancel      context.CancelFunc
	input       *json.Encoder
	output      *bufio.Reader
	workerCount int

	stdout, stderr bytes.Buffer // all output other than events
}

// StartProcess returns when a child is ready to open location, and stops the child
// when f is cleaned up. If kill is nil, the child closes the store after running w.
func StartProcess(f *check.Fixture, location string, w workload.Workload, kill *Kill) *Process {
	program, err := os.Executable()
	check.AbortOnError(err)
	ctx, cancel := context.WithTimeout(f.Context, check.LongTimeout)
	p := &Process{command: exec.CommandContext(ctx, program), cancel: cancel, workerCount: len(w.Workers)}
	f.AddCleanup(func() error { p.stopProcess(); return nil })
	p.command.Args = f.Env.Command
	// A killed process has no exit status in which to report a data race.
	p.command.Env = append(os.Environ(), targetVariable+"="+f.Env.Target.Name, "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	p.command.Stderr, p.command.WaitDelay = &p.stderr, time.Second
	stdin, stdinErr := p.command.StdinPipe()
	stdout, stdoutErr := p.command.StdoutPipe()
	f.ExpectSuccess("creating the pipes of a child process", errors.Join(stdinErr, stdoutErr))
	f.ExpectSuccess("starting a child process", p.command.Start())
	p.input, p.output = json.NewEncoder(stdin), bufio.NewReader(stdout)

	request := plan{Location: location, Setup: check.FormatSteps(w.Setup), Kill: kill}
	for _, steps := range w.Workers {
		request.Workers = append(request.Workers, check.FormatSteps(steps))
	}
	sent := make(chan error, 1)
	go func() { sent <- p.input.Encode(request) }() // The child may block on its output until that is read.
	if _, err := p.readEvent(); err != nil || <-sent != nil {
		p.abortCase("never called the suite with the target " + f.Env.Target.Name)
	}
	return p
}

// RunWorkload signals the child to begin, waits for it to exit, and returns each worker's replies.
func (p *Process) RunWorkload() [][]Reply {
	replies, exitExpected := make([][]Reply, p.workerCount), false
	err := p.input.Encode(struct{}{})
	for err == nil {
		var e event
		if e, err = p.readEvent(); e.Type == eventReply {
			replies[e.Worker] = append(replies[e.Worker], e.Reply)
		}
		exitExpected = exitExpected || e.Type == eventExit
	}
	if !exitExpected || !errors.Is(err, io.EOF) {
		p.abortCase("failed or hung")
	}
	p.stopProcess()
	return replies
}

func (p *Process) readEvent() (e event, err error) {
	for {
		line, err := p.output.ReadString('\n')
		if err != nil {
			return e, err
		}
		if text, ok := strings.CutPrefix(line, eventPrefix); ok {
			err := json.Unmarshal([]byte(text), &e)
			return e, err
		}
		if line != "\n" {
			p.stdout.WriteString(line)
		}
	}
}

// stopProcess kills the child if it is still running, and returns when its locks are released.
func (p *Process) stopProcess() {
	p.cancel()
	_ = p.command.Wait() // The events, not the exit status, show how it ended.
}

func (p *Process) abortCase(problem string) {
	p.stopProcess()
	output := strings.TrimSpace(p.stderr.String() + p.stdout.String())
	check.AbortOnError(fmt.Errorf("a child process %s (%v): %.4000s", problem, p.command.ProcessState, output))
}
