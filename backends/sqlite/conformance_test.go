package sqlite_test

import (
	"testing"

	"github.com/agentstore/agentstore/backends/sqlite"
	"github.com/agentstore/agentstore/conformance"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Target{
		Name: "sqlite", Open: sqlite.Open, Driver: sqlite.Driver, Persistent: true, Shared: true,
	})
}
