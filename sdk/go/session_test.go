package code_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"a3s.local/code"
)

func TestARunChangesAFileAndIsUndone(t *testing.T) {
	session := open(t, code.SessionOptions{})
	const text = "你好 <\u2028> 😀\n"
	result := must(session.Send(ctx, script(call("write", object{"file_path": "a.txt", "content": text}), "Written."), nil))
	equal(t, result.Text, "Written.")
	equal(t, result.ToolCallsCount, 1)
	path := filepath.Join(must(session.Workspace(ctx)), "a.txt")
	equal(t, string(must(os.ReadFile(path))), text)
	history := must(session.History(ctx))
	equal(t, history[len(history)-1].Content[0].Text, "Written.")
	equal(t, must(must(session.Files(ctx)).Recv())[0], "a.txt")
	equal(t, must(session.Undo(ctx, nil)).Paths[0].Path, "a.txt")
	equal(t, errors.Is(errorOf(os.Stat(path)), os.ErrNotExist), true)
	equal(t, must(session.Undo(ctx, nil)), nil)
}

func TestAStreamLargerThanItsWindowArrivesWhole(t *testing.T) {
	session := open(t, code.SessionOptions{})
	events := must(drain(must(session.Stream(ctx, script(object{"deltas": 300, "size": 10_000}), nil))))
	size := 0
	for _, event := range events {
		if event.Type == code.EventTextDelta {
			size += len(event.Text())
		}
	}
	equal(t, size, 3_000_000)
	equal(t, events[len(events)-1].Metadata.SessionID, session.ID())
}

func TestContextsInterruptTheRun(t *testing.T) {
	session := open(t, code.SessionOptions{})
	brief, stop := context.WithTimeout(ctx, 200*time.Millisecond)
	defer stop()
	_, err := session.Send(brief, script(hang), nil)
	fails(t, err, code.CodeDeadlineExceeded)
	equal(t, errors.Is(err, context.DeadlineExceeded), true)

	cancellable, cancel := context.WithCancel(ctx)
	stream := must(session.Stream(cancellable, script(hang), nil))
	fails(t, errorOf(session.Stream(ctx, "more", nil)), code.CodeSessionBusy)
	cancel()
	_, err = drain(stream)
	fails(t, err, code.CodeCancelled)
	equal(t, errors.Is(err, context.Canceled), true)

	for range must(session.Stream(ctx, script(hang), nil)).All() {
		break
	}
	equal(t, must(session.Send(ctx, script("Next."), nil)).Text, "Next.")
}

func TestAnUnreadStreamHoldsUpNoOther(t *testing.T) {
	session := open(t, code.SessionOptions{})
	unread := must(session.Stream(ctx, script(object{"deltas": 100_000, "size": 50_000}), nil))
	equal(t, must(open(t, code.SessionOptions{}).Send(ctx, script("Free."), nil)).Text, "Free.")
	for must(session.RunControlSnapshot(ctx)) != nil {
		time.Sleep(10 * time.Millisecond)
	}
	fails(t, errorOf(drain(unread)), code.CodeSlowConsumer)
}

func TestGoroutinesShareAnAgent(t *testing.T) {
	var group sync.WaitGroup
	answers := make([]string, 16)
	for n := range answers {
		session := open(t, code.SessionOptions{})
		group.Add(1)
		go func() {
			defer group.Done()
			answers[n] = must(session.SendPrompt(ctx, code.Prompt{Text: script(fmt.Sprint("Answer ", n))}, nil)).Text
		}()
	}
	group.Wait()
	for n, answer := range answers {
		equal(t, answer, fmt.Sprint("Answer ", n))
	}
}

func TestAnApprovalIsAnsweredFromTheStream(t *testing.T) {
	session := open(t, code.SessionOptions{Mode: "default", ConfirmationPolicy: &code.ConfirmationPolicy{Enabled: code.Ptr(true)}})
	prompt := script(call("write", object{"file_path": "a.txt", "content": "a"}), "$RESULT")
	var last code.Event
	for event, err := range must(session.Stream(ctx, prompt, nil)).All() {
		if last = must(event, err); event.Type == code.EventConfirmationRequired {
			must(session.ConfirmToolUse(ctx, must(session.PendingConfirmations(ctx))[0].ToolID, false, "not today", ""))
		}
	}
	equal(t, strings.Contains(last.Text(), "not today"), true)
}

