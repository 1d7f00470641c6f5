package main

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agentstore/agentstore/spec"
)

//go:embed index.html chat.css chat.js
var staticFiles embed.FS

const maxBodyBytes = 16 << 10

type (
	// A userHandler handles a request from user, who owns the resource in the path.
	userHandler func(w http.ResponseWriter, r *http.Request, user string) error
	// An ownerLookup returns the owner of the resource with id.
	ownerLookup func(ctx context.Context, id string) (string, error)
)

func newRouter(a *agent) http.Handler {
	getSelf := func(_ context.Context, user string) (string, error) { return user, nil }
	getMessageOwner := func(ctx context.Context, messageID string) (string, error) {
		threadID, err := a.store.ThreadOfMessage(ctx, messageID)
		if err != nil {
			return "", err
		}
		return a.store.GetThreadActorRef(ctx, threadID)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(staticFiles))
	mux.Handle("GET /users/{id}", requireOwner(getSelf, a.handleGetUser))
	mux.Handle("POST /users/{id}/threads", requireOwner(getSelf, a.handlePostThread))
	mux.Handle("GET /threads/{id}", requireOwner(a.store.GetThreadActorRef, a.handleGetThread))
	mux.Handle("POST /threads/{id}/messages", requireOwner(a.store.GetThreadActorRef, a.handlePostMessage))
	mux.Handle("POST /messages/{id}/calls/{call}", requireOwner(getMessageOwner, a.handlePostDecision))
	mux.Handle("GET /runs/{id}/reply", requireOwner(a.store.GetRunActorRef, a.handleGetReply))
	return requireLocalOrigin(http.MaxBytesHandler(mux, maxBodyBytes))
}

// requireLocalOrigin rejects cross-origin requests and non-local Host headers. Another site in the
// user's browser can reach loopback directly or through DNS rebinding.
func requireLocalOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
		if !slices.Contains([]string{"127.0.0.1", "localhost"}, host) ||
			!slices.Contains([]string{"", "http://" + r.Host}, r.Header.Get("Origin")) ||
			!slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site")) {
			http.Error(w, "only same-origin requests to localhost are allowed", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}

// requireOwner checks ownership, which the store records but does not enforce. Another user's
// resource gets the same response as a missing one.
func requireOwner(getOwner ownerLookup, next userHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user := getUnverifiedUser(r)
		if !spec.ValidID(user) {
			http.Error(w, "the query parameter user is missing or invalid", http.StatusUnauthorized)
			return
		}
		owner, err := getOwner(r.Context(), r.PathValue("id"))
		if err == nil && owner != user {
			err = spec.ErrNotFound
		}
		if err == nil {
			err = next(w, r, user)
		}
		if err != nil {
			writeError(w, err)
		}
	}
}

func writeError(w http.ResponseWriter, err error) {
	_, isTooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case errors.Is(err, spec.ErrNotFound):
		http.Error(w, "not found", http.StatusNotFound)
	case isTooLarge:
		http.Error(w, fmt.Sprintf("the request body exceeds %d bytes", maxBodyBytes), http.StatusRequestEntityTooLarge)
	case errors.Is(err, spec.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, errThreadBusy), errors.Is(err, errAlreadyDecided):
		http.Error(w, err.Error(), http.StatusConflict)
	case errors.Is(err, errQuotaExceeded):
		http.Error(w, err.Error(), http.StatusTooManyRequests)
	default:
		log.Print(err)
		http.Error(w, "internal error; see the server log", http.StatusInternalServerError)
	}
}

// readFormField reads a form field that must not be blank.
func readFormField(r *http.Request, name string) (string, error) {
	if err := r.ParseForm(); err != nil {
		return "", fmt.Errorf("%w: %w", spec.ErrInvalid, err)
	}
	if value := r.PostForm.Get(name); strings.TrimSpace(value) != "" {
		return value, nil
	}
	return "", fmt.Errorf("%w: form field %s is blank", spec.ErrInvalid, name)
}

// writeJSON writes value as JSON, or returns err if it is not nil.
func writeJSON(w http.ResponseWriter, value any, err error) error {
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(value)
}

type userOverview struct {
	Threads []spec.Thread `json:"threads"`
	Used    int64         `json:"used"`
	Quota   int64         `json:"quota"`
}

func (a *agent) handleGetUser(w http.ResponseWriter, r *http.Request, user string) error {
	threads, err := a.store.ListThreads(r.Context(), user, nil)
	if err != nil {
		return err
	}
	usedTokens, err := a.getTodayUsage(r.Context(), user)
	return writeJSON(w, userOverview{threads, usedTokens, a.quota}, err)
}

func (a *agent) handlePostThread(w http.ResponseWriter, r *http.Request, user string) error {
	thread, err := a.store.CreateThread(r.Context(), spec.ThreadInput{Actor: spec.Actor{ID: user}})
	return writeJSON(w, thread.ID, err)
}

func (a *agent) handleGetThread(w http.ResponseWriter, r *http.Request, _ string) error {
	thread, err := a.store.GetThread(r.Context(), r.PathValue("id"))
	return writeJSON(w, thread, err)
}

func (a *agent) handlePostMessage(w http.ResponseWriter, r *http.Request, user string) error {
	text, err := readFormField(r, "text")
	if err != nil {
		return err
	}
	runID, err := a.startRun(user, r.PathValue("id"), text)
	return writeJSON(w, runID, err)
}

func (a *agent) handlePostDecision(w http.ResponseWriter, r *http.Request, user string) error {
	value, err := readFormField(r, "decision")
	if err != nil {
		return err
	}
	decision := spec.CallStatus(value)
	if decision != spec.CallApproved && decision != spec.CallRejected {
		return fmt.Errorf("%w: form field decision must be approved or rejected", spec.ErrInvalid)
	}
	return writeJSON(w, decision, a.recordDecision(r.Context(), r.PathValue("id"), r.PathValue("call"), user, decision))
}

// handleGetReply sends a run's stream as server-sent events. An event's id is its offset, which a
// browser sends back as Last-Event-ID when it reconnects.
func (a *agent) handleGetReply(w http.ResponseWriter, r *http.Request, _ string) error {
	lastOffset, err := strconv.ParseInt(cmp.Or(r.Header.Get("Last-Event-ID"), "-1"), 10, 64)
	if err != nil || lastOffset < -1 || lastOffset > spec.MaxCount {
		return fmt.Errorf("%w: Last-Event-ID is not a valid offset", spec.ErrInvalid)
	}
	run, err := a.store.GetRun(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	// Follow would block indefinitely if the stream of a finished run has been swept.
	if run.Status.Terminal() {
		if _, err := a.store.GetStream(r.Context(), run.RunID); err != nil {
			return err
		}
	}

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	sendEvent := func(format string, args ...any) {
		fmt.Fprintf(w, format+"\n\n", args...)
		_ = http.NewResponseController(w).Flush() // A disconnect cancels the request's context.
	}
	sendEvent("retry: 500")
	for event, err := range a.store.Follow(r.Context(), run.RunID, lastOffset+1) {
		if err != nil {
			if r.Context().Err() == nil {
				log.Print(err)
			}
			return nil // Without an end event, the browser reconnects.
		}
		text, _ := json.Marshal(event.Text) // Encoding a string cannot fail, and yields one line.
		sendEvent("id: %d\ndata: %s", event.Offset, text)
	}
	sendEvent("event: end\ndata:")
	return nil
}
