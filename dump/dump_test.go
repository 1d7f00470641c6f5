package dump_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentstore/agentstore/backends"
	"github.com/agentstore/agentstore/dump"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// readFixture is a version 1 dump of the data that testdata/everything.jsonl writes. It
// represents users' existing dumps, so it must never be regenerated.
func readFixture(t testing.TB) string {
	t.Helper()
	return readFile(t, "testdata/v1.jsonl")
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func openStore(t *testing.T, url string, options ...spec.Option) spec.Store {
	t.Helper()
	store, err := backends.Open(t.Context(), url, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	})
	return store
}

func importFixture(t *testing.T) spec.Store {
	t.Helper()
	store := openStore(t, "memory:")
	if _, err := dump.Import(t.Context(), store, strings.NewReader(readFixture(t))); err != nil {
		t.Fatal(err)
	}
	return store
}

func writeDump(records iter.Seq2[spec.Record, error]) (string, error) {
	var text strings.Builder
	_, err := dump.Write(&text, records)
	return text.String(), err
}

func rewriteDump(text string) (string, error) { return writeDump(dump.Read(strings.NewReader(text))) }

func assertEqualsFixture(t *testing.T, records iter.Seq2[spec.Record, error]) {
	t.Helper()
	actual, err := writeDump(records)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(readFixture(t), actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

// editRecords passes each record through edit, which drops it by returning false.
func editRecords(records iter.Seq2[spec.Record, error], edit func(spec.Record) bool) iter.Seq2[spec.Record, error] {
	return func(yield func(spec.Record, error) bool) {
		records(func(record spec.Record, err error) bool { return err == nil && !edit(record) || yield(record, err) })
	}
}

func TestVersion1FixtureMatchesItsScript(t *testing.T) {
	session, err := script.NewSession(t.Context(), func(_ context.Context, options ...spec.Option) (spec.Store, error) {
		return openStore(t, "memory:", options...), nil
	}, false)
	if err != nil {
		t.Fatal(err)
	}
	var results strings.Builder
	err = session.Replay(t.Context(), strings.NewReader(readFile(t, "testdata/everything.jsonl")), &results)
	if err != nil || strings.Contains(results.String(), `{"error"`) {
		t.Fatalf("%v\n%s", err, &results)
	}
	expected, actual := script.Result{}, script.Result{}
	expected.OK, expected.Err = script.RunCall(t.Context(), session.Store(), script.Export{})
	actual.OK, actual.Err = script.RunCall(t.Context(), importFixture(t), script.Export{})
	// Each store chooses its own ranks.
	if diff := cmp.Diff(expected, actual, cmp.Comparer(func(_, _ spec.Rank) bool { return true })); diff != "" || actual.Err != nil {
		t.Errorf("%v (-expected +actual):\n%s", actual.Err, diff)
	}
}

func TestChecksumIsAsDocumented(t *testing.T) {
	var checksumInput string
	for _, line := range strings.Split(strings.TrimSpace(readFixture(t)), "\n")[1:] {
		start, end, _ := strings.Cut(line, `,"sum":`)
		checksumInput += start
		if expected := fmt.Sprintf(`"%08x"}`, crc32.ChecksumIEEE([]byte(checksumInput))); end != expected {
			t.Fatalf("%s: expected the sum %s", line, expected)
		}
	}
}

func TestCopiesAreIdentical(t *testing.T) {
	from, dir := importFixture(t), t.TempDir()
	for _, url := range []string{"sqlite:" + filepath.Join(dir, "a.db"), "badger:" + filepath.Join(dir, "b"), "memory:"} {
		to := openStore(t, url)
		count, err := dump.Copy(t.Context(), from, to)
		if expected := strings.Count(readFixture(t), "\n") - 2; err != nil || count != int64(expected) {
			t.Fatalf("%s: copied %d records, expected %d: %v", url, count, expected, err)
		}
		assertEqualsFixture(t, to.Export(t.Context()))
		if _, err := dump.Copy(t.Context(), from, to); !errors.Is(err, spec.ErrExists) {
			t.Errorf("%s: a second copy returned %v, expected ErrExists", url, err)
		}
		from = to
	}
}

// lossyStore is a store that discards feedback on import.
type lossyStore struct{ spec.Store }

func (s lossyStore) Import(ctx context.Context, records iter.Seq2[spec.Record, error]) error {
	return s.Store.Import(ctx, editRecords(records, func(r spec.Record) bool {
		if r.Message != nil {
			r.Message.Feedback = nil
		}
		return true
	}))
}

func TestCopyDetectsDataLoss(t *testing.T) {
	if _, err := dump.Copy(t.Context(), importFixture(t), lossyStore{openStore(t, "memory:")}); !errors.Is(err, spec.ErrCorrupt) {
		t.Errorf("actual %v, expected corrupt", err)
	}
}

func TestCopyToSameStoreTerminates(t *testing.T) {
	empty, full := openStore(t, "memory:"), importFixture(t)
	if count, err := dump.Copy(t.Context(), empty, empty); count != 0 || err != nil {
		t.Errorf("an empty store: actual %d, %v", count, err)
	}
	if _, err := dump.Copy(t.Context(), full, full); !errors.Is(err, spec.ErrExists) {
		t.Errorf("a non-empty store: actual %v, expected exists", err)
	}
}

func TestReformattedDumpsAreAccepted(t *testing.T) {
	validDump := readFixture(t)
	for name, text := range map[string]string{
		"CRLF and BOM":     "\ufeff" + strings.ReplaceAll(validDump, "\n", "\r\n"),
		"blank lines":      "\n" + strings.ReplaceAll(validDump, "\n", "\n \n"),
		"no final newline": strings.TrimSpace(validDump),
		"key order":        regexp.MustCompile(`(?m)^\{(.*),("(?:sum|version)":[^,]+)\}$`).ReplaceAllString(validDump, "{$2,$1}"),
		"spaces":           strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(validDump),
		"escaped text":     strings.NewReplacer("é", `\u00e9`, "<", `\u003c`).Replace(validDump),
		"other numbers":    strings.NewReplacer("0.000000125", "1.25e-07", `"version":1`, `"version":1.0`).Replace(validDump),
	} {
		t.Run(name, func(t *testing.T) {
			if text == validDump {
				t.Fatal("the reformatted dump equals the fixture")
			}
			assertEqualsFixture(t, dump.Read(strings.NewReader(text)))
		})
	}
}

func TestCorruptionIsRejectedWithLineNumber(t *testing.T) {
	validDump := readFixture(t)
	lines := slices.Collect(strings.Lines(validDump))
	join := func(parts ...[]string) string { return strings.Join(slices.Concat(parts...), "") }
	for name, test := range map[string]struct {
		text  string
		line  int
		kind  spec.Kind
		cause string
	}{
		"empty":         {"", 1, spec.ErrFormat, "empty"},
		"no header":     {join(lines[1:]), 1, spec.ErrFormat, "not a dump"},
		"newer":         {`{"format":"agentstore-dump","version":2,"more":1}`, 1, spec.ErrFormat, "has version 2 and this release reads up to version 1"},
		"no trailer":    {join(lines[:len(lines)-1]), len(lines) - 1, spec.ErrCorrupt, "truncated"},
		"half a line":   {join(lines[:3]) + lines[3][:40], 4, spec.ErrCorrupt, "truncated"},
		"edited text":   {strings.Replace(validDump, "Zürich", "Zurich", 1), 3, spec.ErrCorrupt, "checksum"},
		"edited value":  {strings.Replace(validDump, "1.50", "1.5", 1), 3, spec.ErrCorrupt, "checksum"},
		"unknown name":  {strings.Replace(validDump, `"persona"`, `"person"`, 1), 3, spec.ErrCorrupt, `"thread/person"`},
		"dropped line":  {join(lines[:3], lines[4:]), 4, spec.ErrCorrupt, "checksum"},
		"repeated line": {join(lines[:4], lines[3:]), 5, spec.ErrCorrupt, "checksum"},
		"swapped lines": {join(lines[:3], lines[4:5], lines[3:4], lines[5:]), 4, spec.ErrCorrupt, "checksum"},
		"two dumps":     {validDump + validDump, len(lines) + 1, spec.ErrCorrupt, "follows the trailer"},
	} {
		t.Run(name, func(t *testing.T) {
			store := openStore(t, "memory:")
			_, err := dump.Import(t.Context(), store, strings.NewReader(test.text))
			lineErr, ok := errors.AsType[*dump.LineError](err)
			if !ok || lineErr.Line != test.line || !errors.Is(err, test.kind) || !strings.Contains(err.Error(), test.cause) {
				t.Errorf("actual %v, expected %s at line %d, for %q", err, test.kind, test.line, test.cause)
			}
			if _, err := dump.Import(t.Context(), store, strings.NewReader(validDump)); err != nil {
				t.Errorf("the store did not stay empty: %v", err)
			}
		})
	}
}

func TestEveryTruncationIsRejected(t *testing.T) {
	completeDump := strings.TrimSpace(readFixture(t))
	for size := 0; size < len(completeDump); size += 7 {
		if _, err := rewriteDump(completeDump[:size]); !errors.Is(err, spec.ErrCorrupt) && !errors.Is(err, spec.ErrFormat) {
			t.Fatalf("truncated to %d bytes: error = %v, expected ErrCorrupt or ErrFormat", size, err)
		}
	}
}

func TestRejectedRecordHasLineNumber(t *testing.T) {
	text, err := writeDump(editRecords(dump.Read(strings.NewReader(readFixture(t))), func(r spec.Record) bool {
		if r.Message != nil && r.Message.ID == "m1" {
			r.Message.Role = "narrator"
		}
		return true
	}))
	if err != nil {
		t.Fatal(err)
	}
	_, err = dump.Import(t.Context(), openStore(t, "memory:"), strings.NewReader(text))
	if lineErr, ok := errors.AsType[*dump.LineError](err); !ok || lineErr.Line != 4 || !errors.Is(err, spec.ErrInvalid) {
		t.Errorf("actual %v, expected invalid at line 4", err)
	}
}

func TestFailedExportWritesNoTrailer(t *testing.T) {
	readErr := errors.New("broken")
	text, err := writeDump(dump.Read(io.MultiReader(strings.NewReader(readFixture(t)), iotest.ErrReader(readErr))))
	if !errors.Is(err, readErr) || strings.Contains(text, `{"end"`) {
		t.Errorf("error = %v, expected the read error and no trailer in:\n%s", err, text)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(readFixture(f))
	f.Add(strings.ReplaceAll(readFixture(f), `":`, `": `))
	f.Fuzz(func(t *testing.T, text string) {
		once, err := rewriteDump(text)
		if err != nil {
			if !errors.Is(err, spec.ErrCorrupt) && !errors.Is(err, spec.ErrFormat) {
				t.Fatalf("rejected with unexpected kind %s: %v", spec.KindOf(err), err)
			}
			return
		}
		if twice, err := rewriteDump(once); err != nil || twice != once {
			t.Fatalf("%s\nround-trips as\n%s%v", once, twice, err)
		}
	})
}

func generateMessages(n int) iter.Seq2[spec.Record, error] {
	return func(yield func(spec.Record, error) bool) {
		message := spec.MessageRecord{ThreadID: "t"}
		message.ID, message.Role, message.Content = "m", spec.RoleUser, strings.Repeat("A line of an ordinary message.\n", 10)
		message.CreatedAt = time.UnixMilli(1798880400000)
		for i := 0; i < n && yield(spec.Record{Message: &message}, nil); i++ {
			message.Position++
		}
	}
}

func BenchmarkWriteAndRead(b *testing.B) {
	var file bytes.Buffer
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			file.Reset()
			if _, err := dump.Write(&file, generateMessages(10_000)); err != nil {
				b.Fatal(err)
			}
		}
		b.SetBytes(int64(file.Len()))
	})
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			for _, err := range dump.Read(bytes.NewReader(file.Bytes())) {
				if err != nil {
					b.Fatal(err)
				}
			}
		}
		b.SetBytes(int64(file.Len()))
	})
}
