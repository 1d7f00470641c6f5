package dump

import (
	"bufio"
	"fmt"
	"io"
	"iter"

	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

// Write writes an export as a dump, and returns the number of records. After an
// error the dump has no trailer, so [Read] rejects it.
func Write(w io.Writer, records iter.Seq2[spec.Record, error]) (int64, error) {
	output := bufio.NewWriterSize(w, 64<<10)
	var sum checksum
	var recordCount int64
	// The header is written together with the first entry.
	buffer := append(wire.Append(nil, header{formatName, Version}), '\n')
	writeEntry := func(e entry) error {
		start := len(buffer)
		buffer = trimClosingBrace(wire.Append(buffer, &e))
		sum = sum.addBytes(buffer[start:])
		buffer = append(buffer, `,"sum":"`+sum.String()+"\"}\n"...)
		_, err := output.Write(buffer)
		buffer = buffer[:0]
		return err
	}
	for record, err := range records {
		if err != nil {
			return 0, err
		}
		if recordCount++; record == (spec.Record{}) {
			return 0, fmt.Errorf("%w: record %d is empty", spec.ErrInvalid, recordCount)
		}
		if err := writeEntry(entry{Record: record}); err != nil {
			return 0, err
		}
	}
	if err := writeEntry(entry{End: &trailer{recordCount}}); err != nil {
		return 0, err
	}
	return recordCount, output.Flush()
}
