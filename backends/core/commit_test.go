package core_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

// interceptingDriver is one handle on an engine, whose updates a test can count and block.
type interceptingDriver struct {
	driver.Driver
	isShared bool // another handle opens and closes the engine

	updateCount atomic.Int64
	// beforeUpdate and afterUpdate run around each update, unless nil.
	beforeUpdate, afterUpdate atomic.Pointer[func()]
	// onApply, unless nil, receives the arguments of each Apply.
	onApply func([]driver.Write, driver.Guards)
}

func (d *interceptingDriver) Open(ctx context.Context, schema driver.Schema, create bool) error {
	if d.isShared {
		return nil
	}
	return d.Driver.Open(ctx, schema, create)
}

func (d *interceptingDriver) Close() error {
	if d.isShared {
		return nil
	}
	return d.Driver.Close()
}

func (d *interceptingDriver) Update(ctx context.Context, write func(driver.Writer) error) error {
	d.updateCount.Add(1)
	if hook := d.beforeUpdate.Load(); hook != nil {
		(*hook)()
	}
	err := d.Driver.Update(ctx, func(w driver.Writer) error { return write(interceptingWriter{w, d}) })
	if hook := d.afterUpdate.Load(); hook != nil {
		(*hook)()
	}
	return err
}

type interceptingWriter struct {
	driver.Writer
	d *interceptingDriver
}

func (w interceptingWriter) Apply(writes []driver.Write, guards driver.Guards) error {
	if w.d.onApply != nil {
		defer w.d.onApply(writes, guards)
	}
	return w.Writer.Apply(writes, guards)
}

// blockUpdate blocks the n-th update from now, at one of the hooks, until resume is called.
func blockUpdate(hook *atomic.Pointer[func()], n int64) (resume func()) {
	resumed := make(chan struct{})
	var callCount atomic.Int64
	hook.Store(new(func() {
		if callCount.Add(1) == n {
			<-resumed
		}
	}))
	return sync.OnceFunc(func() { close(resumed) })
}

func openStore(t *testing.T, d *interceptingDriver, options ...spec.Option) spec.Store {
	t.Helper()
	store := mustSucceed(core.Open(t.Context(), d, options...))
	t.Cleanup(func() { panicOnError(store.Close()) })
	d.updateCount.Store(0) // opening a new store records its migration state
	return store
}

func mustSucceed[T any](value T, err error) T {
	panicOnError(err)
	return value
}

func panicOnError(err error) {
	if err != nil {
		panic(err)
	}
}

var ana = spec.Actor{ID: "ana"}

func newUserMessage(id, content string) spec.MessageInput {
	return spec.MessageInput{ID: id, Role: spec.RoleUser, Content: content}
}

// runQueuedCalls runs calls, in order, while a commit is blocked, and returns their
// errors after it has resumed.
func runQueuedCalls(t *testing.T, d *interceptingDriver, store spec.Store, calls ...func() error) []error {
	t.Helper()
	resume := blockUpdate(&d.beforeUpdate, 1)
	var wg sync.WaitGroup
	wg.Go(func() { mustSucceed(store.CreateThread(t.Context(), spec.ThreadInput{ID: "t", Actor: ana})) })
	errs := make([]error, len(calls))
	for i, call := range calls {
		synctest.Wait()
		wg.Go(func() { errs[i] = call() })
	}
	synctest.Wait()
	resume()
	wg.Wait()
	return errs
}

func newAppendCall(ctx context.Context, store spec.Store, input spec.MessageInput) func() error {
	return func() error {
		_, err := store.AppendMessage(ctx, "t", input)
		return err
	}
}

func TestQueuedWritesShareOneCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &interceptingDriver{Driver: memory.Driver()}
		store := openStore(t, d)
		var calls []func() error
		for i := range 16 {
			calls = append(calls, newAppendCall(t.Context(), store, newUserMessage("", fmt.Sprint(i))))
		}
		panicOnError(errors.Join(runQueuedCalls(t, d, store, calls...)...))

		if stored := len(mustSucceed(store.GetThread(t.Context(), "t")).Messages); stored != 16 || d.updateCount.Load() != 2 {
			t.Errorf("stored %d messages in %d commits; expected 16, in one after the thread's", stored, d.updateCount.Load())
		}
	})
}

func TestLargeGroupIsSplit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &interceptingDriver{Driver: memory.Driver()}
		store := openStore(t, d)
		large := newAppendCall(t.Context(), store, newUserMessage("", strings.Repeat("x", 3<<20)))
		panicOnError(errors.Join(runQueuedCalls(t, d, store, large, large, large)...))

		if stored := len(mustSucceed(store.GetThread(t.Context(), "t")).Messages); stored != 3 || d.updateCount.Load() != 3 {
			t.Errorf("stored %d messages in %d commits; expected 3, in two after the thread's", stored, d.updateCount.Load())
		}
	})
}

func TestFailedCallDoesNotAffectItsGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &interceptingDriver{Driver: memory.Driver()}
		// The fork has written its thread and scanned messages before it generates the id "m".
		store := openStore(t, d, spec.WithIDs(func() string { return "m" }))
		errs := runQueuedCalls(t, d, store,
			newAppendCall(t.Context(), store, newUserMessage("m", "first")),
			func() error {
				_, err := store.ForkThread(t.Context(), spec.Fork{ThreadID: "t", FromMessageID: "m", ID: "copy"})
				return err
			},
			newAppendCall(t.Context(), store, newUserMessage("n", "second")))

		if errs[0] != nil || !errors.Is(errs[1], spec.ErrExists) || errs[2] != nil {
			t.Errorf("actual %v; expected only the fork to fail, with exists", errs)
		}
		all := mustSucceed(store.PageAllThreads(t.Context(), spec.PageRequest{})).Items
		if problems := mustSucceed(store.Verify(t.Context())); len(all) != 1 || all[0].LastMessagePreview != "second" || problems != nil {
			t.Errorf("left %+v with problems %v", all, problems)
		}
	})
}

func TestCancelQueuedWrite(t *testing.T) {
	for name, test := range map[string]struct {
		hook     func(*interceptingDriver) *atomic.Pointer[func()]
		expected spec.Kind
		stored   int
	}{
		"before it runs":    {func(d *interceptingDriver) *atomic.Pointer[func()] { return &d.beforeUpdate }, spec.KindCanceled, 0},
		"during its commit": {func(d *interceptingDriver) *atomic.Pointer[func()] { return &d.afterUpdate }, spec.ErrOutcomeUnknown, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := &interceptingDriver{Driver: memory.Driver()}
				store := openStore(t, d)
				ctx, cancel := context.WithCancel(t.Context())
				resumeFirst := blockUpdate(&d.beforeUpdate, 1)
				go func() { mustSucceed(store.CreateThread(t.Context(), spec.ThreadInput{ID: "t", Actor: ana})) }()
				synctest.Wait()
				result := make(chan error)
				go func() { result <- newAppendCall(ctx, store, newUserMessage("", "hi"))() }()
				synctest.Wait()
				resumeSecond := blockUpdate(test.hook(d), int64(1+test.stored))
				resumeFirst()
				synctest.Wait()
				cancel()
				err := <-result
				resumeSecond()
				synctest.Wait()

				messages := mustSucceed(store.GetThread(t.Context(), "t")).Messages
				if spec.KindOf(err) != test.expected || len(messages) != test.stored {
					t.Fatalf("actual %v and %d messages; expected %s and %d", err, len(messages), test.expected, test.stored)
				}
				if failure, _ := errors.AsType[*spec.Error](err); test.stored == 1 && failure.ID != messages[0].ID {
					t.Errorf("the error has id %q, and the message %q", failure.ID, messages[0].ID)
				}
			})
		})
	}
}

func TestInvalidOptionFailsBeforeDriverOpens(t *testing.T) {
	if _, err := core.Open(t.Context(), nil, spec.WithRetention(-1)); !errors.Is(err, spec.ErrInvalid) {
		t.Errorf("actual %v, expected invalid", err)
	}
}

// failingReadDriver fails each read of a message's id within an update.
type failingReadDriver struct {
	driver.Driver
	driver.Writer
	err error
}

func (d *failingReadDriver) Update(ctx context.Context, write func(driver.Writer) error) error {
	return d.Driver.Update(ctx, func(w driver.Writer) error {
		d.Writer = w
		return write(d)
	})
}

func (d *failingReadDriver) Get(table *driver.Table, keys ...driver.Key) ([]driver.Row, error) {
	if table.Name == "message_ids" {
		return nil, d.err
	}
	return d.Writer.Get(table, keys...)
}

func TestReadErrorFailsGroupUnlessCorrupt(t *testing.T) {
	rollbackErr := errors.New("the transaction was rolled back")
	for cause, expectedOtherError := range map[error]error{rollbackErr: rollbackErr, spec.ErrCorrupt: nil} {
		synctest.Test(t, func(t *testing.T) {
			d := &interceptingDriver{Driver: &failingReadDriver{Driver: memory.Driver(), err: cause}}
			ctx, store := t.Context(), openStore(t, d)
			errs := runQueuedCalls(t, d, store, func() error { return store.SetTitle(ctx, "t", "new") }, newAppendCall(ctx, store, newUserMessage("m", "hi")))
			if !errors.Is(errs[0], expectedOtherError) || !errors.Is(errs[1], cause) {
				t.Errorf("after %q the calls returned %v", cause, errs)
			}
		})
	}
}
