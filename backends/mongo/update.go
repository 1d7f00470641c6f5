package mongo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

const (
	// gracePeriod is how long a running command may continue after the caller's context is done.
	// Canceling a command closes its connection, and leaves a commit's outcome unknown.
	gracePeriod = 250 * time.Millisecond
	// maxDuplicateKeyRetries limits retries after a duplicate key error. A retry reads the row
	// that a concurrent update inserted, so a repeated error is not caused by a race.
	maxDuplicateKeyRetries = 10
)

// Causal consistency is unnecessary for transactions: a majority commit proves that the snapshot
// came from the current primary.
var sessionOptions = options.Session().SetCausalConsistency(false).SetDefaultTransactionOptions(
	options.Transaction().SetReadConcern(readconcern.Snapshot()).SetWriteConcern(durableWriteConcern).SetReadPreference(readpref.Primary()))

func (h *handle) Update(ctx context.Context, write func(driver.Writer) error) error {
	session, err := h.db.Client().StartSession(sessionOptions)
	if err != nil {
		return err
	}
	ctx = detachSession(ctx)
	defer session.EndSession(ctx)

	u := updateState{handle: h, session: session, write: write, lastStallCheck: time.Now()}
	err = runWithRetry(ctx, u.runAttempt)
	if u.exclusivePending && (err != nil || u.lastTx.globalLockMode != driver.GateExclusive || u.writeErr != nil) {
		ctx, cancel := addGracePeriod(ctx)
		defer cancel()
		h.setExclusivePending(ctx, false)
	}
	if err != nil {
		return err
	}
	return u.writeErr
}

// updateState is the state that the attempts of one Update call share.
type updateState struct {
	handle  *handle
	session *mongo.Session
	write   func(driver.Writer) error

	lastTx            *transaction
	writeErr          error     // the result of write in the last attempt
	lastStallCheck    time.Time // the start of the update, or its last check for abandoned transactions
	duplicateKeyCount int
	exclusivePending  bool
}

func (u *updateState) runAttempt(ctx context.Context) error {
	if u.lastTx != nil {
		u.prepareRetry(ctx)
	}
	if err := u.session.StartTransaction(); err != nil {
		return err
	}
	commandCtx, cancel := addGracePeriod(mongo.NewSessionContext(ctx, u.session))
	defer cancel()
	tx := &transaction{handle: u.handle, session: u.session, callerCtx: ctx, commandCtx: commandCtx, exclusivePending: u.exclusivePending}
	tx.reader = reader{u.handle.collections, tx.runFind}
	u.lastTx = tx
	defer tx.abortIfRunning() // It must also run if write panics.

	u.writeErr = u.write(tx)
	if u.writeErr != nil && tx.firstErr == nil && tx.hasWrites {
		return nil
	}
	// A transaction may read data that is not yet durable, and the commit waits until it is. So a
	// transaction without writes is committed too, even if write returned an error.
	err := tx.commitWithRetry()
	if hasCode(err, codeDuplicateKey) && u.duplicateKeyCount < maxDuplicateKeyRetries {
		u.duplicateKeyCount++
		return retryableError{err}
	}
	return err
}

// prepareRetry reduces lock contention after a failed attempt.
func (u *updateState) prepareRetry(ctx context.Context) {
	h := u.handle
	if time.Since(u.lastStallCheck) > stallTimeout {
		h.abortAbandonedTransactions(ctx)
		if errors.Is(u.lastTx.firstErr, errExclusivePending) {
			h.setExclusivePending(ctx, false)
		}
		u.lastStallCheck = time.Now()
	}
	switch u.lastTx.globalLockMode {
	case driver.GateShared: // Another handle may be using the same stripe.
		h.stripeIndex = pickRandomStripe()
	case driver.GateExclusive:
		u.exclusivePending = true
		h.setExclusivePending(ctx, true)
	}
}

