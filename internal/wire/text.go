package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"unicode/utf8"
)

// Bytes that JSON cannot represent are encoded as an object with one of these members.
const (
	textEscape   = "base64"
	opaqueEscape = "agentstore:bytes"
)

// maxEmbeddedDepth reserves some of a line's 10,000 nesting levels for the objects and lists
// that enclose an opaque value.
const maxEmbeddedDepth = 9900

func appendText(dst []byte, text string) []byte {
	if quoted, err := jsontext.AppendQuote(dst, text); err == nil {
		return quoted
	}
	return appendEscape(dst, textEscape, text)
}

func parseText(raw jsontext.Value) (string, error) {
	if raw.Kind() != '"' {
		if text, ok := parseEscape(raw, textEscape); ok {
			return text, nil
		}
		return "", errors.New(`is neither a string nor {"base64":"…"} with valid base64`)
	}
	text, err := unquoteString(raw)
	if err != nil {
		return "", errors.New(`has half of a surrogate pair, which is no character; write such text as {"base64":"…"}`)
	}
	return string(text), nil
}

func unquoteString(raw jsontext.Value) ([]byte, error) {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1], nil
	}
	return jsontext.AppendUnquote(nil, raw)
}

func appendOpaque(dst []byte, value string) []byte {
	if value == "" {
		return append(dst, "null"...)
	}
	start := len(dst)
	if dst = append(dst, value...); isEmbeddable(dst[start:]) {
		return dst
	}
	return appendEscape(dst[:start], opaqueEscape, value)
}

func parseOpaque(raw jsontext.Value) string {
	if value, ok := parseEscape(raw, opaqueEscape); ok {
		return value
	}
	return string(raw)
}

// isEmbeddable reports whether value, embedded in a line, decodes to the same bytes.
func isEmbeddable(value jsontext.Value) bool {
	if !utf8.Valid(value) || !value.IsValid(lenientOptions...) || exceedsMaxDepth(value) ||
		bytes.IndexByte(value, '\n') >= 0 || bytes.IndexByte(value, '\r') >= 0 ||
		len(bytes.TrimSpace(value)) < len(value) {
		return false
	}
	_, isEscape := parseEscape(value, opaqueEscape)
	return !isEscape
}

func exceedsMaxDepth(value jsontext.Value) bool {
	if bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) <= maxEmbeddedDepth {
		return false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(value), lenientOptions...)
	for tokens.StackDepth() <= maxEmbeddedDepth {
		if _, err := tokens.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

func appendEscape(dst []byte, name, content string) []byte {
	dst = append(dst, `{"`+name+`":"`...)
	dst = base64.StdEncoding.AppendEncode(dst, []byte(content))
	return append(dst, `"}`...)
}

// parseEscape reads valid JSON as an object whose one member is name, in base64.
func parseEscape(raw jsontext.Value, name string) (content string, ok bool) {
	rest := []byte(raw)
	for _, token := range []string{"{", `"` + name + `"`, ":"} {
		if rest, ok = bytes.CutPrefix(bytes.TrimSpace(rest), []byte(token)); !ok {
			return "", false
		}
	}
	encoded, err := jsontext.AppendUnquote(nil, bytes.TrimSpace(bytes.TrimSuffix(rest, []byte("}"))))
	if err != nil {
		return "", false
	}
	decoded, err := base64.StdEncoding.AppendDecode(nil, encoded)
	return string(decoded), err == nil
}
