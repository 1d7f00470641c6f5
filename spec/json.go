package spec

// JSON is one JSON value, which the store keeps without interpreting it. Key order, duplicate
// keys, digits and escapes are preserved; only the white space between tokens is dropped. The
// empty JSON is an absent value, which differs from null. Malformed JSON, JSON that is not
// UTF-8 and JSON nested more than 10,000 deep are [ErrInvalid].
type JSON string

// MarshalJSON returns the value itself, or null for an absent one.
func (j JSON) MarshalJSON() ([]byte, error) {
	if j == "" {
		return []byte("null"), nil
	}
	return []byte(j), nil
}

// UnmarshalJSON stores data unchanged.
func (j *JSON) UnmarshalJSON(data []byte) error {
	*j = JSON(data)
	return nil
}
