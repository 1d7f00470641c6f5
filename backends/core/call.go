package core

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentstore/agentstore/backends/core/internal/job"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// A call is one invocation of a store's method. The method validates its arguments
// through the call, and then passes its body to one of the execute methods.
type call struct {
	validator
	store        *store
	op           string
	subject      string
	generatedIDs *idGenerator // set if the call generates the id of what it creates
	prefetchKeys []driver.Ref
}

func (s *store) newCall(op, subject string) call {
	return call{store: s, op: op, subject: subject}
}

// newCallWithID returns a call whose subject is a required id.
func (s *store) newCallWithID(op, field, id string) call {
	c := s.newCall(op, id)
	c.checkID(field, id)
	return c
}

// addPrefetchKey declares a row that a write will read, so that a commit group can
// fetch such rows in one request.
func (c *call) addPrefetchKey(table *driver.Table, key ...driver.Value) {
	c.prefetchKeys = append(c.prefetchKeys, newRef(table, key...))
}

func newRef(table *driver.Table, key ...driver.Value) driver.Ref {
	return driver.Ref{Table: table, Key: key}
}

// executeWork runs work if the store is open, ctx has not ended and the arguments are valid.
func (c *call) executeWork(ctx context.Context, work func() error) error {
	if !c.store.db.BeginWork() {
		return c.wrapError(spec.ErrClosed)
	}
	defer c.store.db.EndWork()
	err := ctx.Err()
	if err == nil {
		err = c.getError()
	}
	if err == nil {
		err = work()
	}
	return c.wrapError(err)
}

func (c *call) wrapError(err error) error {
	if err == nil {
		return nil
	}
	subject := c.subject
	if c.generatedIDs != nil && errors.Is(err, spec.ErrOutcomeUnknown) {
		subject = c.generatedIDs.getPrimaryID()
	}
	return &spec.Error{Op: c.op, ID: subject, Err: err}
}

// executeRead runs body on one snapshot.
func (c *call) executeRead[T any](ctx context.Context, body func(*txn.Tx) (T, error)) (T, error) {
	var result, zero T
	err := c.executeWork(ctx, func() error {
		return c.store.jobs.RunView(ctx, func(t *txn.Tx) (err error) {
			result, err = body(t)
			return err
		})
	})
	if err != nil {
		return zero, err
	}
	return result, nil
}

// executeWrite runs body atomically. Body may run more than once, and after the
// call has returned, so it must use only the validator's copies of the arguments.
func (c *call) executeWrite[T any](ctx context.Context, body func(*txn.Tx) (T, error)) (T, error) {
	var result, zero T
	err := c.executeChange(ctx, func(t *txn.Tx) (err error) {
		result, err = body(t)
		return err
	})
	if err != nil {
		return zero, err
	}
	return result, nil
}

// executeChange is executeWrite for a call that returns only an error.
func (c *call) executeChange(ctx context.Context, body func(*txn.Tx) error) error {
	return c.executeWork(ctx, func() error { return c.store.jobs.RunUpdate(ctx, c.prefetchKeys, body) })
}

// executeJob runs a job; see [job.Manager.RunJob].
func (c *call) executeJob[S any](ctx context.Context, kind *job.Kind[S], j job.Job, state S, begin func(*job.Step, *S) error) (S, error) {
	err := c.executeWork(ctx, func() (err error) {
		state, err = c.store.jobs.RunJob(ctx, kind, j, state, begin)
		return err
	})
	if err != nil {
		return *new(S), err
	}
	return state, nil
}

func newNotFoundError(entity string) error {
	return fmt.Errorf("%w: no such %s", spec.ErrNotFound, entity)
}

func newExistsError(entity string) error {
	return fmt.Errorf("%w: the %s id is already in use", spec.ErrExists, entity)
}
