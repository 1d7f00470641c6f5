package integration

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/internal/testenv"
	"github.com/agentstore/agentstore/spec"
)

// The page cache survives a process kill, so only the system calls can show that a write would
// survive a power failure.
func TestEmbeddedBackendsSyncBeforeAcknowledging(t *testing.T) {
	if _, err := exec.LookPath("strace"); err != nil {
		testenv.Skip(t, "The sync of SQLite and Badger before each acknowledgement was not tested: install strace.")
	}
	dir := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", dir, modulePath+"/cmd/agentstore").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	// logSuffix identifies the write-ahead log, which recovery reads.
	for backend, logSuffix := range map[string]string{"sqlite": "-wal", "badger": ".mem"} {
		t.Run(backend, func(t *testing.T) {
			calls := newWriteCalls()
			responses := findUnsyncedResponses(traceReplay(t, filepath.Join(dir, "agentstore"), backend, calls), logSuffix)
			if len(responses) != len(calls) {
				t.Fatalf("the trace has %d responses, expected %d", len(responses), len(calls))
			}
			for i, unsynced := range responses {
				if unsynced {
					t.Errorf("call %d, %s, returned before %s was synced", i+1, calls[i].Op(), logSuffix)
				}
			}
		})
	}
}

func newWriteCalls() []script.Call {
	stream := spec.StreamInput{ID: "s", Lifecycle: spec.Ephemeral}
	newAppendMessage := func(id, content string) script.Call {
		return script.AppendMessage{ThreadID: "t", ID: id, Role: spec.RoleUser, Content: content}
	}
	var turns []spec.Turn
	for sequence := range int64(1500) {
		turns = append(turns, spec.Turn{Sequence: sequence, Role: spec.TurnUser})
	}
	return []script.Call{
		script.CreateThread{ID: "t", Actor: spec.Actor{ID: "ana"}},
		newAppendMessage("m1", "short"),
		newAppendMessage("m2", strings.Repeat("long ", 400_000)),
		script.SetTitle{ThreadID: "t", Title: "renamed"},
		script.ForkThread{ThreadID: "t", FromMessageID: "m1"},
		script.TruncateFrom{ThreadID: "t", MessageID: "m2"},
		script.RecordRunStart{RunID: "r", ThreadID: "t", Actor: spec.Actor{ID: "ana"}},
		script.RecordChunks{StreamInput: stream, Entries: []spec.Chunk{{Text: "hi"}}},
		script.RecordTurns{StreamInput: stream, Turns: turns},
		script.Flush{StreamInput: stream, Source: &spec.Window{}},
		script.DeleteStream{Stream: "s"},
		script.EraseActor{ActorRef: "ana"},
	}
}

// traceReplay replays calls one at a time under strace, and returns the trace.
func traceReplay(t *testing.T, command, backend string, calls []script.Call) string {
	dir := t.TempDir()
	output := filepath.Join(dir, "trace")
	strace := exec.CommandContext(t.Context(), "strace", "--follow-forks", "--successful-only", "--decode-fds=path", "--output", output,
		"--signal=none", "--trace=write,pwrite64,fsync,fdatasync,mmap,msync", command, "replay", backend+":"+filepath.Join(dir, "store"))
	strace.Stderr = t.Output()
	stdin, err := strace.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := strace.StdoutPipe()
	if err == nil {
		err = strace.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	responses := bufio.NewReader(stdout)
	for _, call := range calls {
		_, err := fmt.Fprintln(stdin, script.Step{Call: call})
		if response, _ := responses.ReadString('\n'); err != nil || !strings.HasPrefix(response, `{"ok":`) {
			t.Errorf("%s: response = %.200q, error = %v; expected success", call.Op(), response, err)
			break
		}
	}
	if err := stdin.Close(); err != nil {
		t.Fatal(err)
	}
	if err := strace.Wait(); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(output)
	if err != nil {
		t.Fatal(err)
	}
	// With --successful-only, the rest of an interrupted line is the next one.
	return strings.ReplaceAll(string(text), " <unfinished ...>\n", "")
}

var (
	responsePattern = regexp.MustCompile(`write\(1<.*?>, "\{\\"ok`)
	writePattern    = regexp.MustCompile(`write(?:64)?\(\d+<(.*?)>`)
	fsyncPattern    = regexp.MustCompile(`f(?:data)?sync\(\d+<(.*?)>`)
	mmapPattern     = regexp.MustCompile(`mmap\(.*, \d+<(.*?)>.*= (0x\w+)$`)
	msyncPattern    = regexp.MustCompile(`msync\((0x\w+), \d+, MS_SYNC\)`)
)

// findUnsyncedResponses reports, for each response in trace, whether the log was not synced since
// the previous response, or was written after its last sync. A write to a mapped file makes no
// system call, so only the first condition is detectable for such a log.
func findUnsyncedResponses(trace, logSuffix string) (responses []bool) {
	mapped, unsynced := map[string]string{}, true
	for line := range strings.SplitSeq(trace, "\n") {
		getFirstGroup := func(call *regexp.Regexp) string { return append(call.FindStringSubmatch(line), "", "")[1] }
		switch m := mmapPattern.FindStringSubmatch(line); {
		case m != nil:
			mapped[m[2]] = m[1]
		case responsePattern.MatchString(line):
			responses, unsynced = append(responses, unsynced), true
		case strings.HasSuffix(getFirstGroup(writePattern), logSuffix):
			unsynced = true
		case strings.HasSuffix(getFirstGroup(fsyncPattern), logSuffix), strings.HasSuffix(mapped[getFirstGroup(msyncPattern)], logSuffix):
			unsynced = false
		}
	}
	return responses
}

func TestFindUnsyncedResponses(t *testing.T) {
	const trace = `7 pwrite64(3</s-wal>, "a", 1, 0) = 1
7 fsync(3</s-wal>) = 0
8 write(1<pipe:[9]>, "{\"ok\":null}\n", 12) = 12
7 fsync(4</s>) = 0
8 write(1<pipe:[9]>, "{\"ok\":null}\n", 12) = 12
7 fsync(3</s-wal>) = 0
7 pwrite64(3</s-wal>, "b", 1, 1) = 1
8 write(1<pipe:[9]>, "{\"ok\":null}\n", 12) = 12
7 mmap(NULL, 4096, PROT_READ|PROT_WRITE, MAP_SHARED, 3</s-wal>, 0) = 0x7f00
7 msync(0x7f00, 4096, MS_ASYNC) = 0
8 write(1<pipe:[9]>, "{\"ok\":null}\n", 12) = 12
7 msync(0x7f00, 4096, MS_SYNC) = 0
8 write(1<pipe:[9]>, "{\"ok\":null}\n", 12) = 12`
	if actual, expected := fmt.Sprint(findUnsyncedResponses(trace, "-wal")), "[false true true true false]"; actual != expected {
		t.Errorf("unsynced = %s, expected %s", actual, expected)
	}
}
