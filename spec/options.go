package spec

import (
	"fmt"
	"time"
)

// DefaultRetention is how long a completed ephemeral stream is excluded from [Retention.Sweep]
// unless [WithRetention] overrides it.
const DefaultRetention = 24 * time.Hour

// An Option configures a store when it is opened.
type Option func(*Config)

// WithClock replaces the system clock. The clock need not be monotonic, and must be safe for concurrent use.
func WithClock(now func() time.Time) Option {
	return func(c *Config) { c.Now = now }
}

// WithIDs replaces UUIDv7 as the source of generated ids. The source must be safe for
// concurrent use. A call returns [ErrInvalid] if the source generates a malformed id, and
// [ErrExists] if it generates an id that is in use.
//
// A call generates ids only after all other checks pass, one for each record that it creates.
// A fork generates the thread's id first, then its messages' ids in order.
func WithIDs(next func() string) Option {
	return func(c *Config) { c.NewID = next }
}

// WithRetention sets how long a completed ephemeral stream is excluded from [Retention.Sweep].
// d is truncated to milliseconds, and may be zero.
func WithRetention(d time.Duration) Option {
	return func(c *Config) { c.Retention = d }
}

// MustExist makes opening a store that does not exist return [ErrNotFound] and create nothing.
// By default, the store is created.
func MustExist() Option {
	return func(c *Config) { c.MustExist = true }
}

// WithMigrationProgress sets a function that is called, one call at a time, while
// opening migrates a store that an earlier release wrote. It is not called for a
// store that is new or up to date.
func WithMigrationProgress(report func(MigrationProgress)) Option {
	return func(c *Config) { c.ReportMigration = report }
}

// MigrationProgress describes a step of a migration in progress.
type MigrationProgress struct {
	Version  int    // the format version that the store will have
	Step     string // a description, such as "schema" or "table threads"
	RowCount int64  // the rows that the step has processed so far
}

// Config is the result of applying a list of options. Only implementers need it.
type Config struct {
	Now       func() time.Time
	NewID     func() string // nil selects UUIDv7
	Retention time.Duration
	MustExist bool

	ReportMigration func(MigrationProgress) // may be nil
}

// Configure applies options to the defaults.
func Configure(options ...Option) (Config, error) {
	config := Config{Retention: DefaultRetention}
	for _, apply := range options {
		apply(&config)
	}
	if config.Retention < 0 {
		return Config{}, fmt.Errorf("%w: retention %v is negative", ErrInvalid, config.Retention)
	}
	if config.Now == nil {
		config.Now = time.Now
	}
	config.Retention = config.Retention.Truncate(time.Millisecond)
	return config, nil
}
