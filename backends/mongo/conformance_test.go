package mongo_test

import (
	"testing"

	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/conformance"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Target{
		Name:       "mongo",
		Open:       mongo.Open,
		Driver:     mongo.Driver,
		Scratch:    getServer(t).Scratch,
		Unused:     getServer(t).Unused,
		Persistent: true,
		Shared:     true,
	})
}
