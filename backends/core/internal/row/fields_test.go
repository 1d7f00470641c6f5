package row

import (
	"reflect"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentstore/agentstore/spec"
)

// A sample has a field of each type, with tags of one, two and three bytes.
type sample struct {
	Rating   spec.Rating
	Text     string
	Time     time.Time
	Optional *int64
	List     []sample
	Flag     bool
	Count    int64
	Nested   *sample
	Last     string
}

func bindSample(s *sample, f *Fields) {
	f.BindText(1, &s.Rating)
	f.CheckDomain(s.Rating == "" || s.Rating.Valid())
	f.BindText(2, &s.Text)
	f.BindTime(3, &s.Time)
	f.BindOptionalCount(5, &s.Optional)
	f.BindList(6, &s.List, bindSample)
	f.BindBool(7, &s.Flag)
	f.BindCount(16, &s.Count)
	f.BindOptionalMessage(17, &s.Nested, bindSample)
	f.BindText(2048, &s.Last)
}

func encodeSample(s sample) string {
	var f Fields
	bindSample(&s, &f)
	return string(f.output)
}

func decodeSample(encoded string) (s sample, ok bool) {
	f := Fields{isDecoding: true}
	f.decodeMessage(encoded, &s, bindSample)
	return s, !f.isCorrupt
}

var corruptInputs = map[string]string{
	"a truncated varint":         "\x28\x80",
	"a truncated text":           "\x12\x05ab",
	"a truncated tag":            "\x80",
	"a tag with a padding byte":  "\xa8\x00\x01",
	"a count above the limit":    "\x28\xff\xff\xff\xff\xff\xff\xff\x7f",
	"a time after the year 9999": "\x18\xfe\xff\xff\xff\xff\xff\xff\x7f",
	"a bool of 2":                "\x38\x02",
	"an unknown field":           "\x78\x01",
	"an unknown nested field":    "\x32\x02\x78\x01",
	"fields out of order":        "\x28\x01\x12\x01b",
	"an unknown enum value":      "\x0a\x01x",
}

func TestCorruptFieldsAreRejected(t *testing.T) {
	for corruption, encoded := range corruptInputs {
		if s, ok := decodeSample(encoded); ok {
			t.Errorf("%s was decoded as %+v, expected corruption", corruption, s)
		}
	}
}

func TestUnsetFieldsTakeNoSpace(t *testing.T) {
	actual := encodeSample(sample{Text: "a", Nested: &sample{Count: 1}})
	if expected := "\x12\x01a\x8a\x01\x03\x80\x01\x01"; actual != expected {
		t.Errorf("encoded %q, expected %q", actual, expected)
	}
}

func TestEachFieldNumberMatchesOnlyItsOwnTag(t *testing.T) {
	numbers := []protowire.Number{1, 15, 16, 17, 32, 2047, 2048, 4096, protowire.MaxValidNumber}
	for _, written := range numbers {
		var encoder Fields
		encoder.BindText(written, new("text"))
		for _, read := range numbers {
			decoder, actual := Fields{isDecoding: true, input: string(encoder.output)}, ""
			if decoder.BindText(read, &actual); (actual == "text") != (read == written) {
				t.Errorf("field %d, read as field %d, is %q", written, read, actual)
			}
		}
	}
}

func FuzzFields(f *testing.F) {
	f.Add(encodeSample(sample{
		Rating: spec.RatingUp, Time: NewTime(1), Optional: new(int64), List: []sample{{}, {Flag: true}}, Count: 7, Nested: &sample{}, Last: "z",
	}))
	for _, encoded := range corruptInputs {
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded string) {
		expected, ok := decodeSample(encoded)
		if !ok {
			return
		}
		if actual, ok := decodeSample(encodeSample(expected)); !ok || !reflect.DeepEqual(actual, expected) {
			t.Errorf("after encoding and decoding: %+v, expected %+v", actual, expected)
		}
	})
}
