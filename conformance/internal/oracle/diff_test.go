package oracle

import (
	"testing"
	"time"

	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

func TestCompareResults(t *testing.T) {
	noon := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	newResult := func(value any) script.Result { return script.Result{OK: value} }
	const noDifference = "same"
	for name, c := range map[string]struct {
		actual, expected script.Result
		path             string
	}{
		"empty and absent lists": {newResult([]string{}), newResult([]string(nil)), noDifference},
		"ranks":                  {newResult(spec.RunRecord{Rank: 1}), newResult(spec.RunRecord{Rank: 2}), noDifference},
		"errors of one kind":     {script.Result{Err: &spec.Error{Err: spec.ErrExists}}, script.Result{Err: spec.ErrExists}, noDifference},
		"errors of two kinds":    {script.Result{Err: spec.ErrInvalid}, script.Result{Err: spec.ErrExists}, ""},
		"zero and absent":        {newResult(spec.Run{StepCount: new(int64)}), newResult(spec.Run{}), ".StepCount"},
		"another zone":           {newResult(noon.In(time.FixedZone("", 3600))), newResult(noon), ""},
		"a longer list":          {newResult([]int{1, 2}), newResult([]int{1}), ""},
		"deep inside":            {newResult([]spec.Event{{}, {Text: "\xff"}}), newResult([]spec.Event{{}, {Text: "\xfe"}}), "[1].Text"},
	} {
		path := noDifference
		if d := CompareResults(c.actual, c.expected); d != nil {
			path = d.Path
		}
		if path != c.path {
			t.Errorf("%s: actual %q, expected %q", name, path, c.path)
		}
	}
}