// transaction implements [driver.Writer] for one attempt.
type transaction struct {
	reader
	handle           *handle
	session          *mongo.Session
	callerCtx        context.Context // checked between commands
	commandCtx       context.Context // done gracePeriod after callerCtx
	exclusivePending bool            // this update set exclusivePendingField, so it must lock exclusively

	globalLockMode driver.Gate
	hasWrites      bool
	firstErr       error // after an error, the server has aborted the transaction
}

// runCommand calls command, unless an earlier command failed or callerCtx is done.
func (tx *transaction) runCommand(command func(context.Context) error) error {
	if tx.firstErr == nil {
		tx.firstErr = tx.callerCtx.Err()
	}
	if tx.firstErr == nil {
		tx.firstErr = command(tx.commandCtx)
	}
	return tx.firstErr
}

func (tx *transaction) runFind(command document) (p page, err error) {
	err = tx.runCommand(func(ctx context.Context) (err error) {
		p, err = runFind(ctx, tx.handle.db, command.buildRaw())
		return err
	})
	return p, err
}

func (tx *transaction) Apply(writes []driver.Write, guards driver.Guards) error {
	b := bulkWrite{database: tx.handle.db.Name()}
	lockMode := guards.Gate
	if lockMode == driver.GateShared && tx.exclusivePending {
		lockMode = driver.GateExclusive
	}
	if lockMode <= tx.globalLockMode {
		lockMode = driver.GateFree
	}
	b.addGlobalLock(lockMode, tx.handle.stripeIndex)
	b.addGuards(tx.collections, guards)
	b.addWrites(tx.collections, writes)
	if len(b.operations) == 0 {
		return tx.firstErr
	}
	tx.globalLockMode, tx.hasWrites = max(tx.globalLockMode, lockMode), true
	return tx.runCommand(func(ctx context.Context) error {
		_, err := tx.handle.db.Client().BulkWrite(ctx, b.operations)
		bulkErr, ok := errors.AsType[mongo.ClientBulkWriteException](err)
		if !ok {
			return err
		}
		if lockMode == driver.GateShared && bulkErr.WriteErrors[0].Code == codeDuplicateKey {
			return retryableError{errExclusivePending}
		}
		return extractFirstError(bulkErr)
	})
}

// commitWithRetry retries the commit, which is idempotent, until the server reports its outcome.
func (tx *transaction) commitWithRetry() error {
	return tx.runCommand(func(commandCtx context.Context) error {
		var permanentErr, lastErr error
		err := runWithRetry(tx.callerCtx, func(context.Context) error {
			lastErr = tx.session.CommitTransaction(commandCtx)
			switch {
			case lastErr == nil || hasLabel(lastErr, labelTransientTransaction):
				return nil
			case permanentErr == nil && !isTransient(lastErr):
				// The client's internal retry may hide a commit that succeeded, so retry once more.
				permanentErr = lastErr
				return retryableError{lastErr}
			}
			return lastErr
		})
		switch {
		case err != nil && lastErr != nil && tx.hasWrites:
			return fmt.Errorf("%w: %w", spec.ErrOutcomeUnknown, err)
		case err != nil:
			return err
		case lastErr != nil && permanentErr != nil:
			return permanentErr
		case lastErr != nil:
			return lastErr
		}
		if operationTime := tx.session.OperationTime(); operationTime != nil {
			tx.handle.advanceClusterTime(*operationTime)
		}
		return nil
	})
}

func (tx *transaction) abortIfRunning() {
	if !tx.session.TransactionRunning() {
		return
	}
	ctx, cancel := addGracePeriod(tx.callerCtx)
	defer cancel()
	_ = tx.session.AbortTransaction(ctx) // If this fails, the server aborts it after a timeout.
}

// addGracePeriod returns a context that is canceled gracePeriod after ctx is done.
func addGracePeriod(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Done() == nil {
		return ctx, func() {}
	}
	graceCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(gracePeriod, cancel) })
	return graceCtx, func() {
		stop()
		cancel()
	}
}
