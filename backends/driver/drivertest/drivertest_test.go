package drivertest_test

import (
	"path/filepath"
	"testing"

	"github.com/agentstore/agentstore/backends/badger"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
	"github.com/agentstore/agentstore/backends/sqlite"
)

func newLocation(t *testing.T) string { return filepath.Join(t.TempDir(), "store") }

func TestPersistent(t *testing.T) {
	drivertest.RunPersistent(t, newLocation, badger.Driver)
}

func TestUpgrade(t *testing.T) {
	drivertest.RunUpgrade(t, newLocation, badger.Driver)
}

func TestSharedUpgrade(t *testing.T) {
	drivertest.RunSharedUpgrade(t, newLocation, sqlite.Driver)
}

func TestShared(t *testing.T) {
	drivertest.RunShared(t, newLocation, sqlite.Driver)
}
