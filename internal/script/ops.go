package script

import (
	"reflect"
	"regexp"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

// Op describes one type of [Call].
type Op struct {
	Name     string       // in a script: "transcript.record"
	Method   string       // of the call's type and of its method or function in spec: "RecordChunks"
	Role     reflect.Type // the interface that declares Method, or nil if none does
	ReadOnly bool
	Zero     Call // the call without arguments
}

// IsSupportedBy reports whether store implements the operation's role, which [spec.Store] need not embed.
func (op Op) IsSupportedBy(store spec.Store) bool {
	return op.Role == nil || reflect.TypeOf(store).Implements(op.Role)
}

// ListOps returns every operation, grouped by role.
func ListOps() []Op { return slices.Clone(ops) }

// DescribeCall returns the operation of call.
func DescribeCall(call Call) Op { return opsByName[call.Op()] }

var (
	ops       = append(roleOps, describeOps(nil, ClearActiveRun{}, SumUsage{}, Reopen{}, Configure{})...)
	opsByName = map[string]Op{}
)

func init() {
	for _, op := range ops {
		opsByName[op.Name] = op
	}
}

// readOnlyMethod matches the verbs that start the name of a read, and then the reads
// whose released names have no verb. Package gen tests it against the model.
var readOnlyMethod = regexp.MustCompile(`^(Count|Export|Follow|Get|List|Load|Page|Read|Search|Sum|Verify)([A-Z]|$)|` +
	`^(ChunksSince|DefaultAgentForThread|EphemeralRetention|PersonaForThread|QuotaToday|ReferencedMediaIDs|RememberedApprovals|` +
	`RunDetail|ThreadHeldByRun|ThreadOfMessage|ToolCallApproval|ToolCallInput|ToolCallOutcomes|UsageBetween|UsageByDay)$`)

func describeOps(role reflect.Type, calls ...Call) (described []Op) {
	for _, call := range calls {
		method := reflect.TypeOf(call).Name()
		described = append(described, Op{call.Op(), method, role, readOnlyMethod.MatchString(method), call})
	}
	return described
}
