// Package sample generates the data that benchmarks write. Its functions are deterministic, so a
// reader can check a result without keeping a copy.
package sample

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
	"uuid"

	"github.com/agentstore/agentstore/spec"
)

// MessageBytes and ChunkBytes are the sizes of a message's content and of a chunk's text.
const (
	MessageBytes = 1 << 10
	ChunkBytes   = 64
)

// CallID is the id of every tool call, because some providers reuse one id.
const CallID = "call_0"

// NewMessage returns the message at position in thread, without an id. The user and the assistant
// alternate, and each pair shares a run. Half of the assistant messages have usage, and a fifth have
// a tool call with its result.
func NewMessage(thread, position int) spec.MessageInput {
	turn := position / 2
	message := spec.MessageInput{
		Role:    spec.RoleUser,
		Content: GetContent(thread, position),
		RunID:   GetRunID(thread, turn),
	}
	if position%2 == 0 {
		return message
	}
	message.Role = spec.RoleAssistant
	if turn%2 == 0 {
		message.Usage = new(newTokenUsage(turn))
	}
	if turn%5 == 0 {
		message.ToolCalls, message.ToolResults = NewToolCall(turn)
	}
	return message
}

// GetContent returns the content of the message that [NewMessage] returns.
func GetContent(thread, position int) string { return GetText(thread*1_000_003+position, MessageBytes) }

// NewToolCall returns the nth tool call, and its result.
func NewToolCall(n int) ([]spec.ToolRequest, []spec.ToolResult) {
	order := strconv.Itoa(40_000 + n)
	input := spec.JSON(`{"order":` + order + `,"include":["items","shipment"]}`)
	output := spec.JSON(`{"order":` + order + `,"status":"shipped","items":[{"sku":"LMP-220","quantity":2}],"total":84.9}`)
	return []spec.ToolRequest{{ID: CallID, Name: "find_order", Input: input}},
		[]spec.ToolResult{{ID: CallID, Name: "find_order", Output: output}}
}

// NewUsage returns the usage of a turn, without an id.
func NewUsage(actor, threadID, runID string, turn int) spec.UsageInput {
	return spec.UsageInput{
		ThreadID: threadID, ActorRef: actor, RunID: runID, ModelID: "large-2",
		Purpose: spec.PurposeChat, Usage: newTokenUsage(turn), Cost: new(spec.Dollar / 250),
	}
}

func newTokenUsage(n int) spec.TokenUsage {
	return spec.TokenUsage{InputTokens: int64(900 + n%3000), OutputTokens: int64(200 + n%150)}
}

// NewChunks returns count chunks, starting at offset from.
func NewChunks(from, count int) []spec.Chunk {
	chunks := make([]spec.Chunk, count)
	for i := range chunks {
		chunks[i] = spec.Chunk{Offset: int64(from + i), Text: GetText(from+i, ChunkBytes)}
	}
	return chunks
}

// GetTitle returns the title of the nth thread.
func GetTitle(n int) string { return GetText(n, 24+n%16) }

// GetRunID returns the id of the run for turn in thread.
func GetRunID(thread, turn int) string { return GetID(turn, thread) }

// GetID returns an id in UUIDv7 format, which sorts by major and then minor.
func GetID(major, minor int) string {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], 0x019b<<48|uint64(major)<<16|0x7000)
	binary.BigEndian.PutUint64(id[8:], 1<<63|uint64(minor)<<32|hashInteger(major^minor)>>32)
	return id.String()
}

// corpusBytes is much larger than any engine's compression window.
const corpusBytes = 4 << 20

// GetText returns the nth text of size bytes, where size is at most 2 MiB. The text is prose with
// quotes, lists, numbers, code and non-ASCII characters.
func GetText(n, size int) string {
	corpus := getCorpus()
	for start := int(hashInteger(n) % uint64(len(corpus)-size)); ; start = (start + 1) % (len(corpus) - size) {
		if utf8.RuneStart(corpus[start]) && utf8.RuneStart(corpus[start+size]) {
			return corpus[start : start+size]
		}
	}
}

// hashInteger maps consecutive values of n to unrelated values.
func hashInteger(n int) uint64 { return rand.NewPCG(uint64(n), 1).Uint64() }

var getCorpus = sync.OnceValue(func() string {
	random := rand.New(rand.NewPCG(1, 2))
	frequency := rand.NewZipf(random, 1.1, 4, uint64(len(words)-1))
	pickCommonWord := func() string { return words[frequency.Uint64()] }
	pickAnyWord := func() string { return words[random.IntN(len(words))] }

	var text strings.Builder
	for text.Len() < corpusBytes {
		text.WriteString(sentenceStarts[random.IntN(len(sentenceStarts))])
		for range 4 + random.IntN(18) {
			switch random.IntN(80) {
			case 0:
				fmt.Fprintf(&text, " %d", random.IntN(100_000))
			case 1:
				fmt.Fprintf(&text, " `%s_%s(%s)`", pickAnyWord(), pickAnyWord(), pickAnyWord())
			case 2:
				fmt.Fprintf(&text, ` "%s %s"`, pickAnyWord(), pickAnyWord())
			case 3:
				fmt.Fprintf(&text, " %s/%s-%06x", pickAnyWord(), pickAnyWord(), random.IntN(1<<24))
			case 4, 5, 6, 7:
				text.WriteString(", " + pickCommonWord())
			default:
				text.WriteString(" " + pickCommonWord())
			}
		}
		text.WriteString(sentenceEnds[random.IntN(len(sentenceEnds))])
	}
	return text.String()
})

var (
	sentenceStarts = strings.Fields("I The This If You We It When Please Here Could That After Note So Before Each")
	sentenceEnds   = []string{". ", ". ", ". ", ". ", ". ", "? ", ".\n\n", ":\n- "}

	// The words are in descending order of frequency.
	words = strings.Fields(`the to a and of in is that it for you with on this be are as can not your or if
		will from at by have an was we so but which one all when should then there each more only also
		into than them would first after need use new what about two because before same any now last
		order file request customer error account change report value test time team data number list
		check update invoice result message service version page date price user question answer table
		payment delivery server query month week total address summary meeting contract budget review
		refund ticket release branch function column policy supplier schedule warehouse discount draft
		looks seems means shows returns contains failed passed missing expected already still again
		between without during against under through however instead although whether usually probably
		send find open close compare explain confirm approve cancel remove create describe calculate
		quarter revenue forecast shipment customs balance deadline proposal interview document section
		timeout connection certificate permission migration dependency configuration deployment library
		available different important possible previous following current original separate similar
		morning afternoon tomorrow yesterday Monday Thursday January September Lisbon Nairobi Toronto
		flight hotel booking passenger luggage platform recipe kitchen garden weather doctor insurance
		thanks sorry exactly roughly perhaps certainly unfortunately meanwhile otherwise therefore
		paragraph translation spreadsheet attachment signature percentage estimate threshold exception
		café naïve Zürich São résumé € → — ✅ 東京 résolu größer mañana`)
)
