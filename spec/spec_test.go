package spec_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/agentstore/agentstore/spec"
)

func TestRulesHaveDistinctNamesAndOneSentence(t *testing.T) {
	pattern, seen := regexp.MustCompile(`^[a-z]+/[a-z]+(-[a-z]+)*: [^.]+\.$`), map[string]bool{}
	for _, rule := range spec.Rules() {
		if !pattern.MatchString(rule.String()) || seen[rule.Name] {
			t.Errorf("rule is malformed or its name is a duplicate: %v", rule)
		}
		seen[rule.Name] = true
	}
	if !seen["run/first-terminal-wins"] {
		t.Error("Rules omits a declared rule")
	}
}

func TestKindOf(t *testing.T) {
	for expected, cause := range map[spec.Kind]error{
		spec.ErrNotFound:       fmt.Errorf("%w: no such thread", spec.ErrNotFound),
		spec.ErrOutcomeUnknown: fmt.Errorf("%w: %w", context.Canceled, spec.ErrOutcomeUnknown),
		spec.KindCanceled:      context.Canceled,
		spec.KindDeadline:      context.DeadlineExceeded,
		spec.KindStorage:       errors.New("disk full"),
	} {
		if actual := spec.KindOf(&spec.Error{Op: "GetThread", Err: cause}); actual != expected {
			t.Errorf("KindOf(%v) = %q, expected %q", cause, actual, expected)
		}
	}
}

func TestErrorQuotesAndBoundsTheID(t *testing.T) {
	err := &spec.Error{Op: "GetThread", ID: "\x1b" + strings.Repeat("a", 1<<20), Err: spec.ErrInvalid}
	if text := err.Error(); len(text) > 2*spec.MaxIDBytes || !strings.HasPrefix(text, `agentstore: GetThread "\x1baa`) {
		t.Errorf("actual %.100q, %d bytes", text, len(text))
	}
}

func TestCostAsJSON(t *testing.T) {
	for text, expected := range map[string]string{
		"0": "0", "0.019520000000000006": "0.01952", "1e-9": "0.000000001", "4e-10": "0", "6e-10": "0.000000001",
		"1000000": "1000000", "999999.999999999": "999999.999999999", "2000000.5": "2000000.5",
		"-1e-12": "-0.000000001", "1e300": "9223372036.854775807",
	} {
		var cost spec.Cost
		err := json.Unmarshal([]byte(text), &cost)
		if actual, _ := json.Marshal(cost); string(actual) != expected || err != nil {
			t.Errorf("%s became %s, %v; expected %s", text, actual, err, expected)
		}
	}
}

func TestDollarsKeepsInvalidAmountsOutOfRange(t *testing.T) {
	for _, amount := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), -1e-12, 1_000_000.001} {
		if cost := spec.Dollars(amount); cost >= 0 && cost <= spec.MaxCost {
			t.Errorf("Dollars(%v) = %v, which a store would accept", amount, cost)
		}
	}
}

func TestTotalsSaturate(t *testing.T) {
	nearMax := spec.Totals{UsedTokens: math.MaxInt64 - 1, Cost: math.MaxInt64 - 1, EstimatedCost: 1}
	expected := spec.Totals{UsedTokens: math.MaxInt64, Cost: math.MaxInt64, EstimatedCost: 2}
	if actual := nearMax.Plus(nearMax); actual != expected {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
}

func TestDayHasOneValidFormat(t *testing.T) {
	for day, expected := range map[spec.Day]bool{
		"2028-02-29": true, "2027-02-29": false, "2027-1-2": false, "2027-01-02T00:00:00Z": false, "\t2027-01-02": false, "": false,
	} {
		if day.Valid() != expected {
			t.Errorf("Day(%q).Valid() = %v", day, !expected)
		}
	}
	if actual := spec.DayOf(time.Date(2027, 1, 2, 0, 30, 0, 0, time.FixedZone("", 3600))); actual != "2027-01-01" {
		t.Errorf("DayOf = %q, expected the day in UTC", actual)
	}
}

// fillFields sets every text and JSON field to one byte and every list to one entry, and
// returns the expected size of the result.
func fillFields(v reflect.Value, name string, nested bool) (size spec.Size) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return fillFields(v.Elem(), name, nested)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		size = fillFields(v.Index(0), name, true)
		size.Entries++
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Name != "Approvals" && field.Name != "LastMessagePreview" {
				part := fillFields(value, field.Name, nested)
				size = spec.Size{Bytes: size.Bytes + part.Bytes, Entries: size.Entries + part.Entries}
			}
		}
	case reflect.String:
		v.SetString("x")
		_, isEnum := reflect.TypeAssert[interface{ Valid() bool }](v)
		isID := strings.HasSuffix(name, "ID") || strings.HasSuffix(name, "Ref") || name == "Approver"
		if !isEnum && (nested || !isID) {
			size.Bytes++
		}
	}
	return size
}

func checkSize[T spec.Sized](t *testing.T) {
	t.Helper()
	var record T
	expected := fillFields(reflect.ValueOf(&record).Elem(), "", false)
	if actual := spec.SizeOf(record); actual != expected {
		t.Errorf("SizeOf(%T) = %+v, expected %+v", record, actual, expected)
	}
}

func TestSizeCountsEveryTextAndJSONField(t *testing.T) {
	for _, check := range []func(*testing.T){
		checkSize[spec.ThreadInput], checkSize[spec.ThreadPatch], checkSize[spec.Thread], checkSize[spec.Message],
		checkSize[spec.ToolCallUpdate], checkSize[spec.ToolCall], checkSize[spec.RunStart], checkSize[spec.RunEnd],
		checkSize[spec.Run], checkSize[spec.GenuiCall], checkSize[spec.Chunk], checkSize[spec.Turn],
	} {
		check(t)
	}
}

func TestAllStopsAtAnError(t *testing.T) {
	var actual []string
	for item, err := range spec.All(func(request spec.PageRequest) (spec.Page[string], error) {
		if request.Cursor == "" {
			return spec.Page[string]{Items: []string{"a", "b"}, Next: "more"}, nil
		}
		return spec.Page[string]{}, spec.ErrClosed
	}) {
		actual = append(actual, item+string(spec.KindOf(err)))
	}
	if expected := []string{"a", "b", "closed"}; !reflect.DeepEqual(actual, expected) {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

func TestNegativeRetentionIsInvalid(t *testing.T) {
	if _, err := spec.Configure(spec.WithRetention(-time.Nanosecond)); !errors.Is(err, spec.ErrInvalid) {
		t.Errorf("actual %v, expected invalid", err)
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(string(spec.ListOfRuns.Cursor(spec.Place{Millis: -5, ID: "é", Position: 7})))
	f.Add("BQ")
	f.Add("Bf____________8")
	f.Fuzz(func(t *testing.T, text string) {
		cursor := spec.Cursor(text)
		cursorKey, err := spec.ListOfRuns.Place(cursor)
		if err != nil {
			if !errors.Is(err, spec.ErrInvalid) {
				t.Errorf("actual %v, expected invalid", err)
			}
			return
		}
		if _, err := spec.ListOfStreams.Place(cursor); err == nil || spec.ListOfRuns.Cursor(cursorKey) != cursor {
			t.Errorf("%q is accepted by two lists, or is not the canonical encoding of %+v", text, cursorKey)
		}
	})
}
