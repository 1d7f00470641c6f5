package sqlite

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"
)

func getFileSize(t *testing.T, path string) int64 {
	t.Helper()
	info, err := os.Stat(path)
	requireNoError(t, err)
	return info.Size()
}

func TestReclaimErasesDeletedBytes(t *testing.T) {
	path := newPath(t)
	e := openEntries(t, Driver(path))
	secret := strings.Repeat("secret ", 1000)
	requireNoError(t, e.Write(t.Context(), e.Inserts("deleted", 0, 1000, secret)...))
	requireNoError(t, e.Write(t.Context(), e.Inserts("retained", 0, 10, kibibyteText)...))
	requireNoError(t, e.Write(t.Context(), e.Deletes("deleted", 0, 1000, secret)...))

	release := startBlockedView(t, e)
	requireNoError(t, e.Reclaim(t.Context())) // must not block on the view
	release()
	requireNoError(t, e.Reclaim(t.Context()))

	assertEntryCount(t, e, "retained", 10)
	if fileSize, walSize := getFileSize(t, path), getFileSize(t, path+"-wal"); fileSize > 128<<10 || walSize > 0 {
		t.Errorf("the file has %d bytes and the WAL has %d, expected at most 128 KiB and 0", fileSize, walSize)
	}
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	if bytes.Contains(content, []byte("secret")) {
		t.Error("the file still contains deleted text")
	}
}

func TestLargeWALIsTruncated(t *testing.T) {
	path := newPath(t)
	e := openEntries(t, Driver(path))
	release := startBlockedView(t, e)
	requireNoError(t, e.Write(t.Context(), e.Inserts("p", 0, maxWALPages/256+1, strings.Repeat(kibibyteText, 1024))...))
	release()

	e.Driver.(*database).lastWALCheck = time.Time{}
	requireNoError(t, e.Write(t.Context(), e.Inserts("q", 0, 1, "")...))
	if size := getFileSize(t, path+"-wal"); size > 1<<20 {
		t.Errorf("the WAL has %d bytes, expected at most 1 MiB", size)
	}
}
