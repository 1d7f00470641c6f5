package spec

import (
	"slices"
	"strings"
)

// A Rule is one invariant of the contract. The conformance suite exercises every rule, and
// each of its failures names the one that was violated.
type Rule struct {
	Name     string // stable, in the form "group/invariant"
	Sentence string
}

// Group returns the part of the name before the slash.
func (r Rule) Group() string {
	group, _, _ := strings.Cut(r.Name, "/")
	return group
}

func (r Rule) String() string { return r.Name + ": " + r.Sentence }

// Rules returns every rule, ordered by group.
func Rules() []Rule { return slices.Clone(rules) }

var rules []Rule

func defineRule(name, sentence string) Rule {
	rules = append(rules, Rule{name, sentence})
	return rules[len(rules)-1]
}

// Rules for every call.
var (
	RuleAtomicCall   = defineRule("call/atomic", "A call that returns an error changed nothing, unless the error is outcome_unknown, when it was applied completely or not at all.")
	RuleLinearizable = defineRule("call/linearizable", "Concurrent calls, through any handles, behave as if each ran alone at one instant between its start and its return.")
	RuleDurable      = defineRule("call/durable", "An acknowledged write survives reopening, a killed process and a power failure.")
	RulePureReads    = defineRule("call/pure-reads", "A read changes nothing.")
	RuleNoAliasing   = defineRule("call/no-aliasing", "Changing an argument after a call, or changing a result, never changes the store.")
	RuleErrors       = defineRule("call/errors", "An error has its kind, names the operation and the id, and contains no stored text.")
	RuleCancellation = defineRule("call/cancellation", "A call returns promptly once its context is done, and does not start if it is already done.")
	RuleClosed       = defineRule("call/closed", "Closing is safe at any moment, leaves nothing running, and makes every later call fail as closed.")
	RuleCorruption   = defineRule("call/corruption", "A stored value outside its domain is reported as corrupt, never replaced by a default.")
)

// Rules for values.
var (
	RuleExactText  = defineRule("value/exact-text", "Text is returned byte for byte, NUL and invalid UTF-8 included.")
	RuleOpaqueJSON = defineRule("value/opaque-json", "JSON is returned with only the white space between its tokens removed, and absent differs from null.")
	RuleIDs        = defineRule("value/ids", "Ids are compared bytewise, no character in them is special, and generated ones come from the id source.")
	RuleTimes      = defineRule("value/times", "Times are UTC in whole milliseconds, and the store's own come from its clock.")
	RuleAbsent     = defineRule("value/absent-is-not-zero", "An optional number that was omitted stays absent, and one that was zero stays zero.")
	RuleValidation = defineRule("value/validation", "A malformed argument is invalid, regardless of its size and of the stored state.")
	RuleLimits     = defineRule("value/limits", "A record or batch at its limit is stored, and one that exceeds it, initially or after a patch, is too large.")
)

// Rules for threads.
var (
	RuleThreadCreate = defineRule("thread/create", "A thread is created once, with its owner and settings, and its id is then reserved.")
	RuleThreadPatch  = defineRule("thread/patch", "A patch changes the settings that it names and keeps the others.")
	RuleUpdatedAt    = defineRule("thread/updated-at", "updatedAt is set by a new message, a rename, a patch and the promotion of a transient thread, and never decreases.")
	RuleThreadList   = defineRule("thread/list", "An actor's list contains their own regular threads, latest update first, each with a preview of its last message.")
	RuleSoftDelete   = defineRule("thread/soft-delete", "A soft-deleted thread, its messages and its calls are unknown, but their ids stay reserved.")
	RuleFork         = defineRule("thread/fork", "A fork is an independent copy up to a message, under new ids and without feedback, runs or calls.")
	RuleOneActiveRun = defineRule("thread/one-active-run", "A thread has at most one active run, which a claim or a clear replaces only when given its id.")
)

// Rules for messages.
var (
	RuleMessageOrder     = defineRule("message/order", "Messages are read in the order of recording, regardless of their times and ids.")
	RuleMessageRoundTrip = defineRule("message/round-trip", "Every field of a message is returned unchanged by each read that includes it.")
	RuleMessageRetry     = defineRule("message/idempotent-id", "Appending an id again in its thread returns the stored message, and in another thread is rejected.")
	RuleMessagePatch     = defineRule("message/patch", "Setting results, UI or feedback replaces that part of the message and nothing else.")
	RuleWindow           = defineRule("message/window", "A turn's window is the newest messages, oldest first, with only the fields that a turn reads.")
	RuleTruncateFrom     = defineRule("message/truncate", "Truncation removes a message, all later ones and their calls, and frees their ids.")
	RuleMedia            = defineRule("message/media", "A media id is referenced for an actor exactly while a message in one of their threads has it attached.")
)

