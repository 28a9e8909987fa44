package code_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"a3s.local/code"
)

func TestABridgeThatCannotStart(t *testing.T) {
	fails(t, errorOf(code.Start(ctx, code.WithBridgePath(t.TempDir()+"/missing"))), code.CodeBridgeNotFound)
	_, err := code.Start(ctx, code.WithCommand("sh", "-c", "echo no luck >&2; exit 3"))
	fails(t, err, code.CodeBridgeClosed)
	equal(t, strings.Contains(err.Error(), "(exit status 3). no luck"), true)
	fails(t, errorOf(code.Start(ctx, code.WithCommand("head", "-c", "40000000", "/dev/zero"))), code.CodeFrameTooLarge)
	fails(t, errorOf(code.Create(ctx, "a = {")), code.CodeConfigInvalid)
}

func TestTheHandshakeFailsClosed(t *testing.T) {
	for from, to := range map[string]string{
		`"protocol_version":2`:       `"protocol_version":3`,
		`"event_protocol_version":1`: `"event_protocol_version":2`,
		`"session_undo",`:            "",
	} {
		fails(t, errorOf(code.Start(ctx, altered(from, to))), code.CodeProtocolMismatch)
	}
	fails(t, errorOf(code.Start(ctx, altered("{", "<"))), code.CodeProtocolError)
}

func TestCapabilities(t *testing.T) {
	capabilities := must(code.SDKCapabilities(ctx))
	equal(t, len(capabilities), 30)
	equal(t, capabilities[0].ID, "agent_runtime")
	bridge := must(code.Start(ctx))
	defer bridge.Close()
	equal(t, must(bridge.Handshake(ctx)).Schema, code.SDKCapabilitiesSchema())
}

func eventsThrough(t *testing.T, option code.Option) ([]code.Event, error) {
	agent := must(code.Create(ctx, "", option))
	defer agent.Close()
	return drain(must(must(agent.Session(ctx, t.TempDir(), nil)).Stream(ctx, "hi", nil)))
}

func TestUnknownEventTypesPassThrough(t *testing.T) {
	events := must(eventsThrough(t, altered(`"type":"turn_start"`, `"type":"from_the_future"`)))
	at := slices.IndexFunc(events, func(event code.Event) bool { return event.Type == "from_the_future" })
	equal(t, string(events[at].Payload), `{"turn":1}`)
}

func TestAnotherVersionOfEventsIsRefused(t *testing.T) {
	fails(t, errorOf(eventsThrough(t, altered(`"version":1,`, `"version":2,`))), code.CodeProtocolMismatch)
}

func TestADeadBridgeFailsWhatWaitsAndWhatFollows(t *testing.T) {
	bridge := must(code.Start(ctx))
	session := must(must(bridge.CreateAgent(ctx, "", nil)).Session(ctx, t.TempDir(), nil))
	stream := must(session.Stream(ctx, script(hang), nil))
	check(must(os.FindProcess(bridge.PID())).Kill())
	fails(t, errorOf(drain(stream)), code.CodeBridgeClosed)
	fails(t, errorOf(session.History(ctx)), code.CodeBridgeClosed)
	check(session.Close())
	check(bridge.Close())
}

func TestTheBrowser(t *testing.T) {
	equal(t, must(code.MoliRuntimeInfo(ctx, nil)).Version, "1.2.3.4")
	fails(t, errorOf(code.EnsureMoli(ctx, &code.HeadlessConfig{BrowserPath: t.TempDir()})), "use.browser.runtime_missing")
}
