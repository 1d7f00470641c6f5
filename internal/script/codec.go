package script

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

// encodedStep is a [Step] whose arguments are not yet decoded.
type encodedStep struct {
	Op   string         `json:"op"`
	Args jsontext.Value `json:"args,omitzero"`
	At   time.Time      `json:"at,omitzero"`
}

// String returns the step as a line of a script, without the newline.
func (s Step) String() string {
	l := encodedStep{Op: s.Op(), At: s.At}
	if call, ok := s.Call.(malformedCall); ok {
		l.Args = call.args
	} else if args := wire.Append(nil, s.Call); string(args) != "{}" {
		l.Args = args
	}
	return string(wire.Append(nil, l))
}

// ParseStep parses a line of a script. It fails only if the line is not a call. If an argument
// is missing or does not fit its Go type, it returns a call whose result is [spec.ErrInvalid].
func ParseStep(text []byte) (Step, error) {
	var decoder wire.Decoder
	encoded := encodedStep{Args: jsontext.Value("{}")}
	if err := decoder.Decode(text, &encoded); err != nil {
		return Step{}, err
	}
	if !encoded.At.IsZero() && !isStorableTime(encoded.At) {
		return Step{}, errors.New("at is not within the years 1 to 9999")
	}
	op, ok := opsByName[encoded.Op]
	if !ok {
		return Step{}, newUnknownOpError(encoded.Op)
	}
	call := reflect.New(reflect.TypeOf(op.Zero))
	err := decoder.Decode(encoded.Args, call.Interface())
	if valueErr, ok := errors.AsType[*wire.ValueError](err); ok {
		return Step{malformedCall{op.Name, encoded.Args, valueErr.Error()}, encoded.At}, nil
	}
	if err != nil {
		return Step{}, fmt.Errorf("args of %s: %w", op.Name, err)
	}
	return Step{call.Elem().Interface().(Call), encoded.At}, nil
}

func newUnknownOpError(name string) error {
	for _, op := range ops {
		for _, alias := range []string{op.Name, op.Method, strings.TrimPrefix(op.Name, "transcript.")} {
			if strings.EqualFold(name, alias) {
				return fmt.Errorf("unknown op %q; did you mean %q?", name, op.Name)
			}
		}
	}
	return fmt.Errorf("unknown op %.100q", name)
}

// malformedCall is a call whose arguments could not be decoded.
type malformedCall struct {
	op    string
	args  jsontext.Value
	cause string
}

func (c malformedCall) Op() string { return c.op }

func (c malformedCall) runOn(context.Context, spec.Store) (any, error) { //nolint:unparam // implements customCall
	return nil, newInvalidError(c, "%s", c.cause)
}

// String returns the result as a line of output, without the newline.
func (r Result) String() string {
	if r.Err != nil {
		return string(wire.Append(nil, struct {
			Kind    spec.Kind `json:"error"`
			Message string    `json:"message"`
		}{spec.KindOf(r.Err), strings.ToValidUTF8(r.Err.Error(), "\ufffd")}))
	}
	if r.OK == "" {
		r.OK = nil
	}
	return string(wire.Append(nil, struct {
		OK any `json:"ok"`
	}{r.OK}))
}