// Rules for tool calls and approvals.
var (
	RuleCallKey               = defineRule("toolcall/first-record-wins", "A call is keyed by its message and its id, and recording that key again changes nothing.")
	RuleCallScope             = defineRule("toolcall/scope", "A lookup or update selects the newest call with that id in its scope, and no other.")
	RuleCallFirstTerminalWins = defineRule("toolcall/first-terminal-wins", "A call that is executed, rejected, failed or expired never changes again.")
	RuleCallUpdate            = defineRule("toolcall/update", "An update keeps what it omits, applies only if its condition is true, never changes a running call to waiting, and can be retried.")
	RuleCallExpiry            = defineRule("toolcall/expiry", "A request cannot be approved after it expires, and the store never expires one by itself.")
	RuleFailUnsettled         = defineRule("toolcall/fail-unsettled", "Failing a run's unsettled calls changes exactly those that are pending approval.")
	RuleApprovals             = defineRule("toolcall/approvals", "A message lists each call that has an approver, and lists it as approved only if it was allowed to run.")
	RuleRemembered            = defineRule("toolcall/remembered", "A tool is remembered in a thread exactly while an approved call of it in that thread has remember set.")
	RuleInbox                 = defineRule("toolcall/inbox", "An inbox contains exactly the waiting calls of its approver or requester, oldest first.")
)

// Rules for runs.
var (
	RuleRunStart             = defineRule("run/idempotent-start", "Starting a run again changes nothing, and is rejected if it has another thread or actor.")
	RuleRunFirstTerminalWins = defineRule("run/first-terminal-wins", "The first end settles a run, and a later one changes no field.")
	RuleRunEndFields         = defineRule("run/end-fields", "A run keeps its error only if it failed, and its model and time to first text only if it completed.")
	RuleRunDetail            = defineRule("run/detail", "A run's detail contains exactly the messages, calls, usage, telemetry and children that refer to it, oldest first.")
	RuleRunList              = defineRule("run/list", "A list of runs contains exactly those that match its filter, newest first.")
	RuleTelemetry            = defineRule("run/telemetry", "Telemetry is recorded in atomic batches, and the last write for a run's call wins.")
)

// Rules for usage.
var (
	RuleUsageTotals = defineRule("usage/totals", "Totals are the exact sums of an actor's own rows over days in UTC, and saturate rather than wrap.")
	RuleUsageRetry  = defineRule("usage/idempotent-id", "A usage id counts once for its actor.")
	RuleUsageByDay  = defineRule("usage/by-day", "The report by day and model splits the same rows that the totals sum.")
)

// Rules for transcripts.
var (
	RuleStreamLifecycle   = defineRule("transcript/lifecycle", "The call that opens a stream fixes its lifecycle and owner, and a write with another lifecycle is rejected.")
	RuleIdempotentOffsets = defineRule("transcript/idempotent-offsets", "The first write of an offset wins, and later ones change and count nothing.")
	RuleAtomicBatch       = defineRule("transcript/atomic-batch", "A batch is stored completely or not at all, and a failed one does not open its stream.")
	RuleStreamCounters    = defineRule("transcript/counters", "A stream's counters describe its retained chunks, and its next offset never decreases.")
	RuleFlush             = defineRule("transcript/flush", "A flush stores the chunks, advances the next offset and completes an ephemeral stream atomically.")
	RuleFinalEnd          = defineRule("transcript/final-end", "A completed stream never grows past its end, though holes may be filled and turns added.")
	RuleSince             = defineRule("transcript/since", "Reading from an offset returns the retained chunks in order, and reports how many offsets are missing.")
	RuleTurns             = defineRule("transcript/turns", "Turns are kept by sequence, the first write winning, and never affect the chunks.")
	RuleStreamList        = defineRule("transcript/list", "Streams are listed by creation time and then id, and counted exactly.")
	RuleFollow            = defineRule("transcript/follow", "A follower receives each chunk once, in ascending order, receives an event for skipped offsets, and ends with the stream or its context.")
)

// Rules for paging.
var (
	RulePaging       = defineRule("paging/complete", "Iterating over a list by its cursors returns each item once and in order, even if timestamps are equal.")
	RuleStableCursor = defineRule("paging/stable-cursor", "A cursor keeps its position when items are added or removed, and is rejected by another kind of list.")
)

// Rules for retention.
var (
	RuleFloor        = defineRule("retention/floor", "Truncating a long-lived stream deletes the entries below the floor, and no retry restores them.")
	RuleSweep        = defineRule("retention/sweep", "A sweep removes exactly the streams completed before the retention period, with their chunks and turns.")
	RuleDeleteStream = defineRule("retention/delete-stream", "A deleted stream leaves no data, and its id can be reused.")
	RulePurge        = defineRule("retention/purge", "A purge removes exactly the threads deleted, or transient and idle, before its time.")
	RuleErase        = defineRule("retention/erase", "Erasing an actor removes everything they own and nothing else.")
	RuleDryRun       = defineRule("retention/dry-run", "A dry run returns the same result as the real call, and removes nothing.")
	RuleLargeChanges = defineRule("retention/any-size", "Forks, truncations, sweeps, purges and erasures are atomic at any size.")
)

// Rules for export, import and verification.
var (
	RuleExport = defineRule("transfer/export", "An export is one snapshot of everything stored, or of everything one actor owns, in a fixed order.")
	RuleImport = defineRule("transfer/import", "An import makes an empty store behave like the exported one, or else changes nothing.")
	RuleVerify = defineRule("transfer/verify", "A store that was changed only through the contract verifies without a problem.")
)
