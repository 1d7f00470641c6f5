package spec

import (
	"context"
	"errors"
	"fmt"
)

// A Kind is a class of failure. Test for one with [errors.Is].
type Kind string

// The kinds of failure that the contract defines.
const (
	// ErrNotFound means that the call refers to a record that does not exist.
	ErrNotFound Kind = "not_found"
	// ErrExists means that an id is in use, or that an import's target has data.
	ErrExists Kind = "exists"
	// ErrInvalid means that an argument is malformed.
	ErrInvalid Kind = "invalid"
	// ErrTooLarge means that a record or a batch exceeds its limit; see [Size].
	ErrTooLarge Kind = "too_large"
	// ErrLifecycle means that a stream's lifecycle or completion forbids the call.
	ErrLifecycle Kind = "lifecycle"
	// ErrCorrupt means that a stored value is outside its domain.
	ErrCorrupt Kind = "corrupt"
	// ErrFormat means that the data has a newer format version, or is not agentstore data.
	ErrFormat Kind = "format"
	// ErrClosed means that the store was closed.
	ErrClosed Kind = "closed"
	// ErrOutcomeUnknown means that the connection was lost or the context was done during the
	// commit, so the call was applied completely or not at all. [Error.ID] contains any generated
	// id; retrying the call with it is safe.
	ErrOutcomeUnknown Kind = "outcome_unknown"
)

// The kinds that [KindOf] returns for other failures. They do not match with [errors.Is]: test
// for the errors of package context instead.
const (
	KindCanceled Kind = "canceled"
	KindDeadline Kind = "deadline_exceeded"
	KindStorage  Kind = "storage" // the engine failed: a full disk, an unreachable server
)

func (k Kind) Error() string { return string(k) }

// KindOf classifies err. It returns "" for nil.
func KindOf(err error) Kind {
	if err == nil {
		return ""
	}
	if kind, ok := errors.AsType[Kind](err); ok {
		return kind
	}
	switch {
	case errors.Is(err, context.Canceled):
		return KindCanceled
	case errors.Is(err, context.DeadlineExceeded):
		return KindDeadline
	}
	return KindStorage
}

// Error is the error type of every failed call. It never contains a password or stored text.
type Error struct {
	Op  string // the method's name, such as "AppendMessage"
	ID  string // the id of the record that the call refers to, if there is exactly one
	Err error  // the cause, which wraps a [Kind] where one applies
}

func (e *Error) Error() string {
	if e.ID == "" {
		return fmt.Sprintf("agentstore: %s: %v", e.Op, e.Err)
	}
	return fmt.Sprintf("agentstore: %s %.*q: %v", e.Op, MaxIDBytes, e.ID, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
