// Package spec is the contract between an AI-agent application and its storage:
// threads, messages, tool calls and approvals, runs, usage and resumable
// transcripts. It depends on the standard library only.
//
// A [Store] consists of small role interfaces, such as [Threads] and [Runs]. Depend on only
// the roles you use. Each invariant is a [Rule], and package conformance checks all of them
// against any Store.
//
// # Every call
//
// Calls are safe for concurrent use, atomic and linearizable, and an
// acknowledged write is durable unless the backend is memory. A call that
// returns an error changed nothing; [ErrOutcomeUnknown] is the one exception.
// Reads change nothing. A store shares no memory with arguments or results.
//
// A call checks for errors in this order: a closed store ([ErrClosed]), a done context,
// malformed arguments ([ErrInvalid]), oversized arguments ([ErrTooLarge]), and then the stored
// state. A call that refers to an unknown record returns [ErrNotFound], unless its result is a
// list or a count, which is then empty or 0. Each method's comment gives its exceptions.
//
// # Values
//
// An id is 1 to [MaxIDBytes] bytes of UTF-8 without NUL. Ids are compared bytewise, and no
// character is special. The ids are the fields and parameters whose names end in ID or Ref,
// and also Stream, Approver and Requester. An optional id, whose JSON tag has omitzero, may be
// empty.
//
// Every other string is text: any bytes, NUL and invalid UTF-8 included, which are returned
// unchanged. An empty optional string is an unset one, and an empty list is an absent one. A
// [JSON] value is opaque.
//
// Times are stored in UTC, truncated to milliseconds, and must be in the years 1 to 9999. The
// zero time means unset. The order of recording is insertion order, and never depends on the
// clock.
//
// Offsets, counts and durations in milliseconds range from 0 to [MaxCount]. An optional number
// is a pointer, because absent is not zero: write new(20). A negative limit, or an enum value
// that is not one of its constants, is ErrInvalid.
package spec
