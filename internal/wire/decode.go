package wire

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentstore/agentstore/spec"
)

// A ValueError reports a value that is missing or invalid for its field, in an object that is
// otherwise well-formed. It never quotes the value.
type ValueError struct {
	Path    string // such as "entries/3/offset"
	Problem string // such as "is not a whole number"
}

func (e *ValueError) Error() string { return e.Path + " " + e.Problem }

// lenientOptions accept any opaque value. The decoder validates names and text itself.
var lenientOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// A Decoder reads what [Append] writes, and equivalent encodings. The zero Decoder is ready for use.
type Decoder struct {
	source          bytes.Buffer
	tokens          jsontext.Decoder
	firstValueError *ValueError // decoding continues, because a syntax error takes precedence
}

// Decode decodes one object into the struct that target points to. Malformed JSON and an
// unknown or duplicate name take precedence over a [ValueError].
func (d *Decoder) Decode(data []byte, target any) error {
	d.source, d.firstValueError = *bytes.NewBuffer(data), nil
	d.tokens.Reset(&d.source, lenientOptions...)
	if d.tokens.PeekKind() != '{' {
		return errors.New("not a JSON object: it does not start with {")
	}
	if err := d.decodeValue(reflect.ValueOf(target).Elem()); err != nil {
		if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return fmt.Errorf("broken JSON at byte %d: %w", syntaxErr.ByteOffset+1, syntaxErr.Err)
		}
		return err
	}
	if _, err := d.tokens.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("something follows the JSON object; each object needs a line of its own")
	}
	if d.firstValueError != nil {
		return d.firstValueError
	}
	return nil
}

func (d *Decoder) decodeValue(v reflect.Value) error {
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		return d.decodeValue(v.Elem())
	case t.Kind() == reflect.Struct && t != timeType && d.tokens.PeekKind() == '{':
		return d.decodeObject(v)
	case t.Kind() == reflect.Slice && t != rawType && d.tokens.PeekKind() == '[':
		return d.decodeList(v)
	}
	raw, err := d.tokens.ReadValue()
	if err != nil {
		return err
	}
	if v.Kind() == reflect.String && v.Type() != opaqueType && !utf8.Valid(raw) {
		return fmt.Errorf(`%s is not UTF-8; save the file as UTF-8, or write such text as {"base64":"…"}`, d.getPath())
	}
	if err := setScalar(v, raw); err != nil && d.firstValueError == nil {
		d.firstValueError = &ValueError{d.getPath(), err.Error()}
	}
	return nil
}

func setScalar(v reflect.Value, raw jsontext.Value) error {
	switch t := v.Type(); {
	case t == rawType:
		v.SetBytes(raw.Clone())
	case t == opaqueType:
		v.SetString(parseOpaque(raw))
	case t == timeType:
		parsed, err := parseTimeValue(raw)
		v.Set(reflect.ValueOf(parsed))
		return err
	case t == costType:
		dollars, err := parseFloat(raw)
		v.SetInt(int64(spec.Dollars(dollars)))
		return err
	case t.Kind() == reflect.String:
		text, err := parseText(raw)
		v.SetString(text)
		return err
	case v.CanInt():
		n, err := parseInteger(raw, t.Bits())
		v.SetInt(n)
		return err
	case t.Kind() == reflect.Bool:
		if raw.Kind() != 't' && raw.Kind() != 'f' {
			return errors.New("is neither true nor false")
		}
		v.SetBool(raw.Kind() == 't')
	case t.Kind() == reflect.Slice:
		return errors.New("is not a list")
	default:
		return errors.New("is not an object")
	}
	return nil
}

func (d *Decoder) decodeList(v reflect.Value) error {
	if _, err := d.tokens.ReadToken(); err != nil {
		return err
	}
	for i := 0; d.tokens.PeekKind() != ']'; i++ {
		if d.firstValueError != nil {
			i = 0 // the result is discarded, so a long invalid list need not use memory
			v.SetLen(0)
		}
		v.Grow(1)
		v.SetLen(i + 1)
		if err := d.decodeValue(v.Index(i)); err != nil {
			return err
		}
	}
	_, err := d.tokens.ReadToken()
	return err
}

func (d *Decoder) decodeObject(v reflect.Value) error {
	if _, err := d.tokens.ReadToken(); err != nil {
		return err
	}
	fields := ListFields(v.Type())
	var seenFields, nonNullFields uint64 // a bit for each field
	for d.tokens.PeekKind() != '}' {
		i, err := d.readFieldIndex(fields)
		if err != nil {
			return err
		}
		if seenFields&(1<<i) != 0 {
			return fmt.Errorf("%s is given twice", d.getPath())
		}
		seenFields |= 1 << i

		field := v.FieldByIndex(fields[i].index)
		if d.tokens.PeekKind() == 'n' && field.Type() != opaqueType {
			if v.Type() == patchType {
				field.Set(reflect.ValueOf(new("")))
			}
			err = d.tokens.SkipValue()
		} else {
			nonNullFields |= 1 << i
			err = d.decodeValue(field)
		}
		if err != nil {
			return err
		}
	}
	if _, err := d.tokens.ReadToken(); err != nil {
		return err
	}
	for i, field := range fields {
		if field.Required && nonNullFields&(1<<i) == 0 && d.firstValueError == nil {
			d.firstValueError = &ValueError{strings.TrimPrefix(d.getPath()+"/"+field.Name, "/"), "is missing"}
		}
	}
	return nil
}

// readFieldIndex reads the name of a member, and returns its index in fields.
func (d *Decoder) readFieldIndex(fields []Field) (int, error) {
	raw, err := d.tokens.ReadValue()
	if err != nil {
		return 0, err
	}
	name, _ := unquoteString(raw) // an invalid string matches no field
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == string(name) }); i >= 0 {
		return i, nil
	}
	var knownNames []string
	for _, field := range fields {
		knownNames = append(knownNames, field.Name)
	}
	return 0, fmt.Errorf("unknown name %.100q; the names here are [%s]", d.getPath(), strings.Join(knownNames, ", "))
}

// getPath returns the path of the value or member that was read last.
func (d *Decoder) getPath() string { return strings.TrimPrefix(string(d.tokens.StackPointer()), "/") }