func TestASessionResumesFromEachKindOfStore(t *testing.T) {
	var kept []object
	for _, store := range []code.SessionStoreChoice{
		{Type: "file", Dir: t.TempDir()},
		{Type: "memory"},
		{
			Type: "custom",
			Load: func(context.Context, code.SessionKey) ([]object, error) { return kept, nil },
			Append: func(_ context.Context, _ code.SessionKey, entries []object) error {
				kept = append(kept, entries...)
				return nil
			},
		},
	} {
		fails(t, errorOf(agent.ResumeSession(ctx, "nobody", code.ResumeOptions{SessionStore: store})), code.CodeSessionNotFound)
		first := open(t, code.SessionOptions{SessionStore: &store})
		must(first.Send(ctx, "Remember the heron.", nil))
		check(first.Close())
		second := must(agent.ResumeSession(ctx, first.ID(), code.ResumeOptions{SessionStore: store}))
		equal(t, strings.Contains(must(second.Send(ctx, script("$REQUEST"), nil)).Text, "heron"), true)
		check(second.Close())
	}
}

func TestWrongArgumentsHaveCodes(t *testing.T) {
	session := open(t, code.SessionOptions{})
	fails(t, errorOf(agent.Session(ctx, t.TempDir(), &code.SessionOptions{Mode: "yolo"})), code.CodeInvalidArgument)
	cycle := object{}
	cycle["self"] = cycle
	for _, args := range []object{{"channel": make(chan int)}, cycle} {
		fails(t, errorOf(session.GovernedTool(ctx, "read", args)), code.CodeInvalidArgument)
	}
	fails(t, errorOf(session.Send(ctx, strings.Repeat("x", 32<<20), nil)), code.CodeFrameTooLarge)
	check(session.Close())
	fails(t, errorOf(session.Send(ctx, "hi", nil)), code.CodeSessionClosed)
}

func TestEventsHaveTheirDeclaredTypes(t *testing.T) {
	prompt := script(call("write", object{"file_path": "a.txt", "content": "a"}), call("bash", object{"command": "exit 3"}))
	var ends []code.ToolMetadata
	for _, event := range must(drain(must(open(t, code.SessionOptions{}).Stream(ctx, prompt, nil)))) {
		switch data := must(event.Data()).(type) {
		case code.ToolEndEvent:
			ends = append(ends, data.Metadata)
		case nil:
			t.Fatalf("%s has no type", event.Type)
		}
	}
	// Both have camelCase keys in an event.
	equal(t, ends[0].Diffs[0].Hunks[0].NewStart, 1)
	equal(t, *ends[1].ExitCode, 3)
	equal(t, must(code.Event{Type: "from_the_future"}.Data()), nil)
}

func TestCanUseToolAnswersApprovals(t *testing.T) {
	approve := func(_ context.Context, name string, input object, _ code.CanUseToolContext) (code.PermissionResult, error) {
		if name == "write" && input["file_path"] == "yes.txt" {
			return code.PermissionResult{Behavior: "allow"}, nil
		}
		return code.PermissionResult{Behavior: "deny", Message: "Nope."}, nil
	}
	write := func(path string) object { return call("write", object{"file_path": path, "content": "a"}) }
	session := open(t, code.SessionOptions{Mode: "default", CanUseTool: approve})
	result := must(session.Run(ctx, script(write("yes.txt"), write("no.txt"), "$RESULT")))
	equal(t, strings.Contains(result.Text, "Nope."), true)
	equal(t, strings.Join(result.Verification.ChangedFiles, " "), "yes.txt")
}

func TestAFolderStandsForAStore(t *testing.T) {
	dir, memories := t.TempDir(), t.TempDir()
	first := open(t, code.SessionOptions{FileSessionStoreDir: dir, FileMemoryDir: memories})
	must(first.RememberSuccess(ctx, "Fishing", []string{}, "A trout"))
	equal(t, len(must(os.ReadDir(memories))) > 0, true)
	must(first.Run(ctx, "Remember the heron."))
	check(first.Close())
	second := must(agent.ResumeSession(ctx, first.ID(), code.ResumeOptions{FileSessionStoreDir: dir}))
	defer second.Close()
	equal(t, strings.Contains(must(second.Run(ctx, script("$REQUEST"))).Text, "heron"), true)
}

func TestADecisionGoesIntoTheGraph(t *testing.T) {
	classify := func(context.Context, code.EngineQuestion) (map[string]float64, error) {
		return map[string]float64{"bird": 0.9, "fish": 0.1}, nil
	}
	session := open(t, code.SessionOptions{DecisionEngine: &code.DecisionEngine{ID: "birds", Classify: classify}})
	question := code.DecisionQuestion{Type: "choice", Instructions: "What is it?", Criteria: object{"bird": "It flies.", "fish": "It swims."}}
	reply := must(session.Decide(ctx, code.DecisionRequest{State: "A heron", Questions: map[string]code.DecisionQuestion{"kind": question}}))
	add := code.GraphOperation{Op: "add_object", ID: "heron", Type: reply.Answers["kind"].Choice}
	must(session.GraphProposePatch(ctx, code.GraphPatch{Operations: []code.GraphOperation{add}}, ""))
	equal(t, must(session.StateGraph(ctx, "")).Objects["heron"].Type, "bird")
}
