import type { Restart } from '../tui/host.ts';
import type { Flags } from './flags.ts';
import { handOver } from './hand-over.ts';

/** Goes on with a chat that has just closed, in another version of a3s. */
export async function restart({ command: [program, ...first], session }: Restart, flags: Flags): Promise<void> {
  const { config, sandbox, color, verifier, offline, trust, debug } = flags;
  // A saved session knows its own model, effort and mode.
  const { model, effort, mode } = session.isSaved ? ({} as Flags) : session.settings;
  const options = Object.entries({
    config,
    sandbox,
    color,
    verifier,
    offline,
    trust,
    debug,
    model,
    effort,
    mode,
    'append-system-prompt': flags.appendSystemPrompt,
  }).flatMap(([name, value]) => (value === true ? `--${name}` : value ? `--${name}=${value}` : []));
  const lists = { 'allow-host': flags.allowHost, 'add-dir': flags.addDir, allow: flags.allow, deny: flags.deny };
  for (const [name, values = []] of Object.entries(lists)) options.push(...values.map((value) => `--${name}=${value}`));
  const args = [...first, ...options, 'code', ...(session.isSaved ? ['resume', session.id] : [])];

  // From Node 22.15 a process can become another. Otherwise this one has to stay, and wait.
  const { execve } = process as { execve?(file: string, args: string[], env: NodeJS.ProcessEnv): never };
  if (execve && process.platform !== 'win32')
    process.on('exit', () => execve(program, [program, ...args], { ...process.env }));
  else {
    process.stdin.destroy();
    await handOver(program, args);
  }
}
