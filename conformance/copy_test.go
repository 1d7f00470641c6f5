package conformance_test

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentstore/agentstore/backends"
	"github.com/agentstore/agentstore/conformance/internal/gen"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/dump"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/internal/testenv"
	"github.com/agentstore/agentstore/spec"
)

func TestCopiedStoreHasSameDumpAndMatchesModel(t *testing.T) {
	t.Run("embedded", func(t *testing.T) {
		runAcrossStores(t, func(t *testing.T) []string {
			return []string{"memory:", newTemporaryURL(t, "sqlite"), newTemporaryURL(t, "badger"), newTemporaryURL(t, "sqlite")}
		})
	})
	t.Run("mongo", func(t *testing.T) {
		server := testenv.StartMongo(t)
		runAcrossStores(t, func(t *testing.T) []string {
			database, remove, err := server.Scratch(t.Context())
			requireNoError(t, err)
			t.Cleanup(func() { requireNoError(t, remove()) })
			return []string{"memory:", newTemporaryURL(t, "sqlite"), newTemporaryURL(t, "badger"), database, newTemporaryURL(t, "sqlite")}
		})
	})
}

// runAcrossStores runs a generated script for each focus, copying the data to the next
// URL after each part. The model is never copied, so it detects what a dump loses.
func runAcrossStores(t *testing.T, listURLs func(*testing.T) (urls []string)) {
	const stepsPerStore = 60
	for i, focus := range gen.ListFocuses() {
		t.Run(string(focus), func(t *testing.T) {
			urls, storeIndex := listURLs(t), 0
			session, err := script.NewSession(t.Context(), func(ctx context.Context, options ...spec.Option) (spec.Store, error) {
				return backends.Open(ctx, urls[storeIndex], options...)
			}, true)
			requireNoError(t, err)
			defer func() { requireNoError(t, session.Close()) }()
			model := oracle.New()
			runSteps := func(steps ...script.Step) {
				for _, step := range steps {
					if d := oracle.CompareResults(session.Do(t.Context(), step), model.RunStep(step).Result); d != nil {
						t.Fatalf("store %d: %s\nat %q: actual %s, expected %s", storeIndex,
							step, d.Path, oracle.FormatValue(d.Actual), oracle.FormatValue(d.Expected))
					}
				}
			}
			reopen := script.Step{Call: script.Reopen{}}
			steps := gen.GenerateScript(gen.Plan{
				Focus: focus, Steps: stepsPerStore * len(urls),
				Skip: func(op script.Op) bool { return op.Name == reopen.Op() }, // A reopened memory store is empty.
			}, uint64(i))
			for part := range slices.Chunk(steps, len(steps)/len(urls)+1) {
				runSteps(part...)
				runSteps(script.Step{Call: script.Verify{}}, script.Step{Call: script.Export{}})
				if storeIndex < len(urls)-1 {
					storeIndex++
					copyStore(t, session.Store(), urls[storeIndex])
					runSteps(reopen)
				}
			}
		})
	}
}

func copyStore(t *testing.T, source spec.Store, url string) {
	t.Helper()
	destination, err := backends.Open(t.Context(), url)
	requireNoError(t, err)
	defer func() { requireNoError(t, destination.Close()) }()
	_, err = dump.Copy(t.Context(), source, destination)
	requireNoError(t, err)
	if diff := cmp.Diff(getDump(t, source), getDump(t, destination)); diff != "" {
		t.Fatalf("the dumps differ (-source +copy):\n%s", diff)
	}
}

func getDump(t *testing.T, store spec.Store) string {
	t.Helper()
	var text strings.Builder
	_, err := dump.Write(&text, store.Export(t.Context()))
	requireNoError(t, err)
	return text.String()
}

func newTemporaryURL(t *testing.T, scheme string) string {
	return scheme + ":" + filepath.Join(t.TempDir(), "store")
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
