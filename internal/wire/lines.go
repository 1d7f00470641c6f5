package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// ErrUnreadable means that the input is not UTF-8 lines within the length limit. It is not an I/O error.
var ErrUnreadable = errors.New("not JSON Lines")

// LineReader reads JSON Lines and accepts a byte order mark, CRLF, blank lines, and a missing final newline.
type LineReader struct {
	source       *bufio.Reader
	maxLineBytes int
	lineNumber   int
}

// NewLineReader returns a reader for lines of up to maxLineBytes.
func NewLineReader(r io.Reader, maxLineBytes int) *LineReader {
	return &LineReader{source: bufio.NewReaderSize(r, 64<<10), maxLineBytes: maxLineBytes}
}

// GetLineNumber returns the 1-based number of the line that was read last.
func (l *LineReader) GetLineNumber() int { return l.lineNumber }

// ReadLine returns the next line that is not blank, or [io.EOF]. The line is valid until the
// next call. It does not block for input beyond that line.
func (l *LineReader) ReadLine() ([]byte, error) {
	for {
		line, err := l.readRawLine()
		if err != nil {
			return nil, err
		}
		if l.lineNumber == 1 {
			if cause := detectUnsupportedFormat(line); cause != "" {
				return nil, fmt.Errorf("%w: %s", ErrUnreadable, cause)
			}
		}
		// Concatenated files have a byte order mark on later lines too.
		if line = bytes.Trim(bytes.TrimPrefix(line, []byte("\ufeff")), " \t\r\n"); len(line) > 0 {
			return line, nil
		}
	}
}

// detectUnsupportedFormat returns a description of the file's format if firstLine shows that
// it is not JSON Lines.
func detectUnsupportedFormat(firstLine []byte) string {
	switch string(firstLine[:min(len(firstLine), 2)]) {
	case "\xff\xfe", "\xfe\xff", "{\x00", "\x00{":
		return "the file is UTF-16; save it as UTF-8"
	case "\x1f\x8b":
		return "the file is compressed; pipe it through gunzip"
	case "[\n", "[\r", "[{":
		return "the file is a JSON array; write one object a line, as jq -c '.[]' does"
	}
	if bytes.Contains(firstLine, []byte("}\r{")) {
		return "its lines end in CR alone; save it with LF or CRLF"
	}
	return ""
}

func (l *LineReader) readRawLine() (line []byte, err error) {
	l.lineNumber++
	var parts [][]byte // joined once, since growing a long line would copy it often
	for size := 0; ; parts = append(parts, bytes.Clone(line)) {
		line, err = l.source.ReadSlice('\n')
		if size += len(line); size > l.maxLineBytes {
			return nil, fmt.Errorf("%w: the line is longer than %d MiB", ErrUnreadable, l.maxLineBytes>>20)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	if parts != nil {
		line = bytes.Join(append(parts, line), nil)
	}
	switch {
	case !errors.Is(err, io.EOF):
		return line, err
	case len(line) > 0:
		return line, nil
	}
	l.lineNumber--
	return nil, io.EOF
}
