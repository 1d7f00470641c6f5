package job

import (
	"context"
	"errors"
	"time"
	"uuid"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/spec"
)

const (
	heartbeatInterval = 400 * time.Millisecond
	// heartbeatTimeout is how long a job's heartbeat count may stay unchanged, by the
	// observer's clock, before a takeover. An early takeover is safe, but wastes work.
	heartbeatTimeout = 3 * time.Second
	pollInterval     = 10 * time.Millisecond
	// scanInterval bounds the lifetime of an abandoned job that blocks no call.
	scanInterval = time.Minute
)

// A monitor polls one worker's job on behalf of all the calls that wait for it.
type monitor struct {
	done          chan struct{}
	err           error
	workerStopped chan struct{}
}

// waitForJob returns when j has ended or has another worker.
func (m *Manager) waitForJob(ctx context.Context, j Job) error {
	monitor := m.startMonitor(j, false)
	if err := m.db.WaitForSignal(ctx, monitor.done); err != nil {
		return err
	}
	if m.db.ShutdownContext.Err() != nil {
		return spec.ErrClosed
	}
	return monitor.err
}

// startMonitor returns the monitor of j, which takes j over after the heartbeat
// timeout, or at once if isWorkerStopped.
func (m *Manager) startMonitor(j Job, isWorkerStopped bool) *monitor {
	m.mu.Lock()
	defer m.mu.Unlock()
	started := m.monitors[j.worker]
	if started == nil {
		started = &monitor{done: make(chan struct{}), workerStopped: make(chan struct{}, 1)}
		m.monitors[j.worker] = started
		m.db.StartTask(func(ctx context.Context) {
			started.err = m.pollJob(ctx, j, started.workerStopped)
			m.mu.Lock()
			defer m.mu.Unlock()
			delete(m.monitors, j.worker)
			close(started.done)
		})
	}
	if isWorkerStopped && len(started.workerStopped) == 0 {
		started.workerStopped <- struct{}{}
	}
	return started
}

func (m *Manager) pollJob(ctx context.Context, j Job, workerStopped <-chan struct{}) error {
	for lastHeartbeat := time.Now(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-workerStopped:
			return m.takeOverJob(ctx, j)
		case <-time.After(pollInterval):
		}
		var current *Job
		err := m.RunView(ctx, func(t *txn.Tx) error {
			current = m.getJob(t, j.id)
			return nil
		})
		switch {
		case err != nil || current == nil || current.worker != j.worker:
			return err
		case current.heartbeatCount != j.heartbeatCount:
			j, lastHeartbeat = *current, time.Now()
		case time.Since(lastHeartbeat) > heartbeatTimeout:
			return m.takeOverJob(ctx, j)
		}
	}
}

// takeOverJob fences out the worker of a job, and then finishes or rolls back the job.
func (m *Manager) takeOverJob(ctx context.Context, abandoned Job) error {
	newWorker := uuid.NewV7().String()
	var j *Job
	err := m.RunUpdate(ctx, nil, func(t *txn.Tx) error {
		if j = m.getJob(t, abandoned.id); j == nil || j.worker != abandoned.worker {
			return errFenced
		}
		if j.worker = newWorker; j.Phase == Preparing {
			j.Phase = RollingBack
		}
		m.putJob(t, j)
		return nil
	})
	if err == nil {
		defer m.startHeartbeat(*j)()
		err = j.kind.resumeJob(ctx, m, *j)
	}
	if errors.Is(err, errFenced) {
		return nil
	}
	return err
}

// startHeartbeat increments the heartbeat count of j, also between steps, until stop is called.
func (m *Manager) startHeartbeat(j Job) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	m.db.StartSubtask(func() {
		for txn.WaitForDelay(ctx, heartbeatInterval) {
			// A failed heartbeat causes at most a takeover.
			_ = m.RunUpdate(ctx, nil, func(t *txn.Tx) error {
				if current := m.getJob(t, j.id); current != nil && current.worker == j.worker {
					current.heartbeatCount++
					m.putJob(t, current)
				}
				return nil
			})
		}
	})
	return cancel
}

// RecoverJobs periodically monitors all jobs until ctx ends, so that an abandoned
// removal finishes even if no call reads its rows.
func (m *Manager) RecoverJobs(ctx context.Context) {
	for ok := true; ok; ok = txn.WaitForDelay(ctx, scanInterval) {
		// After an error, the next scan or the next blocked call tries again.
		_ = m.RunView(ctx, func(t *txn.Tx) error {
			for j := range m.iterateJobs(t) {
				m.startMonitor(*j, false)
			}
			return nil
		})
	}
}
