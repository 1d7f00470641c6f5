package badger

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
)

const generationRowCount = 6000

func formatGenerationText(n int) string { return strconv.Itoa(n) + " " + kibibyteText }

// buildGenerationWrites returns an update of several transactions that inserts, updates and
// deletes rows. Generation n starts at offset 100*n, and has n in each row's text.
func (s testStore) buildGenerationWrites(n int) []driver.Write {
	first := 100 * n
	writes := s.Inserts("p", first, first+generationRowCount, formatGenerationText(n))
	if n == 0 {
		return writes
	}
	for i := range generationRowCount - 100 {
		writes[i].Old = drivertest.Entry("p", first+i, formatGenerationText(n-1))
	}
	return append(writes, s.Deletes("p", first-100, first, formatGenerationText(n-1))...)
}

// readGeneration returns the stored generation, and fails the test if it is incomplete or mixed.
func (s testStore) readGeneration() (n int) {
	rowCount := 0
	requireNoError(s.t, s.View(s.t.Context(), func(r driver.Reader) error {
		return r.Scan(s.Of("p"), func(row driver.Row) bool {
			if rowCount == 0 {
				n = int(row[1].Int() / 100)
			}
			if !slices.Equal(row, drivertest.Entry("p", 100*n+rowCount, formatGenerationText(n))) {
				s.t.Fatalf("offset %d does not belong to generation %d", row[1].Int(), n)
			}
			rowCount++
			return true
		})
	}))
	if rowCount != generationRowCount {
		s.t.Fatalf("generation %d has %d rows, expected %d", n, rowCount, generationRowCount)
	}
	return n
}

func TestLargeUpdatesAreIsolated(t *testing.T) {
	runWithStore(t, t.TempDir(), func(s testStore) {
		s.commitWrites(s.buildGenerationWrites(0)...)
		var writer sync.WaitGroup
		defer writer.Wait()
		writer.Go(func() {
			for n := 1; n <= 3; n++ {
				if err := s.Write(t.Context(), s.buildGenerationWrites(n)...); err != nil {
					t.Error(err)
				}
			}
		})
		for s.readGeneration() < 3 && !t.Failed() {
			time.Sleep(time.Millisecond)
		}
	})
}

func TestMaximumSizeUpdatesCommit(t *testing.T) {
	runWithStore(t, t.TempDir(), func(s testStore) {
		longID := strings.Repeat("k", 512)
		s.commitWrites(s.Inserts(longID, 0, 100_000, "")...)
		s.assertEntryCount(longID, 100_000)
		s.commitWrites(s.Inserts("large", 0, 2, strings.Repeat(kibibyteText, 8<<10))...)
		s.assertEntryCount("large", 2)
	})
}

func TestUnfinishedUpdateIsRolledBack(t *testing.T) {
	dir := t.TempDir()
	runWithStore(t, dir, func(s testStore) {
		s.commitWrites(s.buildGenerationWrites(0)...)
		// Badger rejects this key, which sorts last, after the earlier transactions are committed.
		oversizedKeyInsert := s.Inserts(strings.Repeat("z", 1<<16), 0, 1, "")
		if err := s.Write(t.Context(), append(s.buildGenerationWrites(1), oversizedKeyInsert...)...); err == nil {
			t.Fatal("the update succeeded, expected an error for the oversized key")
		}
		if record, _ := readValue(s.database.db.NewTransactionAt(s.database.version, false), unfinishedKey); record == nil {
			t.Fatal("unfinishedKey is missing, expected a partly written update")
		}
	})
	for expected := range 2 {
		runWithStore(t, dir, func(s testStore) {
			if actual := s.readGeneration(); actual != expected {
				t.Fatalf("the stored generation is %d, expected %d", actual, expected)
			}
			s.commitWrites(s.buildGenerationWrites(expected + 1)...)
		})
	}
}

func TestLargeUpdatesAreAtomicAcrossKill(t *testing.T) {
	const dirVariable = "AGENTSTORE_TEST_KILLED_DIRECTORY"
	if dir := os.Getenv(dirVariable); dir != "" {
		runWithStore(t, dir, func(s testStore) {
			for n := s.readGeneration() + 1; ; n++ {
				s.commitWrites(s.buildGenerationWrites(n)...)
				fmt.Println(n)
			}
		})
	}

	dir := t.TempDir()
	runWithStore(t, dir, func(s testStore) { s.commitWrites(s.buildGenerationWrites(0)...) })
	for round := range 4 {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), dirVariable+"="+dir)
		output, err := child.StdoutPipe()
		requireNoError(t, err)
		requireNoError(t, child.Start())
		lines := bufio.NewScanner(output)
		lines.Scan()
		time.Sleep(time.Duration(10+7*round) * time.Millisecond)
		requireNoError(t, child.Process.Kill())
		lastLine := lines.Text()
		for lines.Scan() {
			lastLine = lines.Text()
		}
		_ = child.Wait() // reports the kill
		acknowledged, err := strconv.Atoi(lastLine)
		requireNoError(t, err)
		runWithStore(t, dir, func(s testStore) {
			if actual := s.readGeneration(); actual != acknowledged && actual != acknowledged+1 {
				t.Fatalf("the stored generation is %d, expected the acknowledged generation %d or the next", actual, acknowledged)
			}
		})
	}
}
