package script_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var testTime = time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC)

// fillFields sets every field of v to a distinct value.
func fillFields(v reflect.Value, n *int64) {
	*n++
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(testTime.Add(time.Duration(*n) * time.Millisecond)))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fillFields(field, n)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillFields(v.Elem(), n)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fillFields(v.Index(0), n)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint(*n, []string{"", "é", "\xff"}[*n%3]))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(*n)
	}
}

func newPopulatedStep(op script.Op) script.Step {
	call := reflect.New(reflect.TypeOf(op.Zero)).Elem()
	fillFields(call, new(int64))
	return script.Step{Call: call.Interface().(script.Call), At: testTime}
}

func TestEveryCallRoundTrips(t *testing.T) {
	for _, op := range script.ListOps() {
		for _, expected := range []script.Step{{Call: op.Zero}, newPopulatedStep(op)} {
			actual, err := script.ParseStep([]byte(expected.String()))
			if err != nil {
				t.Errorf("%s: %v", expected, err)
			} else if diff := cmp.Diff(expected, actual); diff != "" {
				t.Errorf("%s (-expected +actual):\n%s", expected, diff)
			}
		}
	}
}

func TestNullArguments(t *testing.T) {
	for line, expected := range map[string]script.Call{
		`{"op":"updateThread","args":{"threadId":"t","patch":{"model":null,"metadata":null}}}`: script.UpdateThread{
			ThreadID: "t", Patch: spec.ThreadPatch{Model: new(""), Metadata: "null"},
		},
		`{"op":"listThreads","args":{"actorRef":"a","limit":null}}`:            script.ListThreads{ActorRef: "a"},
		`{"op":"setActiveStream","args":{"threadId":"t","runId":null}}`:        script.SetActiveStream{ThreadID: "t"},
		`{"op":"setMessageFeedback","args":{"messageId":"m","feedback":null}}`: script.SetMessageFeedback{MessageID: "m"},
		`{"args":null,"at":null,"op":"verify"}`:                                script.Verify{},
	} {
		if actual, err := script.ParseStep([]byte(line)); err != nil || !cmp.Equal(actual.Call, expected) {
			t.Errorf("%s parsed as %#v, %v", line, actual.Call, err)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for line, expected := range map[string]string{
		`{"args":{}}`:                            "op is missing",
		`{"op":"frob"}`:                          `unknown op "frob"`,
		`{"op":"record"}`:                        `did you mean "transcript.record"?`,
		`{"op":"verify","op":"verify"}`:          "op is given twice",
		`{"op":"verify","argz":{}}`:              `unknown name "argz"`,
		`{"op":"verify","args":[]}`:              "args of verify: not a JSON object",
		`{"op":"getRun","args":{"id":"r"}}`:      `args of getRun: unknown name "id"; the names here are [runId]`,
		`{"op":"verify","at":"2027-01-02 9:00"}`: "at has no time zone",
		`{"op":"verify","at":1e18}`:              "at is not within",
	} {
		if _, err := script.ParseStep([]byte(line)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: actual %v, expected %q", line, err, expected)
		}
	}
}

func TestResultFormat(t *testing.T) {
	for _, test := range []struct {
		result   script.Result
		expected string
	}{
		{script.Result{}, `{"ok":null}`},
		{script.Result{OK: ""}, `{"ok":null}`},
		{script.Result{OK: spec.JSON("")}, `{"ok":null}`},
		{script.Result{OK: spec.JSON(`""`)}, `{"ok":""}`},
		{script.Result{OK: 0}, `{"ok":0}`},
		{script.Result{OK: []string(nil)}, `{"ok":[]}`},
		{script.Result{OK: spec.Slice{}}, `{"ok":{"entries":[],"gap":false,"nextOffset":0,"missing":0}}`},
		{script.Result{Err: fmt.Errorf("%w: x", spec.ErrExists)}, `{"error":"exists","message":"exists: x"}`},
		{script.Result{Err: errors.New("disk \xff")}, `{"error":"storage","message":"disk �"}`},
	} {
		if actual := test.result.String(); actual != test.expected {
			t.Errorf("actual %s, expected %s", actual, test.expected)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, op := range script.ListOps() {
		f.Add([]byte(newPopulatedStep(op).String()))
	}
	f.Add([]byte(`{"op":"transcript.record","args":{"stream":"s","entries":[{"offset":1e3,"chunk":"\ud83d"}]},"at":"2027-01-02 10:00+0100"}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		step, err := script.ParseStep(line)
		if err != nil {
			return
		}
		reparsed, err := script.ParseStep([]byte(step.String()))
		if err != nil || reparsed.String() != step.String() || reflect.TypeOf(reparsed.Call) != reflect.TypeOf(step.Call) {
			t.Fatalf("%s round-trips as %#v, %v", step, reparsed.Call, err)
		}
	})
}
