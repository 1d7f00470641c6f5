package sqlite

import "fmt"

// setting is the value of one of a connection's pragmas.
type setting struct {
	pragma string
	value  int64
}

var (
	// conn.retryWhileBusy waits for locks instead, since it checks the context.
	readSettings = []setting{{"busy_timeout", 0}}

	writeSettings = []setting{
		{"busy_timeout", 0},
		// EXTRA (3) equals FULL under WAL, and makes a rollback journal equally durable.
		{"synchronous", 3},
		// On macOS a plain fsync leaves the data in the drive's cache.
		{"fullfsync", 1},
		{"secure_delete", 1},
	}
)

func (c *conn) applySettings(settings ...setting) error {
	for _, s := range settings {
		if err := c.execPragma(fmt.Sprintf("%s = %s", s.pragma, s.formatValue())); err != nil {
			return err
		}
	}
	return nil
}

func (s setting) formatValue() string {
	if s.pragma == "secure_delete" && s.value == 2 {
		return "FAST" // FAST is read as 2, but assigning 2 means ON
	}
	return fmt.Sprint(s.value)
}

// execPragma runs a pragma without caching it, since many take effect when prepared.
func (c *conn) execPragma(text string) error {
	s := statementKey{sql: "PRAGMA " + text}
	defer c.evictStatement(s)
	return c.execStatement(s)
}
