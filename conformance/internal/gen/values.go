package gen

import (
	"math"
	"reflect"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

// A fieldInfo describes the struct field that a value is generated for.
type fieldInfo struct {
	structName, name string
	optional         bool
}

func newFieldInfo(owner reflect.Type, field reflect.StructField) fieldInfo {
	return fieldInfo{owner.Name(), field.Name, wire.IsOptional(field)}
}

// fillValue draws a valid value by its type and the name of its field, so a field that is
// added to the contract needs no generator of its own.
func (g *generator) fillValue(v reflect.Value, info fieldInfo) {
	if k, ok := createdKindByInput[info.structName]; ok && info.name == "ID" {
		v.SetString(g.drawNewID(k))
		return
	}
	if info.optional && !g.drawChance(getPresencePercent(info)) {
		return
	}
	if value := g.drawByType(v.Interface(), info); value != nil {
		v.Set(reflect.ValueOf(value))
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		g.fillValue(v.Elem(), fieldInfo{structName: info.structName, name: info.name})
	case reflect.Slice:
		n := drawChoice(g, 1, 1, 2, 3, 4, 0)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			g.fillValue(v.Index(i), fieldInfo{structName: info.structName, name: strings.TrimSuffix(info.name, "s")})
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			g.fillValue(value, newFieldInfo(v.Type(), field))
		}
	default:
		panic("gen: no generator for " + v.Type().String())
	}
}

// createdKindByInput maps an input type to the kind of entity that it creates.
var createdKindByInput = map[string]entityKind{"ThreadInput": threads, "Fork": threads, "MessageInput": messages, "UsageInput": others}

// getPresencePercent returns the probability that an optional field is set. It is higher for
// fields that relate records or affect queries.
func getPresencePercent(info fieldInfo) int {
	switch info.name {
	case "RunID", "Approver", "ActorRef", "ParentRunID", "Cost", "Size", "Limit", "MessageLimit", "Remember":
		return 70
	case "Source":
		return 97
	}
	return 30
}

func (g *generator) drawByType(zero any, info fieldInfo) any {
	switch zero.(type) {
	case bool:
		return true // an optional flag is false when it is omitted
	case *bool:
		return new(g.drawChance(75))
	case int:
		return drawChoice(g, 1, 2, 1, 2, 3, 0, spec.DefaultPageSize, math.MaxInt32)
	case int64:
		return g.drawCount()
	case string:
		if k, ok := getIDKind(info); ok {
			return g.drawExistingID(k)
		}
		return g.drawText()
	case time.Time:
		return g.drawTime()
	case spec.JSON:
		return g.drawJSON()
	case spec.Cost:
		return drawChoice(g, 0, 1, spec.Dollar/10, 1_286_710_001, spec.MaxCost)
	case spec.Day:
		if g.drawChance(10) {
			return drawChoice[spec.Day](g, "0001-01-01", "9999-12-31")
		}
		return spec.DayOf(g.now.AddDate(0, 0, drawChoice(g, 0, 0, -1, 1)))
	case spec.Cursor:
		return spec.Cursor("") // valid cursors come from earlier results
	case spec.Scope:
		return drawChoice(g, spec.InMessage(g.drawExistingID(messages)), spec.InRun(g.drawExistingID(runs)), spec.InThread(g.drawExistingID(threads)), spec.Scope{Everywhere: true})
	case spec.Inbox:
		return drawChoice(g, spec.Inbox{Approver: g.drawExistingID(actors)}, spec.Inbox{Requester: g.drawExistingID(actors)})
	case spec.Block:
		return drawChoice(g, spec.TextBlock(g.drawText()), spec.Block{ContentType: spec.ContentUnspecified},
			spec.Block{ContentType: spec.ContentDocument, DocumentReference: new(g.drawText())},
			spec.Block{ContentType: spec.ContentObject, Object: g.drawJSON()})
	case spec.TurnToolCall:
		return spec.TurnToolCall{
			ToolCallID: g.drawExistingID(calls), ToolName: g.drawText(), ElementID: drawChoice(g, "", g.drawExistingID(others)),
			Arguments: drawChoice(g, "{}", ` {"a": `+g.drawJSON()+"}"),
		}
	}
	if values := script.EnumValues[reflect.TypeOf(zero)]; values != nil {
		return drawChoice(g, values...)
	}
	return nil
}

func (g *generator) drawCount() int64 {
	if g.drawChance(6) {
		return drawChoice[int64](g, 255, 256, math.MaxInt32+1, spec.MaxCount-1, spec.MaxCount)
	}
	return int64(g.drawInt(10))
}

// getIDKind returns the kind of id that a field contains, and whether it contains one.
func getIDKind(info fieldInfo) (entityKind, bool) {
	switch name := info.name; {
	case name == "Stream", info.structName == "StreamInput" && name == "ID":
		return streams, true
	case strings.HasSuffix(name, "Ref"), name == "Approver", name == "Requester", info.structName == "Actor":
		return actors, true
	case strings.HasSuffix(name, "ThreadID"):
		return threads, true
	case strings.HasSuffix(name, "MessageID"):
		return messages, true
	case strings.HasSuffix(name, "RunID"), name == "Replacing":
		return runs, true
	case name == "ToolCallID":
		return calls, true
	}
	return others, strings.HasSuffix(info.name, "ID")
}

var edgeCaseTexts = []string{
	"", " ", "a\x00b", "\x00", "\xff", "\xed\xa0\x80", "caf\xc3", "é😀", "\r\n\t\x1b[2J", "null", "007", "1e3", `'; --"\`, "$set", "<b>&",
	strings.Repeat("é", spec.PreviewLength-1) + "😀 and more", strings.Repeat("\xff", spec.PreviewLength+1), strings.Repeat("long ", 1000),
}

func (g *generator) drawText() string {
	switch {
	case g.drawChance(30):
		return drawChoice(g, edgeCaseTexts...)
	case g.drawChance(10):
		return textGenerator.Draw(g.T, "text")
	}
	return drawChoice(g, "one", "two", "three")
}

var textGenerator = rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))

func (g *generator) drawJSON() spec.JSON {
	return drawChoice[spec.JSON](g, `1`, `{}`, `null`, `[]`, `"{}"`, `""`, `false`, ` null `, `-0`, `1.0`, `1e400`, `9007199254740993`,
		`{"z":1,"a":1.0,"h":"<"}`, `{"a":1,"a":2}`, `{"$ref":"#/a","a.b":1,"":3}`, `"\ud83d"`, `{"a\u0000b":"\u00e9é\/"}`,
		"{ \"a\" : [ 1 ,\r\n\t\"x  y\" ] }", "\"\u2028\"", `{"base64":"AA=="}`)
}
