package wire_test

import (
	"errors"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

type testValues struct {
	Text   string       `json:"text,omitzero"`
	Opaque spec.JSON    `json:"opaque,omitzero"`
	Count  *int64       `json:"count,omitzero"`
	Cost   *spec.Cost   `json:"cost,omitzero"`
	Time   time.Time    `json:"time,omitzero"`
	Flag   bool         `json:"flag,omitzero"`
	List   []spec.Chunk `json:"list,omitempty"`
}

func decodeValues(text string) (v testValues, err error) {
	err = new(wire.Decoder).Decode([]byte(text), &v)
	return v, err
}

var testTime = time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC)

func newNestedArray(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestCanonicalEncoding(t *testing.T) {
	for expected, v := range map[string]testValues{
		`{}`:                           {},
		`{"text":"é<\u0000\n"}`:        {Text: "é<\x00\n"},
		`{"text":{"base64":"4oI="}}`:   {Text: "\xe2\x82"},
		`{"opaque":null}`:              {Opaque: "null"},
		`{"opaque":{"base64":"4oI="}}`: {Opaque: `{"base64":"4oI="}`},
		`{"opaque":{"a":1.0, "a":"\ud83d<\u00e9\/"}}`:                        {Opaque: `{"a":1.0, "a":"\ud83d<\u00e9\/"}`},
		`{"opaque":{"agentstore:bytes":"ew=="}}`:                             {Opaque: "{"},
		`{"opaque":{"agentstore:bytes":"Iv8i"}}`:                             {Opaque: "\"\xff\""},
		`{"opaque":{"agentstore:bytes":"Wwpd"}}`:                             {Opaque: "[\n]"},
		`{"opaque":{"agentstore:bytes":"IDE="}}`:                             {Opaque: " 1"},
		`{"opaque":{"agentstore:bytes":"","b":""}}`:                          {Opaque: `{"agentstore:bytes":"","b":""}`},
		`{"opaque":{"agentstore:bytes":"eyJhZ2VudHN0b3JlOmJ5dGVzIjoiIn0="}}`: {Opaque: `{"agentstore:bytes":""}`},
		`{"count":0,"cost":0}`:                                               {Count: new(int64(0)), Cost: new(spec.Cost(0))},
		`{"cost":999999.999999999}`:                                          {Cost: new(spec.MaxCost - 1)},
		`{"time":"2027-01-02T09:00:00.000Z"}`:                                {Time: testTime.In(time.FixedZone("", 3600))},
		`{"time":"2027-01-02T09:00:00.000000001Z"}`:                          {Time: testTime.Add(1)},
		`{"time":253402300800000}`:                                           {Time: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)},
		`{"list":[{"offset":0,"chunk":""}]}`:                                 {List: []spec.Chunk{{}}},
	} {
		if actual := string(wire.Append(nil, v)); actual != expected {
			t.Errorf("wrote %s, expected %s", actual, expected)
		}
		if actual, err := decodeValues(expected); err != nil || !cmp.Equal(actual, v) {
			t.Errorf("%s decoded as %+v, %v", expected, actual, err)
		}
	}
}

func TestDeeplyNestedValuesRoundTrip(t *testing.T) {
	for _, depth := range []int{9900, 9901, 10_000, 10_001} {
		expected := testValues{Opaque: spec.JSON(newNestedArray(depth))}
		if actual, err := decodeValues(string(wire.Append(nil, expected))); err != nil || actual.Opaque != expected.Opaque {
			t.Errorf("a value of depth %d did not round-trip: %v", depth, err)
		}
	}
}

func TestAlternativeEncodings(t *testing.T) {
	for text, expected := range map[string]testValues{
		`{"text":null,"count":null,"time":null,"list":null,"flag":null}`: {},
		`{ "t\u0065xt" : "\u00e9\ud83d\ude00" }`:                         {Text: "é😀"},
		`{"text":{ "base64" : "\/w==" }}`:                                {Text: "\xff"},
		`{"count":1.0}`:                                                  {Count: new(int64(1))},
		`{"count":-1E3}`:                                                 {Count: new(int64(-1000))},
		`{"count":0.025e3}`:                                              {Count: new(int64(25))},
		`{"count":1200e-2}`:                                              {Count: new(int64(12))},
		`{"count":-0.0e999}`:                                             {Count: new(int64(0))},
		`{"count":9223372036854775807.0}`:                                {Count: new(int64(math.MaxInt64))},
		`{"cost":1e-9}`:                                                  {Cost: new(spec.Cost(1))},
		`{"time":1798880400000}`:                                         {Time: testTime},
		`{"time":"2027-01-02t09:00:00z"}`:                                {Time: testTime},
		`{"time":"2027-01-02 10:00:00 +0100"}`:                           {Time: testTime},
		`{"time":"2027-01-02T03:30-05:30"}`:                              {Time: testTime},
		`{"time":"2027-01-02 09:00:00,25+00"}`:                           {Time: testTime.Add(250 * time.Millisecond)},
		`{"time":"2027-01-02 09:00 UTC"}`:                                {Time: testTime},
		`{"time":"20270102T090000Z"}`:                                    {Time: testTime},
	} {
		if actual, err := decodeValues(text); err != nil || !cmp.Equal(actual, expected) {
			t.Errorf("%s decoded as %+v, %v", text, actual, err)
		}
	}
}

