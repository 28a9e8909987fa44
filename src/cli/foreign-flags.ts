/** Flags of Claude Code and Codex, and what to use in their place. */

type Advice = [flags: string, advice: string];

const GENERAL: Advice[] = [
  [
    '--dangerously-skip-permissions --allow-dangerously-skip-permissions --dangerously-bypass-approvals-and-sandbox --yolo',
    'Use --mode auto, which never asks and stays in the sandbox. --sandbox off lifts that too.',
  ],
  ['--permission-mode -a --ask-for-approval', 'Use --mode default, accept, plan or auto.'],
  ['--full-auto --approve-for-me --permission-prompts', 'Use --mode auto.'],
  ['-s --sandbox', 'Read-only is --mode plan, workspace-write is --mode accept, and full access is --sandbox off.'],
  ['--allowedTools --allowed-tools', "Use --allow once for each rule, as in --allow 'Bash(git *)'."],
  ['--disallowedTools --disallowed-tools --tools --restricted', 'Use --deny once for each rule, as in --deny Bash.'],
  ['--dangerously-bypass-hook-trust', 'Use --trust.'],
  ['--output-format', 'Use --output human, json or jsonl. jsonl takes the place of stream-json.'],
  [
    '--include-partial-messages --include-hook-events --forward-subagent-text',
    'Use --output jsonl, which has every event.',
  ],
  ['--input-format --replay-user-messages --permission-prompt-tool', 'Use `a3s bridge`, or an SDK.'],
  ['-o --output-last-message', 'Standard output holds only the last message: use > FILE.'],
  ['--json-schema', 'Use --output-schema.'],
  ['--max-budget-usd', 'Use --max-cost.'],
  ['--system-prompt --system-prompt-file --append-system-prompt-file', 'Use --append-system-prompt TEXT.'],
  ['-m', 'Use --model PROVIDER/ID.'],
  ['--oss --local-provider', 'Local servers are found by themselves: see `a3s model list`, and use --model.'],
  ['--fallback-model', 'Set fallback_models in the config.'],
  ['--cd', 'Use -C DIR.'],
  ['-d --debug-file', 'Use --debug, which prints the path of its log.'],
  ['-w', 'Use --worktree.'],
  ['--settings --setting-sources --profile --ignore-user-config', 'Use --config FILE.'],
  ['--mcp-config --strict-mcp-config', 'Use `a3s mcp add`, or a .mcp.json in the project.'],
  ['--plugin-dir --plugin-url', 'Use `a3s plugin install SOURCE`.'],
  ['--agent --agents', 'Put the agent in .claude/agents, and name it in the prompt.'],
  ['--last', 'Use -c, or `a3s resume` with no id.'],
  ['--session-id', 'a3s chooses the id. --json gives it as data.sessionId, for --resume.'],
  ['--fork-session', 'Use /fork in the chat.'],
  ['--ephemeral --no-session-persistence', 'Set storage_backend = "memory" in the config.'],
  ['--ide', 'Editors start `a3s acp`.'],
  ['--chrome', 'Use `a3s use browser`.'],
  ['--search', 'Leave it out: the web tools are on, unless you pass --offline.'],
  ['--skip-git-repo-check', 'Leave it out: a3s needs no repository.'],
  ['--no-alt-screen', "Leave it out: the chat prints into the terminal's scrollback."],
  ['--uncommitted', 'Leave it out: that is what `a3s review` reads by default.'],
  ['--commit', 'Check the commit out, and use `a3s review --base HEAD~`.'],
];

const MCP: Advice[] = [
  [
    '--client-id --client-secret --callback-port --oauth-client-id --oauth-client-secret',
    'Add the server, then fill in its oauth block with `a3s config edit`.',
  ],
];

export function adviceForFlag(flag: string, isOfMcpAdd = false): string | undefined {
  const advice = (isOfMcpAdd ? MCP : GENERAL).find(([flags]) => flags.split(' ').includes(flag))?.[1];
  return (
    advice ?? (isOfMcpAdd ? "The server's own command goes after --, as in `a3s mcp add NAME -- COMMAND`." : undefined)
  );
}
