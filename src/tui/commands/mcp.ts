import { cut } from '../../runtime/base/strings.ts';
import type { McpServers } from '../../runtime/features/mcp/servers.ts';
import { A3sError } from '../../runtime/index.ts';
import { outputLines } from '../../text/sanitize.ts';
import type { Chat, Offer } from '../chat.ts';
import { verbAndRest } from '../prompt/argument.ts';
import { type Draft, EMPTY_DRAFT } from '../prompt/draft.ts';

type Server = McpServers['all'][number];

const rowOf = (text: string): string => outputLines(cut(text, 200))[0] ?? '';
const show = (chat: Chat, { name, status }: Server) => chat.note(`${name}: ${status.summary}`);

const VERBS = new Map<string, (chat: Chat, server: Server) => Promise<void>>([
  ['reconnect', (chat, server) => server.reconnect().then(() => show(chat, server))],
  [
    'login',
    (chat, server) =>
      server
        .login({ onUrl: (url) => chat.print({ kind: 'rows', rows: [`Log in at ${url}`] }) })
        .then(() => show(chat, server)),
  ],
  ['logout', (chat, server) => server.logout().then(() => chat.note(`Logged out of ${server.name}.`))],
]);

/** As a collapsed paste, a server's text can run no `!` command and attach no `@` file. */
function pasted(name: string, text: string): Draft {
  const label = `[Pasted #1: ${text.length} characters]`;
  return { ...EMPTY_DRAFT, text: `Prompt ${name}: ${label}`, pastes: new Map([[label, text]]) };
}

/** Starts the servers, and keeps their prompts in the menu. */
export async function attachMcp(chat: Chat): Promise<void> {
  const mcp = await chat.session.extension('mcp');
  mcp.onChange(() => {
    const commands = mcp.prompts.map(({ name, description, arguments: wanted, get }) => ({
      name: name.toLowerCase(),
      description: rowOf(description),
      argument:
        rowOf(wanted.map((each) => (each.required ? `<${each.name}>` : `[${each.name}]`)).join(' ')) || undefined,
      run: async (_: Chat, typed: string) => chat.turns.add(pasted(name, await get(typed)), 'queue'),
    }));
    chat.commands.offer('mcp', commands);
    chat.redraw();
  });
  await mcp.start();
}

export async function manageMcp(chat: Chat, argument: string): Promise<void> {
  const mcp = await chat.session.extension('mcp');
  const servers = await mcp.servers();
  const [verb, name] = verbAndRest(argument);
  const act = VERBS.get(verb);
  if (act && name) return act(chat, servers.named(name));
  if (act) throw new A3sError('INVALID_ARGUMENT', `Write /mcp ${verb} <name>.`, '/mcp lists the servers.');
  if (verb && (verb !== 'list' || name)) {
    if (chat.isBusy) throw new A3sError('SESSION_BUSY', `/mcp ${verb} has to wait for the turn to end. Esc stops it.`);
    const isAsset = (await (await chat.session.extension('assets')).list('mcp')).some((each) => each.name === verb);
    const server = !name && !isAsset && servers.all.find((each) => each.name === verb);
    return server ? manageServer(chat, server) : (await import('./asset-verbs.ts')).manageAssets(chat, 'mcp', argument);
  }
  if (servers.all.length === 0)
    return chat.note(
      'There are no MCP servers. Add one to .mcp.json and /reload, or draft one with /mcp <description>.',
    );

  const offers = (): Offer[] =>
    servers.all.map((server) => ({
      label: rowOf(server.name),
      detail: rowOf(server.status.summary),
      run: () => manageServer(chat, server),
    }));
  const update = chat.offer('MCP servers', offers());
  void servers.settle().then(() => update(offers()));
}

function manageServer(chat: Chat, server: Server): void {
  const { isRemote, tools } = server.status;
  const action = (label: string, verb: string): Offer => ({ label, run: () => VERBS.get(verb)?.(chat, server) });
  show(chat, server);
  if (!server.isUsable) return;
  chat.offer(rowOf(server.name), [
    action('Reconnect', 'reconnect'),
    ...(tools.length > 0 ? [{ label: 'List its tools', run: () => chat.print({ kind: 'rows', rows: tools }) }] : []),
    ...(isRemote ? [action('Log in', 'login'), action('Log out', 'logout')] : []),
  ]);
}
