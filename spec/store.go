package spec

// Store combines the role interfaces that every backend implements.
type Store interface {
	Threads
	Admission
	Messages
	TurnReader
	ToolCalls
	Approvals
	Runs
	Usage
	Telemetry
	Transcripts
	Follower
	Retention
	Exporter
	Importer
	Verifier

	// Close stops followers, waits for other calls in progress and releases the store's resources.
	// Later calls return [ErrClosed]. Close is idempotent.
	Close() error
}
