// Package script represents calls to a store as values, which can be generated,
// recorded, printed, parsed and run. docs/scripts.md specifies their text form.
//
// Each method of a role interface in package spec has a [Call] type of the same
// name, whose fields are the method's parameters in order. Those types are
// generated; custom.go has the ones whose script form differs from the method.
package script

//go:generate go test ./generator -update

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/agentstore/agentstore/spec"
)

// A Call is an operation with its arguments. Calls are passed by value.
type Call interface {
	// Op returns the operation's name in a script.
	Op() string
}

// Step is one line of a script.
type Step struct {
	Call
	// At, unless it is zero, sets the clock before the call runs.
	At time.Time
}

// Result is the outcome of a call. OK is nil if Err is not.
type Result struct {
	OK  any
	Err error
}

// RunCall runs call on store. It returns the method's result, or nil if there is
// none, with the items of an iterator collected in a slice. If store does not
// implement the call's role, the error wraps [errors.ErrUnsupported].
func RunCall(ctx context.Context, store spec.Store, call Call) (any, error) {
	op := DescribeCall(call)
	if !op.IsSupportedBy(store) {
		return nil, &spec.Error{Op: op.Method, Err: fmt.Errorf("%w: %T does not implement %v", errors.ErrUnsupported, store, op.Role)}
	}
	if custom, ok := call.(customCall); ok {
		return custom.runOn(ctx, store)
	}
	arguments := []reflect.Value{reflect.ValueOf(ctx)}
	for _, field := range reflect.ValueOf(call).Fields() {
		arguments = append(arguments, field)
	}
	results := reflect.ValueOf(store).MethodByName(op.Method).Call(arguments)
	err, _ := reflect.TypeAssert[error](results[len(results)-1])
	if len(results) == 1 {
		return nil, err
	}
	return results[0].Interface(), err
}

// newInvalidError returns [spec.ErrInvalid] for a call that cannot be passed to a store.
func newInvalidError(call Call, format string, args ...any) error {
	return &spec.Error{Op: DescribeCall(call).Method, Err: fmt.Errorf("%w: %s", spec.ErrInvalid, fmt.Sprintf(format, args...))}
}
