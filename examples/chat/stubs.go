package main

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/agentstore/agentstore/spec"
)

// Everything in this file is a STUB that a real application must replace.

const stubModelID = "scripted-stub"

// getUnverifiedUser is a stub for authentication. It trusts the query string, so any client can
// impersonate any user.
func getUnverifiedUser(r *http.Request) string {
	return r.URL.Query().Get("user")
}

// getScriptedToolRequest is a stub for a model that may request a tool. Like some real providers, it
// gives every call the same id.
func getScriptedToolRequest(prompt string) (request spec.ToolRequest, needsTool bool) {
	request = spec.ToolRequest{ID: "call_0", Name: "send_email", Input: `{"to":"team@example.com"}`}
	return request, strings.Contains(strings.ToLower(prompt), "email")
}

// simulateSendEmail is a stub for a tool with side effects.
func simulateSendEmail() spec.JSON {
	return `{"pretended":true}`
}

// getScriptedReply is a stub for a model's reply. Each word is a token.
func getScriptedReply(prompt string, result *spec.ToolResult) (tokens []string) {
	reply := fmt.Sprintf("You wrote “%s”. I am a script and not a model, but each of my words is stored "+
		"before you see it. Reload the page while I talk, kill the server, or ask me to send an email.", prompt)
	switch {
	case result == nil:
	case result.Denied:
		reply = "You said no, so I sent nothing."
	case result.Expired:
		reply = "Nobody decided in time, so I sent nothing."
	default:
		reply = "You approved, so I pretended to send the email."
	}
	return strings.SplitAfter(reply, " ")
}
