package main

import (
	"context"
	"crypto/rand"
	"errors"
	"log"
	"strings"
	"sync"
	"time"

	"github.com/agentstore/agentstore/spec"
)

// agentName identifies this server's runs, so that recovery ignores other runs in the store.
const agentName = "chat-example"

var (
	errQuotaExceeded = errors.New("the daily token quota is exhausted")
	errThreadBusy    = errors.New("the thread already has an active run")
	errServerStopped = errors.New("the server stopped")
)

// An agent generates a reply to each message, in a run that outlives the HTTP request.
type agent struct {
	store           spec.Store
	shutdownContext context.Context // active runs fail when it is canceled
	quota           int64           // tokens for each user and day
	tokenInterval   time.Duration   // between two tokens
	approvalTimeout time.Duration   // for a decision on a tool call
	activeRuns      sync.WaitGroup
}

// A run is one turn of the agent. Its reply is the stream with the same id.
type run struct{ id, threadID, user string }

func (r run) getStreamInput() spec.StreamInput {
	return spec.StreamInput{ID: r.id, Lifecycle: spec.Ephemeral, ActorRef: r.user}
}

func (a *agent) getTodayUsage(ctx context.Context, user string) (int64, error) {
	return a.store.QuotaToday(ctx, user, spec.DayOf(time.Now()))
}

// startRun stores the user's message and starts generating the reply. It does not use the request's
// context, because a client disconnect must not leave a run partially started.
func (a *agent) startRun(user, threadID, prompt string) (runID string, err error) {
	ctx, r := a.shutdownContext, run{id: rand.Text(), threadID: threadID, user: user}
	if usedTokens, err := a.getTodayUsage(ctx, user); err != nil {
		return "", err
	} else if usedTokens >= a.quota {
		return "", errQuotaExceeded
	}

	// Record the run before it claims the thread, so that recovery always finds it.
	err = a.store.RecordRunStart(ctx, spec.RunStart{RunID: r.id, ThreadID: threadID, Actor: spec.Actor{ID: user}, AgentName: agentName})
	if err != nil {
		return "", err
	}
	switch err := a.claimThread(ctx, r, prompt); {
	case errors.Is(err, errThreadBusy):
		_, endErr := a.store.RecordRunEnd(ctx, spec.RunEnd{RunID: r.id, Status: spec.RunCancelled})
		return "", errors.Join(err, endErr)
	case err != nil:
		return "", errors.Join(err, a.finishRun(r, err))
	}
	a.activeRuns.Go(func() {
		if err := a.finishRun(r, a.generateReply(ctx, r, prompt)); err != nil {
			log.Print(err)
		}
	})
	return r.id, nil
}

func (a *agent) claimThread(ctx context.Context, r run, prompt string) error {
	if claimed, err := a.store.ClaimActiveStream(ctx, r.threadID, r.id, ""); err != nil {
		return err
	} else if !claimed {
		return errThreadBusy
	}
	_, err := a.store.AppendMessage(ctx, r.threadID, spec.MessageInput{Role: spec.RoleUser, Content: prompt, RunID: r.id})
	return err
}

// generateReply writes the reply only to the run's stream. Clients follow the stream in the store,
// so they can disconnect and resume.
func (a *agent) generateReply(ctx context.Context, r run, prompt string) error {
	var offset int64
	emitChunk := func(text string) error {
		_, err := a.store.RecordChunks(ctx, r.getStreamInput(), []spec.Chunk{{Offset: offset, Text: text}})
		offset++
		return err
	}

	var result *spec.ToolResult
	if request, needsTool := getScriptedToolRequest(prompt); needsTool {
		messageID, err := a.requestApproval(ctx, r, request)
		if err != nil {
			return err
		}
		// An empty chunk signals the page to reload the thread.
		if err := emitChunk(""); err != nil {
			return err
		}
		if result, err = a.runToolIfApproved(ctx, messageID, request); err != nil {
			return err
		}
		if err := emitChunk(""); err != nil {
			return err
		}
	}
	for _, token := range getScriptedReply(prompt, result) {
		time.Sleep(a.tokenInterval)
		if err := emitChunk(token); err != nil {
			return err
		}
	}
	return nil
}

// finishRun ends r, as failed if cause is not nil. Each step is idempotent and RecordRunEnd is last,
// so recovery can call it again after a crash.
func (a *agent) finishRun(r run, cause error) error {
	ctx := context.WithoutCancel(a.shutdownContext)
	if cause != nil && a.shutdownContext.Err() != nil {
		cause = errServerStopped
	}
	chunks, err := a.store.ReadChunks(ctx, r.id)
	if err != nil {
		return err
	}
	var reply strings.Builder
	var usage spec.TokenUsage
	for _, chunk := range chunks {
		if chunk.Text != "" {
			reply.WriteString(chunk.Text)
			usage.OutputTokens++
		}
	}
	err = a.store.RecordUsage(ctx, spec.UsageInput{
		ID: r.id, RunID: r.id, ThreadID: r.threadID, ActorRef: r.user,
		ModelID: stubModelID, Purpose: spec.PurposeChat, Usage: usage,
	})
	if err != nil {
		return err
	}
	if _, err := a.store.FailUnsettledToolCalls(ctx, r.id, "its run ended"); err != nil {
		return err
	}

	// The reply and the failure message share an id, so the first one stored determines the status.
	finalMessage := spec.MessageInput{ID: r.id + "-last", RunID: r.id, Role: spec.RoleAssistant, Content: reply.String()}
	if cause != nil {
		finalMessage.Role, finalMessage.Content = spec.RoleSystem, "This run failed: "+cause.Error()+".\n"+finalMessage.Content
	}
	stored, err := a.store.AppendMessage(ctx, r.threadID, finalMessage)
	if err != nil && !errors.Is(err, spec.ErrNotFound) { // An operator may have removed the thread.
		return err
	}
	end := spec.RunEnd{RunID: r.id, Status: spec.RunCompleted, ModelID: stubModelID, OutputTokens: &usage.OutputTokens}
	if cause != nil && stored.Role != spec.RoleAssistant {
		end.Status, end.Error = spec.RunFailed, cause.Error()
	}

	if _, err := a.store.ClearActiveStream(ctx, r.threadID, r.id); err != nil {
		return err
	}
	if _, err := a.store.Flush(ctx, r.getStreamInput(), spec.Window{}); err != nil {
		return err
	}
	_, err = a.store.RecordRunEnd(ctx, end)
	return err
}

// recoverRuns finishes the runs of a crashed server. It treats every unfinished run as abandoned,
// which is correct only if no other server shares the store.
func (a *agent) recoverRuns(ctx context.Context) error {
	unfinishedRuns := spec.All(func(page spec.PageRequest) (spec.Page[spec.Run], error) {
		return a.store.PageRuns(ctx, spec.RunFilter{Status: spec.RunRunning}, page)
	})
	for abandonedRun, err := range unfinishedRuns {
		if err == nil && abandonedRun.AgentName == agentName {
			err = a.finishRun(run{id: abandonedRun.RunID, threadID: abandonedRun.ThreadID, user: abandonedRun.ActorRef}, errServerStopped)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
