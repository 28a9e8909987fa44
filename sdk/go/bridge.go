// Package code is the Go client of a3s, a coding agent. It drives `a3s bridge`, and needs only the standard library.
//
// A [Bridge], an [Agent] and a [Session] are safe for concurrent use. Ending a call's context interrupts the run
// that the call started. Every error is an [*Error].
package code

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const handshakeTimeout = 30 * time.Second

// Bridge is one `a3s bridge` process, which any number of agents may share.
type Bridge struct{ remote }

// Agent is a configuration, and the sessions that run under it.
type Agent struct {
	remote
	ownsBridge bool
}

// Session is one conversation in one workspace.
type Session struct {
	remote
	id string
}

// Option says how the bridge is started.
type Option func(*launch)

type launch struct {
	command, env []string
	dir          string
}

// WithBridgePath names the a3s program. By default it is $A3S_CODE_BRIDGE, $A3S_CODE_GO_BRIDGE, or a3s on PATH.
func WithBridgePath(path string) Option { return WithCommand(path, "bridge") }

// WithCommand gives the whole command that starts the bridge.
func WithCommand(program string, args ...string) Option {
	return func(l *launch) { l.command = append([]string{program}, args...) }
}

// WithEnv gives the bridge's whole environment, as "KEY=value". By default it is this process's.
func WithEnv(env []string) Option { return func(l *launch) { l.env = env } }

// WithDir gives the folder in which the bridge discovers config and resolves relative paths.
func WithDir(dir string) Option { return func(l *launch) { l.dir = dir } }

// Start starts a bridge. It fails closed: the bridge must have this client's versions, and every operation.
// The context bounds only the start.
func Start(ctx context.Context, options ...Option) (*Bridge, error) {
	l := launch{command: []string{cmp.Or(os.Getenv("A3S_CODE_BRIDGE"), os.Getenv("A3S_CODE_GO_BRIDGE"), "a3s"), "bridge"}}
	for _, option := range options {
		option(&l)
	}
	process := exec.Command(l.command[0], l.command[1:]...)
	process.Env, process.Dir = l.env, l.dir
	c, err := connect(process)
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(handshakeTimeout, func() {
		c.end(failure(CodeBridgeClosed, "The bridge gave no handshake in %v.", handshakeTimeout))
	}).Stop()
	bridge := &Bridge{remote{connection: c}}
	if err := bridge.greet(ctx); err != nil {
		c.end(failure(CodeBridgeClosed, "The bridge is closed."))
		return nil, err
	}
	return bridge, nil
}

func (b *Bridge) greet(ctx context.Context) error {
	offer, err := call[Handshake](ctx, &b.remote, "sdk_capabilities", nil)
	if err != nil {
		return err
	}
	if offer.ProtocolVersion != protocolVersion || offer.EventProtocolVersion != EventEnvelopeV1Version {
		return failure(CodeProtocolMismatch, "The bridge has protocol version %d and event version %d.",
			offer.ProtocolVersion, offer.EventProtocolVersion).suggest(sameVersion)
	}
	isOffered := func(name string) bool { return slices.Contains(offer.Operations, name) }
	if missing := slices.DeleteFunc(slices.Clone(operations), isOffered); len(missing) > 0 {
		return failure(CodeProtocolMismatch, "The bridge lacks %s.", strings.Join(missing, ", ")).suggest(sameVersion)
	}
	return nil
}

// Create starts a bridge that ends with this agent. The source is ACL text or the path of an .acl file.
// With "", config is discovered.
func Create(ctx context.Context, configSource string, options ...Option) (*Agent, error) {
	bridge, err := Start(ctx, options...)
	if err != nil {
		return nil, err
	}
	agent, err := bridge.CreateAgent(ctx, configSource, nil)
	if err != nil {
		bridge.connection.close()
		return nil, err
	}
	agent.ownsBridge = true
	return agent, nil
}

// SDKCapabilities gives all 30 capabilities, and whether each works here. It starts a bridge to ask.
func SDKCapabilities(ctx context.Context, options ...Option) ([]SDKCapability, error) {
	offer, err := callOnce[Handshake](ctx, options, "sdk_capabilities", nil)
	return offer.Capabilities, err
}

// MoliRuntimeInfo says which headless browser a3s would use. It starts a bridge to ask, and downloads nothing.
func MoliRuntimeInfo(ctx context.Context, config *HeadlessConfig, options ...Option) (BrowserStatus, error) {
	return callOnce[BrowserStatus](ctx, options, "moli_runtime_info", params{"config": config})
}

// EnsureMoli gives the path of a working headless browser. Where there is none, it installs the managed one.
func EnsureMoli(ctx context.Context, config *HeadlessConfig, options ...Option) (string, error) {
	return callOnce[string](ctx, options, "ensure_moli", params{"config": config})
}

// callOnce makes one call in a bridge of its own.
func callOnce[T any](ctx context.Context, options []Option, operation string, args params) (result T, err error) {
	bridge, err := Start(ctx, options...)
	if err != nil {
		return result, err
	}
	defer bridge.Close()
	return call[T](ctx, &bridge.remote, operation, args)
}

// SDKCapabilitiesSchema names the format of [SDKCapability].
func SDKCapabilitiesSchema() string { return "a3s-code/sdk-capabilities/v2" }

// HarnessHost names a component of a [HarnessRecipe]: intent_stamp, or the id of one of the session's HostParts.
func HarnessHost(id string) string { return "host:" + id }

// PID is the id of the bridge's process.
func (b *Bridge) PID() int { return b.connection.process.Process.Pid }

// Close ends the bridge and every process that it started, and waits for that.
func (b *Bridge) Close() error {
	b.connection.close()
	return nil
}

// Close closes the agent's sessions, and the bridge if [Create] started it.
func (a *Agent) Close() error {
	if a.ownsBridge {
		defer a.connection.close()
	}
	return a.close("agent_close")
}

// ID names the session in its store.
func (s *Session) ID() string { return s.id }

// Run is [Session.Send] with no options.
func (s *Session) Run(ctx context.Context, prompt string) (*RunResult, error) {
	return s.Send(ctx, prompt, nil)
}

// Close ends the run and every process that the session started. It may be called again.
func (s *Session) Close() error { return s.close("session_close") }

// close takes no context, since it is needed most when one has ended.
func (r *remote) close(operation string) error {
	if err := run(context.Background(), r, operation, nil); !errors.Is(err, CodeBridgeClosed) {
		return err
	}
	return nil
}

func openAgent(ctx context.Context, r *remote, operation string, args params) (*Agent, error) {
	opened, err := call[map[string]string](ctx, r, operation, args)
	if err != nil {
		return nil, err
	}
	return &Agent{remote: remote{r.connection, params{"agent_id": opened["agent_id"]}}}, nil
}

func openSession(ctx context.Context, r *remote, operation string, args params) (*Session, error) {
	opened, err := call[map[string]string](ctx, r, operation, args)
	if err != nil {
		return nil, err
	}
	return &Session{remote{r.connection, params{"session_handle": opened["session_handle"]}}, opened["session_id"]}, nil
}
