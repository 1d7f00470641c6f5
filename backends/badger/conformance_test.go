package badger_test

import (
	"testing"

	"github.com/agentstore/agentstore/backends/badger"
	"github.com/agentstore/agentstore/conformance"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Target{
		Name: "badger", Open: badger.Open, Driver: badger.Driver, Persistent: true,
	})
}
