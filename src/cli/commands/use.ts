import { useHostPath } from '../../runtime/features/use/host-path.ts';
import type { Flags } from '../flags.ts';
import { handOver } from '../hand-over.ts';

/** `a3s use …` and `a3s install …` are the host's commands. It gets this terminal, and its exit code is ours. */
export async function runHost(
  words: string[],
  { output, quiet, offline, nonInteractive, debug }: Flags,
): Promise<void> {
  const switches = [
    quiet && '--quiet',
    offline && '--offline',
    nonInteractive && '--non-interactive',
    debug && '--debug',
  ];
  const args = [useHostPath(), '--output', output, ...switches.filter((each) => typeof each === 'string'), ...words];
  await handOver(process.execPath, args);
}
