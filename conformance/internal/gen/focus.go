package gen

import (
	"reflect"
	"slices"
	"strings"

	"github.com/agentstore/agentstore/internal/script"
)

// A Focus is the part of the contract that most of a script's calls exercise. The zero Focus
// has no preference.
type Focus string

// The focuses.
const (
	Everything  Focus = "everything"
	Threads     Focus = "threads"
	ToolCalls   Focus = "tool-calls"
	Runs        Focus = "runs"
	Transcripts Focus = "transcripts"
	Paging      Focus = "paging"
	Retention   Focus = "retention"
)

// ListFocuses returns every focus.
func ListFocuses() []Focus {
	return []Focus{Threads, ToolCalls, Runs, Transcripts, Paging, Retention, Everything}
}

// methodsByFocus lists the methods of each focus. A repeated name increases its weight.
var methodsByFocus = map[Focus][]string{
	Threads: strings.Fields(`CreateThread GetThread GetThread ListThreads SetTitle UpdateThread PromoteThread SoftDeleteThread
		ForkThread ClaimActiveStream ClaimActiveStream SetActiveStream ClearActiveStream ThreadHeldByRun AppendMessage
		SetMessageToolResults SetMessageUI SetMessageFeedback TruncateFrom ReferencedMediaIDs LoadThreadForTurn`),
	ToolCalls: strings.Fields(`AppendMessage RecordToolCall RecordToolCall UpdateToolCall UpdateToolCall UpdateToolCall
		GetToolCallRunID ToolCallInput ToolCallOutcomes FailUnsettledToolCalls ToolCallApproval RememberedApprovals
		PagePendingApprovals GetThread TruncateFrom`),
	Runs: strings.Fields(`RecordRunStart RecordRunEnd RecordRunEnd GetRun RunDetail RunDetail PageRuns RecordGenuiCalls
		RecordGenuiCalls RecordUsage QuotaToday UsageBetween UsageByDay AppendMessage RecordToolCall`),
	Transcripts: strings.Fields(`OpenStream RecordChunks Flush Flush RecordTurns ChunksSince ChunksSince ReadChunks ReadTurns
		GetStream ListStreams Follow Follow TruncateBefore TruncateBefore TruncateTurnsBefore Sweep DeleteStream`),
	Paging: strings.Fields(`CreateThread AppendMessage RecordToolCall RecordRunStart OpenStream OpenStream SetTitle TruncateFrom
		PageThreads PageAllThreads PageMessages PageMessages PagePendingApprovals PageRuns PageStreams`),
	Retention: strings.Fields(`CreateThread AppendMessage RecordToolCall RecordRunStart RecordUsage RecordGenuiCalls RecordChunks
		RecordTurns Flush SoftDeleteThread SoftDeleteThread SetActiveStream Sweep PurgeThreads PurgeThreads EraseActor ExportActor`),
}

// insertMethods add records, and must be more frequent than the calls that remove them.
var insertMethods = strings.Fields(`CreateThread AppendMessage AppendMessage RecordToolCall RecordRunStart RecordUsage RecordChunks`)

func (f Focus) getWeight(op script.Op) int {
	if _, ok := op.Zero.(script.Configure); ok {
		return 0 // only the setup steps use it
	}
	countOccurrences := func(methods []string) int {
		return len(slices.DeleteFunc(slices.Clone(methods), func(method string) bool { return method != op.Method }))
	}
	return (1 + 10*countOccurrences(methodsByFocus[f])) * (1 + countOccurrences(insertMethods))
}

// creators has the call that creates each kind of entity.
var creators = map[entityKind]script.Call{
	threads: script.CreateThread{}, messages: script.AppendMessage{}, calls: script.RecordToolCall{},
	runs: script.RecordRunStart{}, streams: script.RecordChunks{},
}

// findPrerequisite returns the operation that creates an entity which op requires by
// id, if the store has none of that kind.
func (g *generator) findPrerequisite(op script.Op) (script.Op, bool) {
	callType := reflect.TypeOf(op.Zero)
	for _, field := range reflect.VisibleFields(callType) {
		info := newFieldInfo(callType, field)
		k, _ := getIDKind(info)
		if creator := creators[k]; creator != nil && creator.Op() != op.Name && !info.optional && len(g.state.ids[k]) == 0 {
			return script.DescribeCall(creator), true
		}
	}
	return op, false
}
