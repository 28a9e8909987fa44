import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { isFolder, namesIn } from '../../runtime/base/fs/files.ts';
import { isOn, locateHome } from '../../runtime/base/home.ts';
import { describePlugin, type Json, ownPlugins, readPlugin, stringsOf } from '../../runtime/features/claude/index.ts';
import { A3sError } from '../../runtime/index.ts';
import { oneLine } from '../../text/sanitize.ts';
import { canAsk, confirm } from '../confirm.ts';
import type { Flags } from '../flags.ts';
import { copyPlugin } from '../plugins/copy.ts';
import { type Fetched, fetchPlugin, manifestPath, readManifest, withoutCredentials } from '../plugins/source.ts';
import type { Report } from '../report.ts';

const PARTS = ['commands', 'agents', 'skills', 'hooks', 'mcpServers'];

const home = locateHome(process.env);
const folder = ownPlugins(home);

const installedNames = (): string[] =>
  namesIn(folder).filter((name) => !name.startsWith('.') && isFolder(join(folder, name)));

export async function install(flags: Flags & { yes?: boolean }, report: Report, given = ''): Promise<void> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // Sessions pass over a name that starts with a dot.
  const scratch = mkdtempSync(join(folder, '.staging-'));
  const cleanUp = () => rmSync(scratch, { recursive: true, force: true });
  process.once('exit', cleanUp);
  process.once('SIGINT', () => process.exit(130));
  const isOffline = Boolean(flags.offline) || isOn(process.env.A3S_OFFLINE);
  const source = withoutCredentials(isFolder(given) ? resolve(given) : given);
  const staged = join(scratch, 'plugin');
  const { name, version } = await stage(await fetchPlugin(given, { home, scratch, isOffline }), source, staged);
  const path = join(folder, name);
  const contents = await contentsOf(staged, source);
  const title = [name, version ?? []].flat().join(' ');
  const preview = [`${title}, from ${source}`, ...contents.lines];
  if (existsSync(path)) preview.push(`It replaces the installed ${name}.`);
  process.stderr.write(`${preview.map(oneLine).join('\n')}\n`);

  report.details = { name, runs: contents.runs };
  if (!flags.yes) {
    if (!canAsk(flags)) throw new A3sError('INVALID_ARGUMENT', `${name} was not installed.`, 'Pass --yes to do it.');
    if (!(await confirm('Install it for all your projects?')))
      throw new A3sError('CANCELLED', 'Nothing was installed.');
  }
  if (existsSync(path)) renameSync(path, join(scratch, 'replaced'));
  renameSync(staged, path);
  report.succeed({ name, version, path, runs: contents.runs }, `Installed ${title}. New sessions load it.`);
}

export async function list(_: Flags, report: Report): Promise<void> {
  const plugins = [];
  for (const name of installedNames().sort()) {
    const path = join(folder, name);
    const manifest = await readManifest(manifestPath(path)).catch((error): Json => {
      report.warn(error.message);
      return {};
    });
    const [version, source] = [manifest.version, manifest.installedFrom].map((each) => stringsOf(each)[0]);
    plugins.push({ name, version, source, path });
  }
  if (plugins.length === 0) report.progress("a3s has installed no plugin. `a3s doctor` lists Claude Code's.");
  const rows = plugins.map(({ name, version, source }) => oneLine([name, version, source].filter(Boolean).join('  ')));
  report.succeed({ plugins }, rows.join('\n'));
}

export async function remove(_: Flags, report: Report, given = ''): Promise<void> {
  const names = installedNames();
  const name = names.find((each) => each === given.split('@')[0]);
  if (!name) {
    const next = `It has installed: ${names.join(', ') || 'none'}. Remove one of Claude Code's there.`;
    throw new A3sError('INVALID_ARGUMENT', `a3s has installed no plugin ${given}.`, next);
  }
  rmSync(join(folder, name), { recursive: true });
  report.succeed({ name, removed: true }, `Removed ${name}.`);
}

/** The copy's manifest takes in what the marketplace says, so that the folder alone is the whole plugin. */
async function stage(fetched: Fetched, source: string, staged: string) {
  const own = await readManifest(manifestPath(fetched.root));
  const { source: _, ...entry } = fetched.entry;
  const manifest: Json = { ...entry, ...own, installedFrom: source };
  for (const part of PARTS) if (entry[part] && own[part]) manifest[part] = [own[part], entry[part]].flat();
  const name = stringsOf(entry.name ?? own.name)[0] ?? basename(source).replace(/(\.git)?(#.*)?$/, '');
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,63}$/u.test(name))
    throw new A3sError(
      'CONFIG_INVALID',
      `A plugin cannot be named ${name}.`,
      'Use up to 64 letters, digits, _, . or -.',
    );
  // Before the copy, as a mistaken folder may be huge.
  await contentsOf(fetched.root, source, manifest);
  copyPlugin(fetched, staged);
  mkdirSync(dirname(manifestPath(staged)), { recursive: true });
  writeFileSync(manifestPath(staged), `${JSON.stringify({ ...manifest, name }, null, 2)}\n`);
  return { name, version: stringsOf(manifest.version)[0] };
}

async function contentsOf(root: string, source: string, entry?: Json) {
  const { assets, hooks, servers, unused } = await readPlugin(root, undefined, undefined, entry).catch(unreadable);
  if (assets.length + hooks.length + Object.keys(servers).length === 0)
    throw new A3sError(
      'INVALID_ARGUMENT',
      `${source} has no commands, skills, agents, hooks or MCP servers.`,
      "Name a plugin in Claude Code's layout.",
    );
  const runs = await describePlugin(root).catch(unreadable);
  const namesOf = (path: string) =>
    statSync(path).isFile() || existsSync(join(path, 'SKILL.md')) ? [relative(root, path)] : namesIn(path);
  const lines = [
    ...assets.map(
      ({ kind, path }) =>
        `  ${kind}s: ${namesOf(path)
          .map((name) => basename(name, '.md'))
          .join(', ')}`,
    ),
    runs.length > 0 ? 'With your rights, outside the sandbox, it would:' : 'It has no hook or server that would run.',
    ...runs.map((line) => `  ${line}`),
    ...hooks.flatMap(({ problem }) => (problem ? `a3s cannot run one of its hooks: ${problem}` : [])),
    ...(unused.length > 0 ? [`a3s does not use its ${unused.join(', ')}.`] : []),
  ];
  return { runs, lines };
}

function unreadable(error: Error): never {
  throw new A3sError('CONFIG_INVALID', `The plugin cannot be read: ${error.message}`, 'Repair it, or tell its author.');
}
