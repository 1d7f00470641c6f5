package dump

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

// Read returns a single-use iterator over the records of a dump. It ends with a [LineError]
// that wraps [spec.ErrFormat] if r is not a dump or has a newer version, or [spec.ErrCorrupt]
// if the dump is truncated or modified. The records are complete only if it ends without an
// error.
func Read(r io.Reader) iter.Seq2[spec.Record, error] { return newReader(r).yieldRecords }

// Import atomically imports a dump into an empty store, and returns the number of records. If
// the dump is invalid, the error is a [LineError].
func Import(ctx context.Context, store spec.Importer, r io.Reader) (int64, error) {
	dumpReader := newReader(r)
	err := store.Import(ctx, dumpReader.yieldRecords)
	if err == nil {
		return dumpReader.recordCount, nil
	}
	if lineErr, ok := errors.AsType[*LineError](err); ok {
		return 0, lineErr
	}
	if errors.Is(err, spec.ErrInvalid) || errors.Is(err, spec.ErrTooLarge) {
		// A store may validate records in batches, so the invalid record may be on an earlier line.
		return 0, &LineError{dumpReader.lines.GetLineNumber(), fmt.Errorf("the store rejected this record or an earlier one: %w", err)}
	}
	return 0, err
}

type reader struct {
	lines       *wire.LineReader
	decoder     wire.Decoder
	sum         checksum
	recordCount int64
}

func newReader(r io.Reader) *reader { return &reader{lines: wire.NewLineReader(r, maxLineBytes)} }

func (r *reader) yieldRecords(yield func(spec.Record, error) bool) {
	if err := r.readRecords(yield); err != nil {
		yield(spec.Record{}, &LineError{max(r.lines.GetLineNumber(), 1), err})
	}
}

func (r *reader) readRecords(yield func(spec.Record, error) bool) error {
	if err := r.readHeader(); err != nil {
		return err
	}
	for {
		e, err := r.readEntry()
		if err != nil {
			return err
		}
		if e.End != nil {
			return r.verifyTrailer(e)
		}
		if r.recordCount++; !yield(e.Record, nil) {
			return nil
		}
	}
}

func (r *reader) readHeader() error {
	line, err := r.lines.ReadLine()
	switch {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: the dump is empty", spec.ErrFormat)
	case errors.Is(err, wire.ErrUnreadable):
		return fmt.Errorf("%w: %w", spec.ErrFormat, err)
	case err != nil:
		return err
	}
	// Unknown members are ignored, so that a newer header is rejected for its version.
	var h struct {
		Format  string  `json:"format"`
		Version float64 `json:"version"`
	}
	switch err := json.Unmarshal(line, &h); {
	case err != nil || h.Format != formatName || h.Version < 1:
		return fmt.Errorf("%w: not a dump, or its header is missing: the first line must be %s",
			spec.ErrFormat, wire.Append(nil, header{formatName, Version}))
	case h.Version > Version:
		return fmt.Errorf("%w: the dump has version %g and this release reads up to version %d; upgrade agentstore",
			spec.ErrFormat, h.Version, Version)
	}
	return nil
}

func (r *reader) readEntry() (e entry, err error) {
	line, err := r.lines.ReadLine()
	switch {
	case errors.Is(err, io.EOF):
		return e, newCorruptionError("the dump is truncated: no trailer follows this line")
	case errors.Is(err, wire.ErrUnreadable):
		return e, newCorruptionError("%w", err)
	case err != nil:
		return e, err
	}
	switch err := r.decoder.Decode(line, &e); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return e, newCorruptionError("the dump is truncated inside this line")
	case err != nil:
		return e, newCorruptionError("%w", err)
	case e.Sum == "":
		return e, newCorruptionError("the line has no checksum")
	}
	if sum := r.sum.addBytes(line[:max(len(line)-checksumSuffixBytes, 0)]); sum.String() == e.Sum {
		r.sum = sum
		return e, nil
	}
	return r.verifyCanonicalForm(line)
}

// verifyCanonicalForm verifies a line's checksum against the encoding that [Write] produces for its content.
func (r *reader) verifyCanonicalForm(line jsontext.Value) (e entry, err error) {
	if err := errors.Join(line.Compact(), r.decoder.Decode(line, &e)); err != nil {
		return e, newCorruptionError("%w", err)
	}
	storedSum := e.Sum
	e.Sum = ""
	if r.sum = r.sum.addBytes(trimClosingBrace(wire.Append(nil, &e))); r.sum.String() != storedSum {
		return e, newCorruptionError("the checksum does not match: this line was changed or moved, or the one before it is missing " +
			"(inside an opaque JSON value, a different key order or escape is also a change)")
	}
	return e, nil
}

func (r *reader) verifyTrailer(e entry) error {
	if e.Record != (spec.Record{}) {
		return newCorruptionError("the trailer also contains a record")
	}
	if e.End.Records != r.recordCount {
		return newCorruptionError("the trailer has end.records = %d, expected %d", e.End.Records, r.recordCount)
	}
	switch _, err := r.lines.ReadLine(); {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil || errors.Is(err, wire.ErrUnreadable):
		return newCorruptionError("unexpected data follows the trailer")
	default:
		return err
	}
}

func newCorruptionError(format string, args ...any) error {
	return fmt.Errorf("%w: %w", spec.ErrCorrupt, fmt.Errorf(format, args...))
}
