package spec

// The limits are the same on every backend. Threads and streams have none, and
// neither have the calls that copy or remove them.
const (
	MaxIDBytes     = 512
	MaxCount       = 1<<53 - 2 // a stream's NextOffset may be one more
	MaxRecordBytes = 8 << 20
	MaxBatchBytes  = 16 << 20
	MaxEntries     = 50_000 // of one batch, and of the lists inside one record
)

// Size is the quantity that the limits apply to.
//
// Bytes are those of the text and JSON fields, JSON without its white space. Enums, numbers,
// times and a record's own ids are not counted; ids inside its lists count as text. Entries
// are the elements of the lists inside a record.
//
// A record's size includes its later patches, so a patch that would exceed the limit returns
// [ErrTooLarge]. A list of ids to look up counts as a batch.
type Size struct {
	Bytes   int
	Entries int
}

// Sized is implemented by the records, inputs and patches that have a [Size].
type Sized interface{ getSize() Size }

// SizeOf measures one record.
func SizeOf[T Sized](record T) Size { return record.getSize() }

// Fits reports whether one record may have this size.
func (s Size) Fits() bool { return s.Bytes <= MaxRecordBytes && s.Entries <= MaxEntries }

func measureText(fields ...string) (s Size) {
	for _, field := range fields {
		s.Bytes += len(field)
	}
	return s
}

func (s Size) addSize(other Size) Size { return Size{s.Bytes + other.Bytes, s.Entries + other.Entries} }

func measureList[T Sized](entries []T) Size {
	s := Size{Entries: len(entries)}
	for _, entry := range entries {
		s = s.addSize(entry.getSize())
	}
	return s
}

func getOrEmpty(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}

func (t ThreadInput) getSize() Size { return measureText(t.Title, t.Persona, string(t.Metadata)) }

func (p ThreadPatch) getSize() Size {
	return measureText(getOrEmpty(p.Title), getOrEmpty(p.Persona), getOrEmpty(p.Model), getOrEmpty(p.DefaultAgent), string(p.Metadata))
}

func (t Thread) getSize() Size {
	return measureText(t.Title, t.Persona, t.Model, t.DefaultAgent, string(t.Metadata))
}

func (m MessageInput) getSize() Size {
	s := measureText(m.Content, m.Persona, m.AgentName, m.Reasoning, string(m.ActionProposalOutcome))
	s = s.addSize(measureText(m.FollowUps...)).addSize(Size{Entries: len(m.FollowUps)})
	return s.addSize(measureList(m.ToolCalls)).addSize(measureList(m.ToolResults)).addSize(measureList(m.Attachments)).addSize(measureList(m.UI))
}

func (m Message) getSize() Size {
	if m.Feedback == nil {
		return m.MessageInput.getSize()
	}
	return m.MessageInput.getSize().addSize(m.Feedback.getSize())
}

func (f Feedback) getSize() Size { return measureText(f.Comment) }

func (a Attachment) getSize() Size { return measureText(a.MediaID, a.URL, a.ContentType, a.Name) }

func (r ToolRequest) getSize() Size {
	return measureText(r.ID, r.Name, r.Kind, r.ParentID,
		string(r.Input), string(r.ActionApproval), string(r.Preflight), string(r.Prepared))
}

func (r ToolResult) getSize() Size { return measureText(r.ID, r.Name, r.Error, string(r.Output)) }

func (c UIComponent) getSize() Size {
	return measureText(c.ID, c.Component, c.FallbackText, c.ToolCallID, string(c.Props), string(c.ComponentVersions))
}

func (c ToolCallStart) getSize() Size {
	s := measureText(c.ToolName, string(c.Input))
	if c.Confirmation != nil {
		s = s.addSize(measureText(c.Confirmation.Title, c.Confirmation.Verb, c.Confirmation.Detail))
	}
	return s
}

func (u ToolCallUpdate) getSize() Size { return measureText(u.Error, u.DecidedVia, string(u.Output)) }

func (c ToolCall) getSize() Size {
	return c.ToolCallStart.getSize().addSize(measureText(c.Error, c.DecidedVia, string(c.Output)))
}

func (r RunStart) getSize() Size { return measureText(r.AgentName) }

func (r RunEnd) getSize() Size { return measureText(r.Error, r.ErrorCode) }

func (r Run) getSize() Size { return measureText(r.AgentName, r.Error, r.ErrorCode) }

func (g GenuiCall) getSize() Size {
	return measureText(g.AgentName, g.ToolName, g.Channel, g.ErrorCategory, g.ErrorMessage, string(g.Payload))
}

func (c Chunk) getSize() Size { return measureText(c.Text) }

func (t Turn) getSize() Size { return measureList(t.Content).addSize(measureList(t.ToolCalls)) }

func (b Block) getSize() Size {
	return measureText(getOrEmpty(b.Text), getOrEmpty(b.DocumentReference), string(b.Object))
}

func (c TurnToolCall) getSize() Size {
	return measureText(c.ToolCallID, c.ToolName, c.ElementID, string(c.Arguments))
}
