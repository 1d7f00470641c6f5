//go:build containers

package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/agentstore/agentstore/spec"
)

const (
	dockerfile = `FROM scratch
COPY agentstore /
WORKDIR /tmp
ENTRYPOINT ["/agentstore"]
`
	fillerBytes  = 32 << 20
	messageBytes = 1 << 20
)

func TestContainers(t *testing.T) {
	image := buildImage(t)
	for _, backend := range []string{"memory", "sqlite", "badger"} {
		t.Run("suite/"+backend, func(t *testing.T) { testSuite(t, image, backend) })
	}
	t.Run("full disk/sqlite", func(t *testing.T) { testFullDisk(t, image, "sqlite", 48<<20) })
	// Badger keeps about 100 MiB free.
	t.Run("full disk/badger", func(t *testing.T) { testFullDisk(t, image, "badger", 152<<20) })
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildImage builds an image that contains the static binary and an empty /tmp.
func buildImage(t *testing.T) string {
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-o", dir, modulePath+"/cmd/agentstore")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	requireNoError(t, os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(dockerfile), 0o600))

	// The image is removed along with this container, which never starts.
	imageOwner, err := testcontainers.Run(t.Context(), "",
		testcontainers.WithDockerfile(testcontainers.FromDockerfile{Context: dir}), testcontainers.WithNoStart())
	testcontainers.CleanupContainer(t, imageOwner)
	requireNoError(t, err)
	return imageOwner.Image
}

func runContainer(t *testing.T, image string, options ...testcontainers.ContainerCustomizer) *testcontainers.DockerContainer {
	running, err := testcontainers.Run(t.Context(), image, options...)
	testcontainers.CleanupContainer(t, running, testcontainers.StopTimeout(0))
	requireNoError(t, err)
	return running
}

func testSuite(t *testing.T, image, backend string) {
	finished := runContainer(t, image, testcontainers.WithCmd("conform", backend),
		testcontainers.WithWaitStrategyAndDeadline(10*time.Minute, wait.ForExit()))
	logs, err := finished.Logs(t.Context())
	requireNoError(t, err)
	defer logs.Close()
	report, err := io.ReadAll(logs)
	requireNoError(t, err)
	state, err := finished.State(t.Context())
	requireNoError(t, err)
	if state.ExitCode != 0 || !bytes.Contains(report, []byte(backend)) {
		t.Errorf("exit status %d:\n%s", state.ExitCode, report)
	}
}

func testFullDisk(t *testing.T, image, backend string, diskBytes int) {
	// Unlike a plain tmpfs mount, a volume can be written from outside.
	disk := mount.Mount{Type: mount.TypeVolume, Target: "/data", VolumeOptions: &mount.VolumeOptions{
		DriverConfig: &mount.Driver{Name: "local", Options: map[string]string{
			"type": "tmpfs", "device": "tmpfs", "o": fmt.Sprint("size=", diskBytes),
		}},
	}}
	running := runContainer(t, image, testcontainers.WithCmd("replay", backend+":/data/store"),
		testcontainers.WithConfigModifier(func(config *container.Config) { config.OpenStdin = true }),
		testcontainers.WithHostConfigModifier(func(config *container.HostConfig) { config.Mounts = []mount.Mount{disk} }))
	resizeFiller := func(size int) {
		requireNoError(t, running.CopyToContainer(t.Context(), make([]byte, size), "/data/filler", 0o600))
	}
	s := attachSession(t, running)
	s.mustSendCall("createThread", spec.ThreadInput{ID: "t", Actor: spec.Actor{ID: "ana"}})
	resizeFiller(fillerBytes)

	rejected := s.appendMessage()
	for ; rejected.Error == ""; rejected = s.appendMessage() {
		if len(s.acknowledged) > diskBytes/messageBytes {
			t.Fatal("the acknowledged messages exceed the disk size")
		}
	}
	t.Logf("after %d messages: %s", len(s.acknowledged), rejected.Message)
	mentionsDiskFull := strings.Contains(rejected.Message, "no space left") || strings.Contains(rejected.Message, "disk is full")
	if rejected.Error != spec.KindStorage || !mentionsDiskFull || len(s.acknowledged) == 0 {
		t.Errorf("error kind = %s, expected a storage error that reports a full disk after at least one message", rejected.Error)
	}
	s.checkThread()

	resizeFiller(0)
	if retried := s.appendMessage(); retried.Error != "" {
		t.Fatalf("appendMessage failed after space was freed: %s", retried.Message)
	}
	s.mustSendCall("reopen", struct{}{})
	s.checkThread()
}

// A replaySession sends calls to a running "agentstore replay".
type replaySession struct {
	t            *testing.T
	calls        *json.Encoder
	responses    *json.Decoder
	random       *rand.Rand
	acknowledged []string
}

type response struct {
	OK      json.RawMessage
	Error   spec.Kind
	Message string
}

func attachSession(t *testing.T, running *testcontainers.DockerContainer) *replaySession {
	docker, err := testcontainers.NewDockerClientWithOpts(t.Context())
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, docker.Close()) })
	streams, err := docker.ContainerAttach(t.Context(), running.ID,
		client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	requireNoError(t, err)
	t.Cleanup(streams.Close)

	responses, stdout := io.Pipe()
	go func() {
		var stderr strings.Builder
		_, _ = stdcopy.StdCopy(stdout, &stderr, streams.Reader) // No response follows, with or without an error.
		stdout.CloseWithError(fmt.Errorf("the command exited: %s", &stderr))
	}()
	return &replaySession{t: t, calls: json.NewEncoder(streams.Conn), responses: json.NewDecoder(responses), random: rand.New(rand.NewPCG(1, 1))}
}

func (s *replaySession) sendCall(op string, args any) (result response) {
	s.t.Helper()
	requireNoError(s.t, s.calls.Encode(map[string]any{"op": op, "args": args}))
	requireNoError(s.t, s.responses.Decode(&result))
	return result
}

func (s *replaySession) mustSendCall(op string, args any) json.RawMessage {
	s.t.Helper()
	result := s.sendCall(op, args)
	if result.Error != "" {
		s.t.Fatalf("%s: %s", op, result.Message)
	}
	return result.OK
}

// appendMessage appends a message with random, nearly incompressible content.
func (s *replaySession) appendMessage() response {
	content := make([]byte, messageBytes)
	for i := range content {
		content[i] = byte(' ' + s.random.IntN('~'-' '))
	}
	result := s.sendCall("appendMessage", map[string]string{"threadId": "t", "role": "user", "content": string(content)})
	if result.Error == "" {
		s.acknowledged = append(s.acknowledged, string(content))
	}
	return result
}

func (s *replaySession) checkThread() {
	s.t.Helper()
	var thread spec.ThreadDetail
	requireNoError(s.t, json.Unmarshal(s.mustSendCall("getThread", map[string]string{"threadId": "t"}), &thread))
	if !slices.EqualFunc(thread.Messages, s.acknowledged, func(m spec.Message, content string) bool { return m.Content == content }) {
		s.t.Fatalf("the %d stored messages differ from the %d acknowledged messages", len(thread.Messages), len(s.acknowledged))
	}
}
