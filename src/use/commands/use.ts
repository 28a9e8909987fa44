import { type Command, InvalidArgumentError } from 'commander';
import type { Capability, Registry } from '../../runtime/features/use/protocol.ts';
import { runExtension } from '../extensions/run.ts';
import { extensionNamed, findExtension, installedExtensions, setEnabled } from '../extensions/store.ts';
import { DOMAINS } from '../host/domains.ts';
import { isBuiltIn, openDomain, unknownRoute } from '../host/host.ts';
import { describeExtension, snapshot, watch } from '../server/registry.ts';
import { setAction } from './action.ts';
import { doctor, runDoctor } from './doctor.ts';

const rowOf = ({ id, version, route, enabled, readiness, surfaces }: Capability) =>
  `${id} ${version}  ${enabled ? readiness : 'disabled'}  route ${route}  ${surfaces.join(', ')}`;
const tableOf = ({ generation, revision, capabilities }: Registry) =>
  [`generation ${generation}, revision ${revision}`, ...capabilities.map(rowOf)].join('\n');

function count(value: string): number {
  if (/^\d{1,15}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('It must be a whole number.');
}

/** `route` is the word after `use`. Only that domain is loaded to learn its verbs. */
export async function addUse(program: Command, route = ''): Promise<void> {
  const use = program.command('use').description('a browser, Office files and OCR: check, extend and run them');
  setAction(use.command('doctor [domain]').description('say what is ready'), ({ operands: [domain] }) =>
    doctor(domain),
  );
  addCapability(use.command('capability').description('read the registry'));
  addExtension(use.command('extension').description('list, inspect, enable and disable extensions'));

  const serve = use.command('mcp').description('run an MCP server').command('serve <target>');
  setAction(serve.description("serve a route's tools on standard input and output"), async ({ operands, signal }) => {
    const [target = ''] = operands;
    const extension = findExtension(target);
    if (extension) return runExtension(extension, 'mcp', extension.mcp?.args ?? [], signal);
    const [{ serve }, domain] = await Promise.all([import('../server/serve.ts'), openDomain(target)]);
    return void (await serve(domain, signal));
  });

  for (const name of Object.keys(DOMAINS)) {
    const parent = use.command(name).description(`check and use ${name}`);
    setAction(parent.command('doctor').description('say whether it is ready'), () => runDoctor(name));
    for (const verb of (name === route && (await openDomain(name)).verbs) || []) {
      const command = parent.command(verb.usage, { hidden: verb.hidden }).description(verb.description);
      for (const option of verb.options ?? []) command.option(...option);
      setAction(command, (work) => verb.run(work.operands, command.opts(), work));
    }
  }

  const isKnown = isBuiltIn(route) || use.commands.some((each) => each.name() === route);
  if (isKnown || !/^(?!help$)\w\S*$/.test(route)) return;
  const other = use.command(route).argument('[words...]').allowUnknownOption().helpOption(false);
  setAction(other, async ({ operands, options, signal }) => {
    const extension = findExtension(route);
    if (!extension) throw unknownRoute(route);
    if (operands.join(' ') === 'doctor') return runDoctor(route);
    return runExtension(extension, 'cli', options.output === 'json' ? [...operands, '--json'] : operands, signal);
  });
}

function addCapability(parent: Command): void {
  setAction(parent.command('snapshot').description('print it'), async () => {
    const registry = await snapshot();
    return { data: { registry }, text: tableOf(registry) };
  });
  const command = parent
    .command('watch')
    .description('wait for it to change')
    .option('--after-generation <n>', 'the generation that you have seen', count)
    .option('--after-revision <sha256>', 'the revision that you have seen')
    .option('--timeout-ms <n>', 'how long to wait', count, 30_000);
  setAction<{ afterGeneration?: number; afterRevision?: string; timeoutMs: number }>(
    command,
    async ({ options, signal }) => {
      const seen = { generation: options.afterGeneration, revision: options.afterRevision };
      const data = await watch(seen, options.timeoutMs, signal);
      return { data, text: data.changed ? tableOf(data.registry) : 'Nothing has changed.' };
    },
  );
}

function addExtension(parent: Command): void {
  setAction(parent.command('list').description('list the installed ones'), async () => {
    const extensions = installedExtensions().map(describeExtension);
    return { data: { extensions }, text: extensions.map(rowOf).join('\n') || 'No extension is installed.' };
  });
  setAction(
    parent.command('inspect <id>').description("print one's manifest and state"),
    async ({ operands: [id = ''] }) => {
      const { digests, ...manifest } = extensionNamed(id);
      const extension = describeExtension({ ...manifest, digests });
      return {
        data: { extension, manifest },
        text: [rowOf(extension), extension.message, JSON.stringify(manifest, null, 2)].join('\n'),
      };
    },
  );
  for (const verb of ['enable', 'disable']) {
    const command = parent.command(`${verb} <id>`).description(`${verb} one, in running sessions too`);
    setAction(command, async ({ operands: [id = ''] }) => {
      const extension = extensionNamed(id);
      const enabled = verb === 'enable';
      setEnabled(extension, enabled);
      const data = { id: extension.id, enabled, changed: extension.enabled !== enabled };
      return { data, text: `${extension.id} is ${verb}d.` };
    });
  }
}
