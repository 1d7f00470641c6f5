package drivertest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
)

func TestUndetectedConflictFailsCheck(t *testing.T) {
	var separateStores [2]Entries
	for i := range separateStores {
		c := startChecker(t, memory.Driver(), 0)
		defer c.closeDriver()
		separateStores[i] = c.newEntries(c.driver)
	}
	if err := checkConflict(t.Context(), "parent", separateStores, [2]conflictSpec{}); !strings.Contains(fmt.Sprint(err), "both committed") {
		t.Errorf("checkConflict returned %v, expected an error that both committed", err)
	}
}

func TestFailureReportsFirstMismatchedRow(t *testing.T) {
	matching, expected := Entry("a", 0, "fine"), Entry("", 0, strings.Repeat("x", 100))
	actual := driver.Row{{}, driver.Integer(0), {}, driver.String(strings.Repeat("x", 50))}
	const message = `row 1 differs (2 rows, expected 3)
  actual: parent=NULL offset=0 alias=NULL text="xxxxxxxxxxxxxxxxxxxx"…[50 bytes]
expected: parent="" offset=0 alias=NULL text="xxxxxxxxxxxxxxxxxxxx"…[100 bytes]`
	if err := diffRows(Schema().Tables[1], []driver.Row{matching, actual}, []driver.Row{matching, expected, matching}); fmt.Sprint(err) != message {
		t.Errorf("diffRows returned\n%v\nexpected\n%s", err, message)
	}
}
