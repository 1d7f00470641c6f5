package mongo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/agentstore/agentstore/spec"
)

const (
	// retryTimeout limits retries if the context has no deadline. It exceeds the server's default
	// transactionLifetimeLimitSeconds, after which a blocking transaction is aborted.
	retryTimeout = 2 * time.Minute

	// The backoff is short, because a handle that waits longer is starved by the others.
	initialBackoff = time.Millisecond
	maxBackoff     = 32 * time.Millisecond
)

const (
	labelTransientTransaction = "TransientTransactionError"
	labelUnknownCommitResult  = "UnknownTransactionCommitResult"

	codeSnapshotTooOld   = 239
	codeTooLargeForCache = 388
	codeObjectTooLarge   = 10334
	codeDuplicateKey     = 11000
)

// transientCodes are the server error codes for which a retry can succeed.
var transientCodes = []int{
	6, 7, 89, 9001, // HostUnreachable, HostNotFound, NetworkTimeout, SocketException
	91, 11600, // ShutdownInProgress, InterruptedAtShutdown
	189, 10107, 11602, 13435, 13436, // the primary changed
	24, 112, 262, 365, // LockTimeout, WriteConflict, ExceededTimeLimit, TemporarilyUnavailable
	134, 246, // ReadConcernMajorityNotAvailableYet, SnapshotUnavailable
	251, 290, 11601, // the transaction was aborted, timed out or was killed
}

// retryableError wraps an error so that isTransient returns true for it.
type retryableError struct{ error }

func (e retryableError) Unwrap() error { return e.error }

// runWithRetry calls attempt until it succeeds or returns a permanent error, or ctx is done.
func runWithRetry(ctx context.Context, attempt func(context.Context) error) error {
	startTime := time.Now()
	deadline, hasDeadline := ctx.Deadline()
	if err := ctx.Err(); err != nil {
		return err
	}
	for backoff := initialBackoff; ; backoff = min(2*backoff, maxBackoff) {
		err := attempt(ctx)
		if _, hasKind := errors.AsType[spec.Kind](err); err == nil || hasKind {
			return err
		}
		// The client and the server time out slightly before the deadline.
		if hasDeadline && mongo.IsTimeout(err) && time.Until(deadline) < gracePeriod {
			<-ctx.Done()
		}
		if ctx.Err() == nil && (!isTransient(err) || !hasDeadline && time.Since(startTime) > retryTimeout) {
			return translateError(err)
		}
		select {
		case <-time.After(rand.N(backoff)):
		case <-ctx.Done():
		}
		if contextErr := ctx.Err(); contextErr != nil {
			if errors.Is(err, contextErr) {
				return err
			}
			return fmt.Errorf("%w after: %s", contextErr, err.Error())
		}
	}
}

func isTransient(err error) bool {
	if _, ok := errors.AsType[retryableError](err); ok {
		return true
	}
	// The client has already waited serverSelectionTimeoutMS for a primary. Its stable
	// API identifies this error only by the message.
	if mongo.IsTimeout(err) && strings.Contains(err.Error(), "server selection error") {
		return false
	}
	if hasCode(err, codeSnapshotTooOld) && !hasLabel(err, labelTransientTransaction) || hasCode(err, codeTooLargeForCache) {
		return false
	}
	if poolErr, ok := errors.AsType[interface {
		error
		Retryable() bool
	}](err); ok && poolErr.Retryable() {
		return true
	}
	return mongo.IsNetworkError(err) || hasLabel(err, labelTransientTransaction) || hasLabel(err, labelUnknownCommitResult) ||
		slices.ContainsFunc(transientCodes, func(code int) bool { return hasCode(err, code) })
}

// translateError adds a suggested fix or a spec.Kind to known errors.
func translateError(err error) error {
	switch {
	case hasCode(err, codeSnapshotTooOld):
		return fmt.Errorf("the read took longer than the server retains snapshots; "+
			"raise minSnapshotHistoryWindowInSeconds on the server, or read less data in one call: %w", err)
	case hasCode(err, codeTooLargeForCache):
		return fmt.Errorf("the transaction exceeds the server's cache size; "+
			"raise wiredTigerCacheSizeGB on the server, or write smaller batches: %w", err)
	case hasCode(err, codeObjectTooLarge):
		return fmt.Errorf("%w: a document would exceed MongoDB's limit of 16 MiB", spec.ErrTooLarge)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		// The client timed out, but the caller's context is not done, so do not wrap err.
		return errors.New(err.Error())
	}
	return err
}

func hasCode(err error, code int) bool {
	serverErr, ok := errors.AsType[mongo.ServerError](err)
	return ok && serverErr.HasErrorCode(code)
}

func hasLabel(err error, label string) bool {
	labeledErr, ok := errors.AsType[mongo.LabeledError](err)
	return ok && labeledErr.HasErrorLabel(label)
}

// extractFirstError returns the first error in bulkErr with its code and labels, which bulkErr
// does not expose to hasCode and hasLabel.
func extractFirstError(bulkErr mongo.ClientBulkWriteException) error {
	firstErr := bulkErr.WriteError
	for _, writeErr := range bulkErr.WriteErrors { // An ordered bulk write has at most one.
		firstErr = &writeErr
	}
	if firstErr == nil {
		return bulkErr
	}
	var reply struct {
		Labels []string `bson:"errorLabels"`
	}
	_ = bson.Unmarshal(firstErr.Raw, &reply) // Without labels, isTransient uses the code.
	return mongo.CommandError{Code: int32(firstErr.Code), Message: firstErr.Message, Labels: reply.Labels}
}
