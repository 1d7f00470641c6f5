package spec

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"iter"
)

// DefaultPageSize is the length of a page, and of [Threads.ListThreads], unless the caller specifies one.
const DefaultPageSize = 50

// A Cursor is an opaque, URL-safe position in a list. It stays valid when items are added or
// removed, across handles, and in an imported copy of the store. Use it with the query that
// returned it; a cursor from another kind of list returns [ErrInvalid].
type Cursor string

// PageRequest selects one page. The zero value selects the first.
type PageRequest struct {
	Cursor Cursor `json:"cursor,omitzero"`
	// Size is the maximum number of items. Zero means [DefaultPageSize].
	Size int `json:"size,omitzero"`
}

// Page is a part of a list. Its latency does not depend on its position in the list.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is the cursor of the following page, or empty on the last page.
	Next Cursor `json:"next,omitzero"`
}

// All iterates over all pages of a list. It stops after yielding an error.
func All[T any](fetch func(PageRequest) (Page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var request PageRequest
		for {
			page, err := fetch(request)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if request.Cursor = page.Next; request.Cursor == "" {
				return
			}
		}
	}
}

// A List is a kind of list that can be paged. Only implementers need it.
type List byte

// The lists, each with the fields of [Place] that it uses.
const (
	ListOfThreads    List = iota + 1 // Millis of UpdatedAt, ID
	ListOfAllThreads                 // ID
	ListOfMessages                   // Position, as in [MessageRecord]
	ListOfApprovals                  // Millis of CreatedAt, the thread's ID, Position as in [ToolCallRecord]
	ListOfRuns                       // Millis of StartedAt, ID
	ListOfStreams                    // Millis of CreatedAt, ID
)

// A Place is a decoded [Cursor]: the sort key of the last item of a page. Only implementers
// need it. All backends share this encoding, so cursors are portable.
type Place struct {
	Millis   int64 // since the Unix epoch
	ID       string
	Position int64
}

// Cursor encodes the sort key p for list l.
func (l List) Cursor(p Place) Cursor {
	data := binary.AppendVarint([]byte{byte(l)}, p.Millis)
	data = binary.AppendVarint(data, p.Position)
	return Cursor(base64.RawURLEncoding.EncodeToString(append(data, p.ID...)))
}

// Place decodes a cursor of list l. Any other string returns [ErrInvalid].
func (l List) Place(c Cursor) (Place, error) {
	data, err := base64.RawURLEncoding.DecodeString(string(c))
	if err == nil && len(data) > 0 {
		millis, n := binary.Varint(data[1:])
		data = data[1+max(n, 0):]
		position, n := binary.Varint(data)
		p := Place{Millis: millis, Position: position, ID: string(data[max(n, 0):])}
		if l.Cursor(p) == c && p.isValid() {
			return p, nil
		}
	}
	return Place{}, fmt.Errorf("%w: the cursor does not belong to this list", ErrInvalid)
}

func (p Place) isValid() bool {
	return p.Millis >= -MaxCount && p.Millis <= MaxCount &&
		p.Position >= 0 && p.Position <= MaxCount &&
		(p.ID == "" || ValidID(p.ID))
}