func TestValueErrors(t *testing.T) {
	for text, expected := range map[string]string{
		`{"text":"\ud83d"}`:                                  "text has half of a surrogate pair",
		`{"text":5}`:                                         "text is neither a string",
		`{"text":{"base64":"!"}}`:                            "text is neither a string",
		`{"count":"5"}`:                                      "count is not a number",
		`{"count":1.0000000000000000001}`:                    "count is not a whole number",
		`{"count":1e-99999999999}`:                           "count is not a whole number",
		`{"count":1e99999999999}`:                            "count is out of range",
		`{"count":9223372036854775808}`:                      "count is out of range",
		`{"cost":1e400}`:                                     "cost is out of range",
		`{"flag":1}`:                                         "flag is neither true nor false",
		`{"time":"2027-01-02T09:00:00"}`:                     "time has no time zone",
		`{"time":"2027-01-02"}`:                              "time has no time zone",
		`{"time":"2027-02-30T09:00:00Z"}`:                    "time is not a time such as 2027-01-02T09:00:00Z, or a number of milliseconds",
		`{"time":"0001-01-01T00:00:00Z"}`:                    "time is the first instant",
		`{"list":{}}`:                                        "list is not a list",
		`{"list":[null]}`:                                    "list/0 is not an object",
		`{"list":[{"offset":0,"chunk":""},{"chunk":""},{}]}`: "list/1/offset is missing",
		`{"list":[{"offset":null,"chunk":""}]}`:              "list/0/offset is missing",
	} {
		_, err := decodeValues(text)
		if valueErr, ok := errors.AsType[*wire.ValueError](err); !ok || !strings.HasPrefix(valueErr.Error(), expected) {
			t.Errorf("%s: actual %#v, expected a ValueError %q", text, err, expected)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for text, expected := range map[string]string{
		`[]`:                        "not a JSON object",
		`{"text":"a"`:               "unexpected EOF",
		`{"text":"a",}`:             "broken JSON at byte 12",
		`{"list":[{},]}`:            "broken JSON",
		`{}{}`:                      "something follows",
		`{"text":null,"text":"b"}`:  "text is given twice",
		`{"count":0.5,"Text":""}`:   `unknown name "Text"`,
		`{"list":[{},{"ofset":1}]}`: `unknown name "list/1/ofset"; the names here are [offset, chunk]`,
		"{\"text\":\"caf\xe9\"}":    "text is not UTF-8",
	} {
		_, err := decodeValues(text)
		if _, isValueError := errors.AsType[*wire.ValueError](err); err == nil || isValueError || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: actual %v, expected %q", text, err, expected)
		}
	}
}

func TestRandomValuesRoundTrip(t *testing.T) {
	fragments := rapid.SampledFrom([]string{"{", "}", "[", "]", `"`, `\`, ":", ",", " ", "\n", "1", "é", "\xc3", "\x00", `\ud83d`, `"agentstore:bytes"`, `""`, "null"})
	text := rapid.Map(rapid.SliceOfN(fragments, 0, 6), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		expected := testValues{
			Text:   text.Draw(t, "text"),
			Opaque: spec.JSON(text.Draw(t, "opaque")),
			Count:  new(rapid.Int64().Draw(t, "count")),
			Cost:   new(spec.MaxCost - spec.Cost(rapid.Int64Range(0, int64(spec.MaxCost)).Draw(t, "cost"))),
			Time:   time.UnixMilli(rapid.Int64Range(-1<<50, 1<<50).Draw(t, "time")),
		}
		line := string(wire.Append(nil, expected))
		if actual, err := decodeValues(line); err != nil || !cmp.Equal(actual, expected) || strings.Contains(line, "\n") {
			t.Fatalf("%q decoded as %+v, %v", line, actual, err)
		}
	})
}

func TestLineReader(t *testing.T) {
	longLine := strings.Repeat("x", 200_000)
	lines := wire.NewLineReader(iotest.HalfReader(strings.NewReader("\ufeffa\r\n\r\n \t\n"+longLine+"\nb")), 1<<20)
	for _, expected := range []struct {
		number int
		text   string
	}{{1, "a"}, {4, longLine}, {5, "b"}} {
		if actual, err := lines.ReadLine(); err != nil || string(actual) != expected.text || lines.GetLineNumber() != expected.number {
			t.Fatalf("line %d: actual %.20q at %d, %v", expected.number, actual, lines.GetLineNumber(), err)
		}
	}
	if _, err := lines.ReadLine(); !errors.Is(err, io.EOF) || lines.GetLineNumber() != 5 {
		t.Fatalf("actual %v at line %d, expected io.EOF at line 5", err, lines.GetLineNumber())
	}
}

func TestUnreadableLines(t *testing.T) {
	for expected, input := range map[string]string{
		"longer than 1 MiB": strings.Repeat("x", 1<<20+1),
		"UTF-16":            "\xff\xfe{\x00}\x00",
		"JSON array":        "[\n{}]",
		"CR alone":          "{}\r{}\r",
		"compressed":        "\x1f\x8b\x08",
	} {
		_, err := wire.NewLineReader(strings.NewReader(input), 1<<20).ReadLine()
		if !errors.Is(err, wire.ErrUnreadable) || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
}
