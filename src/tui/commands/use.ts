import { plural } from '../../runtime/base/strings.ts';
import type { UseStatus } from '../../runtime/features/use/capabilities.ts';
import { A3sError } from '../../runtime/index.ts';
import { wrap } from '../../text/measure.ts';
import { plain } from '../../text/sanitize.ts';
import type { Chat } from '../chat.ts';

type Capability = UseStatus['capabilities'][number];

export async function showUse(chat: Chat, argument: string): Promise<void> {
  const verb = argument.trim().toLowerCase() || 'status';
  if (verb !== 'status' && verb !== 'repair')
    throw new A3sError('INVALID_ARGUMENT', 'Use /use, /use status or /use repair.');
  const status = await (await chat.session.extension('use')).status();
  const { columns } = chat.surface.screen();
  // What is indented stays so when it wraps.
  const wrapIndented = (line: string, indent = /^ */.exec(line)?.[0] ?? '') =>
    wrap(line.trimStart(), columns - indent.length).map((row) => indent + row);
  chat.note(
    (verb === 'status' ? describe(status) : guidance(status)).flatMap((line) => wrapIndented(plain(line))).join('\n'),
  );
}

function describe({ host, generation, revision, converged, capabilities }: UseStatus): string[] {
  return [
    `A3S Use ${host.version} · ${host.path}`,
    `registry ${converged ? 'converged' : 'not converged'} · generation ${generation} · revision ${revision.slice(0, 12)}`,
    ...capabilities.flatMap(({ id, version, enabled, readiness, message, server, skill }) => {
      const tools = server?.state === 'ready' ? `connected, ${plural(server.tools.length, 'tool')}` : server?.summary;
      const parts = [`MCP ${tools ?? 'off'}`, skill && `skill ${skill === 'loaded' ? 'verified, loaded' : skill}`];
      return [
        `${id} ${version} · ${enabled ? readiness : 'disabled'}`,
        `  ${message}`,
        `  ${parts.filter(Boolean).join(' · ')}`,
      ];
    }),
  ];
}

function guidance({ capabilities }: UseStatus): string[] {
  const steps = capabilities.flatMap((each) => stepsFor(each).map((step) => `${each.id}: ${step}`));
  return steps.length > 0 ? [...steps, 'Nothing was changed.'] : ['Nothing needs repair.'];
}

function stepsFor({ id, route, enabled, readiness, message, suggestions = [], server }: Capability): string[] {
  if (!enabled) return [`It is disabled. Run \`a3s use extension enable ${id.replace('use/', '')}\`.`];
  if (readiness !== 'ready') return [[message, ...suggestions].join(' ')];
  return server?.state === 'failed' ? [`${server.summary} Try /mcp reconnect use_${route}.`] : [];
}
