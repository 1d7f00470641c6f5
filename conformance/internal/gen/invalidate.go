package gen

import (
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// invalidateField sets one field of a call, at any depth, to an invalid value. In a batch,
// that usually produces an invalid entry between valid ones.
func (g *generator) invalidateField(call any) {
	switch call.(type) {
	case *script.Import, *script.SumUsage:
		return // Import shares its records with the model, and SumUsage does not call the store
	}
	if edits := g.listInvalidations(reflect.ValueOf(call).Elem(), fieldInfo{}); len(edits) > 0 {
		drawChoice(g, edits...)()
	}
}

func (g *generator) listInvalidations(v reflect.Value, info fieldInfo) (edits []func()) {
	if invalidValues := g.listInvalidValues(v.Interface(), info); invalidValues != nil {
		return []func(){func() { v.Set(reflect.ValueOf(drawChoice(g, invalidValues...)).Convert(v.Type())) }}
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return g.listInvalidations(v.Elem(), info)
		}
	case reflect.Slice:
		for i := range v.Len() {
			edits = append(edits, g.listInvalidations(v.Index(i), fieldInfo{structName: info.structName, name: strings.TrimSuffix(info.name, "s")})...)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			edits = append(edits, g.listInvalidations(value, newFieldInfo(v.Type(), field))...)
		}
	}
	return edits
}

func (g *generator) listInvalidValues(value any, info fieldInfo) []any {
	switch value.(type) {
	case int:
		return []any{-1, math.MinInt32}
	case int64:
		return []any{int64(-1), int64(spec.MaxCount + 1), int64(spec.MaxCount + 2), int64(math.MaxInt64)}
	case spec.Cost:
		return []any{spec.Cost(-1), spec.MaxCost + 1}
	case time.Time:
		return []any{newDate(10000, 1, 1), newDate(0, 6, 1)}
	case spec.JSON:
		return []any{`{`, `{"a":1}x`, `1 2`, ` `, `NaN`, `{'a':1}`, "\"\xff\"", "\"a\nb\""}
	case spec.Day:
		return []any{"", "2027-1-2", "2027-02-30", "2027-01-02T00:00:00Z"}
	case spec.Cursor:
		return []any{"?", "AAAA"}
	case spec.Scope:
		return []any{spec.Scope{}, spec.Scope{ThreadID: "t1", Everywhere: true}, spec.InRun("a\x00")}
	case spec.ContentType:
		return []any{"text", spec.ContentText, spec.ContentUnspecified}
	case interface{ Valid() bool }:
		return []any{"", "unknown"}
	case string:
		if _, isID := getIDKind(info); isID {
			malformed := []any{"a\x00", "\xff", strings.Repeat("a", spec.MaxIDBytes+1)}
			if g.plan.NameIDs && info.name == "ID" {
				return malformed // an empty one would ask the store to generate it
			}
			return append(malformed, "")
		}
	}
	return nil
}
