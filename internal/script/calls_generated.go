// Code generated from package spec by "go generate". DO NOT EDIT.

package script

import (
	"reflect"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

// Each call is documented as the method of package spec that has its name.
type (
	CreateThread          struct{ spec.ThreadInput }
	GetThread             struct{ ThreadID string }
	GetThreadActorRef     struct{ ThreadID string }
	DefaultAgentForThread struct{ ThreadID string }
	PersonaForThread      struct{ ThreadID string }
	ListThreads           struct {
		ActorRef string
		Limit    *int `json:",omitzero"`
	}
	PageThreads struct {
		ActorRef string
		spec.PageRequest
	}
	PageAllThreads    struct{ spec.PageRequest }
	SetTitle          struct{ ThreadID, Title string }
	PromoteThread     struct{ ThreadID string }
	SoftDeleteThread  struct{ ThreadID string }
	ForkThread        struct{ spec.Fork }
	ClearActiveStream struct{ ThreadID, RunID string }
	ThreadHeldByRun   struct{ RunID string }
	AppendMessage     struct {
		ThreadID string
		spec.MessageInput
	}
	PageMessages struct {
		spec.MessageQuery
		spec.PageRequest
	}
	ThreadOfMessage       struct{ MessageID string }
	SetMessageToolResults struct {
		MessageID string
		Results   []spec.ToolResult
	}
	SetMessageUI struct {
		MessageID string
		UI        []spec.UIComponent
	}
	SetMessageFeedback struct {
		MessageID string
		Feedback  *spec.Feedback `json:",omitzero"`
	}
	TruncateFrom       struct{ ThreadID, MessageID string }
	ReferencedMediaIDs struct {
		ActorRef string
		MediaIDs []string
	}
	LoadThreadForTurn struct {
		ThreadID     string
		MessageLimit *int `json:",omitzero"`
	}
	RecordToolCall   struct{ spec.ToolCallStart }
	UpdateToolCall   struct{ spec.ToolCallUpdate }
	GetToolCallRunID struct {
		ToolCallID string
		spec.Scope
	}
	ToolCallInput struct {
		ToolCallID string
		spec.Scope
	}
	ToolCallOutcomes struct {
		ToolCallIDs []string
		spec.Scope
	}
	ToolCallApproval struct {
		ToolCallID string
		spec.Scope
	}
	RememberedApprovals  struct{ ThreadID string }
	PagePendingApprovals struct {
		spec.Inbox
		spec.PageRequest
	}
	RecordRunStart struct{ spec.RunStart }
	RecordRunEnd   struct{ spec.RunEnd }
	GetRun         struct{ RunID string }
	GetRunActorRef struct{ RunID string }
	RunDetail      struct{ RunID string }
	PageRuns       struct {
		spec.RunFilter
		spec.PageRequest
	}
	RecordUsage struct{ spec.UsageInput }
	QuotaToday  struct {
		ActorRef string
		Day      spec.Day
	}
	UsageBetween struct {
		ActorRef       string
		FromDay, ToDay spec.Day
	}
	UsageByDay struct {
		ActorRef       string
		FromDay, ToDay spec.Day
	}
	RecordGenuiCalls struct{ Rows []spec.GenuiCall }
	OpenStream       struct{ spec.StreamInput }
	RecordChunks     struct {
		spec.StreamInput
		Entries []spec.Chunk
	}
	RecordTurns struct {
		spec.StreamInput
		Turns []spec.Turn
	}
	ChunksSince struct {
		Stream string
		From   int64
		Limit  *int `json:",omitzero"`
	}
	ReadChunks     struct{ Stream string }
	ReadTurns      struct{ Stream string }
	GetStream      struct{ Stream string }
	ListStreams    struct{}
	PageStreams    struct{ spec.PageRequest }
	CountStreams   struct{}
	TruncateBefore struct {
		Stream string
		Before int64
	}
	TruncateTurnsBefore struct {
		Stream string
		Before int64
	}
	DeleteStream       struct{ Stream string }
	Sweep              struct{ spec.Sweep }
	EphemeralRetention struct{}
	PurgeThreads       struct{ spec.Purge }
	EraseActor         struct{ spec.Erasure }
	Export             struct{}
	ExportActor        struct{ ActorRef string }
	Verify             struct{}
)

func (CreateThread) Op() string           { return "createThread" }
func (GetThread) Op() string              { return "getThread" }
func (GetThreadActorRef) Op() string      { return "getThreadActorRef" }
func (DefaultAgentForThread) Op() string  { return "defaultAgentForThread" }
func (PersonaForThread) Op() string       { return "personaForThread" }
func (ListThreads) Op() string            { return "listThreads" }
func (PageThreads) Op() string            { return "pageThreads" }
func (PageAllThreads) Op() string         { return "pageAllThreads" }
func (SetTitle) Op() string               { return "setTitle" }
func (UpdateThread) Op() string           { return "updateThread" }
func (PromoteThread) Op() string          { return "promoteThread" }
func (SoftDeleteThread) Op() string       { return "softDeleteThread" }
func (ForkThread) Op() string             { return "forkThread" }
func (ClaimActiveStream) Op() string      { return "claimActiveStream" }
func (SetActiveStream) Op() string        { return "setActiveStream" }
func (ClearActiveStream) Op() string      { return "clearActiveStream" }
func (ThreadHeldByRun) Op() string        { return "threadHeldByRun" }
func (AppendMessage) Op() string          { return "appendMessage" }
func (PageMessages) Op() string           { return "pageMessages" }
func (ThreadOfMessage) Op() string        { return "threadOfMessage" }
func (SetMessageToolResults) Op() string  { return "setMessageToolResults" }
func (SetMessageUI) Op() string           { return "setMessageUi" }
func (SetMessageFeedback) Op() string     { return "setMessageFeedback" }
func (TruncateFrom) Op() string           { return "truncateFrom" }
func (ReferencedMediaIDs) Op() string     { return "referencedMediaIds" }
func (LoadThreadForTurn) Op() string      { return "loadThreadForTurn" }
func (RecordToolCall) Op() string         { return "recordToolCall" }
func (UpdateToolCall) Op() string         { return "updateToolCall" }
func (GetToolCallRunID) Op() string       { return "getToolCallRunId" }
func (ToolCallInput) Op() string          { return "toolCallInput" }
func (ToolCallOutcomes) Op() string       { return "toolCallOutcomes" }
func (FailUnsettledToolCalls) Op() string { return "failUnsettledToolCalls" }
func (ToolCallApproval) Op() string       { return "toolCallApproval" }
func (RememberedApprovals) Op() string    { return "rememberedApprovals" }
func (PagePendingApprovals) Op() string   { return "pagePendingApprovals" }
func (RecordRunStart) Op() string         { return "recordRunStart" }
func (RecordRunEnd) Op() string           { return "recordRunEnd" }
func (GetRun) Op() string                 { return "getRun" }
func (GetRunActorRef) Op() string         { return "getRunActorRef" }
func (RunDetail) Op() string              { return "runDetail" }
func (PageRuns) Op() string               { return "pageRuns" }
func (RecordUsage) Op() string            { return "recordUsage" }
func (QuotaToday) Op() string             { return "quotaToday" }
func (UsageBetween) Op() string           { return "usageBetween" }
func (UsageByDay) Op() string             { return "usageByDay" }
func (RecordGenuiCalls) Op() string       { return "recordGenuiCalls" }
func (OpenStream) Op() string             { return "transcript.open" }
func (RecordChunks) Op() string           { return "transcript.record" }
func (Flush) Op() string                  { return "transcript.flush" }
func (RecordTurns) Op() string            { return "transcript.recordTurns" }
func (ChunksSince) Op() string            { return "transcript.since" }
func (ReadChunks) Op() string             { return "transcript.read" }
func (ReadTurns) Op() string              { return "transcript.readTurns" }
func (GetStream) Op() string              { return "transcript.get" }
func (ListStreams) Op() string            { return "transcript.list" }
func (PageStreams) Op() string            { return "transcript.page" }
func (CountStreams) Op() string           { return "transcript.count" }
func (Follow) Op() string                 { return "transcript.follow" }
func (TruncateBefore) Op() string         { return "transcript.truncateBefore" }
func (TruncateTurnsBefore) Op() string    { return "transcript.truncateTurnsBefore" }
func (DeleteStream) Op() string           { return "transcript.delete" }
func (Sweep) Op() string                  { return "transcript.sweep" }
func (EphemeralRetention) Op() string     { return "transcript.ephemeralRetentionMs" }
func (PurgeThreads) Op() string           { return "purgeThreads" }
func (EraseActor) Op() string             { return "eraseActor" }
func (Export) Op() string                 { return "export" }
func (ExportActor) Op() string            { return "exportActor" }
func (Import) Op() string                 { return "import" }
func (Verify) Op() string                 { return "verify" }

var roleOps = slices.Concat(
	describeOps(reflect.TypeFor[spec.Threads](), CreateThread{}, GetThread{}, GetThreadActorRef{},
		DefaultAgentForThread{}, PersonaForThread{}, ListThreads{}, PageThreads{}, PageAllThreads{},
		SetTitle{}, UpdateThread{}, PromoteThread{}, SoftDeleteThread{}, ForkThread{}),
	describeOps(reflect.TypeFor[spec.Admission](), ClaimActiveStream{}, SetActiveStream{}, ClearActiveStream{},
		ThreadHeldByRun{}),
	describeOps(reflect.TypeFor[spec.Messages](), AppendMessage{}, PageMessages{}, ThreadOfMessage{},
		SetMessageToolResults{}, SetMessageUI{}, SetMessageFeedback{}, TruncateFrom{}, ReferencedMediaIDs{}),
	describeOps(reflect.TypeFor[spec.TurnReader](), LoadThreadForTurn{}),
	describeOps(reflect.TypeFor[spec.ToolCalls](), RecordToolCall{}, UpdateToolCall{}, GetToolCallRunID{},
		ToolCallInput{}, ToolCallOutcomes{}, FailUnsettledToolCalls{}),
	describeOps(reflect.TypeFor[spec.Approvals](), ToolCallApproval{}, RememberedApprovals{}, PagePendingApprovals{}),
	describeOps(reflect.TypeFor[spec.Runs](), RecordRunStart{}, RecordRunEnd{}, GetRun{},
		GetRunActorRef{}, RunDetail{}, PageRuns{}),
	describeOps(reflect.TypeFor[spec.Usage](), RecordUsage{}, QuotaToday{}, UsageBetween{},
		UsageByDay{}),
	describeOps(reflect.TypeFor[spec.Telemetry](), RecordGenuiCalls{}),
	describeOps(reflect.TypeFor[spec.Transcripts](), OpenStream{}, RecordChunks{}, Flush{},
		RecordTurns{}, ChunksSince{}, ReadChunks{}, ReadTurns{}, GetStream{},
		ListStreams{}, PageStreams{}, CountStreams{}),
	describeOps(reflect.TypeFor[spec.Follower](), Follow{}),
	describeOps(reflect.TypeFor[spec.Retention](), TruncateBefore{}, TruncateTurnsBefore{}, DeleteStream{},
		Sweep{}, EphemeralRetention{}, PurgeThreads{}, EraseActor{}),
	describeOps(reflect.TypeFor[spec.Exporter](), Export{}, ExportActor{}),
	describeOps(reflect.TypeFor[spec.Importer](), Import{}),
	describeOps(reflect.TypeFor[spec.Verifier](), Verify{}),
)

// EnumValues has the constants of each type of package spec that has a Valid method.
var EnumValues = map[reflect.Type][]any{
	reflect.TypeFor[spec.CallStatus]():    {spec.CallApproved, spec.CallAutoExecuted, spec.CallExecuted, spec.CallExpired, spec.CallFailed, spec.CallPendingApproval, spec.CallProposed, spec.CallRejected},
	reflect.TypeFor[spec.ContentType]():   {spec.ContentDocument, spec.ContentObject, spec.ContentText, spec.ContentUnspecified},
	reflect.TypeFor[spec.CostSource]():    {spec.CostEstimate, spec.CostProvider},
	reflect.TypeFor[spec.GenuiMode]():     {spec.GenuiPerComponent, spec.GenuiSandbox, spec.GenuiShow, spec.GenuiTree},
	reflect.TypeFor[spec.GenuiOutcome]():  {spec.GenuiError, spec.GenuiOK},
	reflect.TypeFor[spec.GenuiValidity](): {spec.GenuiFailed, spec.GenuiFirstTry, spec.GenuiRetried},
	reflect.TypeFor[spec.Lifecycle]():     {spec.Ephemeral, spec.LongLived},
	reflect.TypeFor[spec.Purpose]():       {spec.PurposeChat, spec.PurposeEmbedding, spec.PurposeFollowUps, spec.PurposeStructuredOutput, spec.PurposeSummary, spec.PurposeTitle},
	reflect.TypeFor[spec.Rating]():        {spec.RatingDown, spec.RatingUp},
	reflect.TypeFor[spec.Role]():          {spec.RoleAssistant, spec.RoleSystem, spec.RoleUser},
	reflect.TypeFor[spec.RunStatus]():     {spec.RunCancelled, spec.RunCompleted, spec.RunFailed, spec.RunRunning},
	reflect.TypeFor[spec.StreamStatus]():  {spec.StreamCompleted, spec.StreamOpen},
	reflect.TypeFor[spec.ToolType]():      {spec.ToolAction, spec.ToolRead},
	reflect.TypeFor[spec.TurnRole]():      {spec.TurnAssistant, spec.TurnConfiguration, spec.TurnToolResult, spec.TurnUnspecified, spec.TurnUser},
}
