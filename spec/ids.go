package spec

import (
	"strings"
	"unicode/utf8"
)

// ValidID reports whether id is 1 to [MaxIDBytes] bytes of UTF-8 without NUL.
func ValidID(id string) bool {
	return id != "" && len(id) <= MaxIDBytes && strings.IndexByte(id, 0) < 0 && utf8.ValidString(id)
}

// Actor is the person or program on whose behalf a call is made.
type Actor struct {
	// ID is globally unique. Every ActorRef field or parameter refers to it.
	ID string `json:"id"`
	// TenantRef is stored, but no query filters by it.
	TenantRef string `json:"tenantRef,omitzero"`
}
