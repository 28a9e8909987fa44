import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import { confirm } from '../../cli/confirm.ts';
import { A3sError } from '../../runtime/base/errors.ts';
import { useHostPath } from '../../runtime/features/use/host-path.ts';
import type { Installed } from '../domain.ts';
import { UseError } from '../errors.ts';
import { installExtension } from '../extensions/install.ts';
import { EXTENSION_ID } from '../extensions/manifest.ts';
import { DOMAINS } from '../host/domains.ts';
import { hostFor, isBuiltIn, openDomain } from '../host/host.ts';
import type { describeSource } from '../install/packages.ts';
import { installedProvider } from '../install/provider.ts';
import { type Invocation, setAction } from './action.ts';

interface Options {
  version?: string;
  source: 'auto' | 'release' | 'local';
  from?: string;
  force?: boolean;
  dryRun?: boolean;
  allowUnsigned?: boolean;
  yes?: boolean;
}

type Outcome = Omit<Installed, 'path'> & {
  id: string;
  path?: string;
  summary?: string;
  downloads?: ReturnType<typeof describeSource>[];
};

const IDS = ['use', ...Object.keys(DOMAINS).map((route) => `use/${route}`), 'use/<publisher>/<name>'].join(', ');
const nameOf = (id: string) => (id.startsWith('use/') ? id.slice('use/'.length) : '');
const isExtension = (id: string) => EXTENSION_ID.test(nameOf(id));

export function addInstall(program: Command): void {
  const command = program
    .command('install <id...>')
    .description(`install or repair ${IDS}`)
    .option('--version <version>', 'fail unless this is the version that would be installed')
    .addOption(
      new Option('--source <source>', 'release for what a3s pins, local for --from')
        .choices(['auto', 'release', 'local'])
        .default('auto'),
    )
    .option('--from <path>', "an extension's folder, tar.gz or zip")
    .option('--force', 'install again what is there already')
    .option('--dry-run', 'say what would be installed, and list the files that a mirror needs')
    .option('--allow-unsigned', 'trust an extension that is not signed')
    .option('-y, --yes', 'do not ask before a download');

  setAction<Options>(command, async (invocation) => {
    const { options, signal } = invocation;
    const ids = [...new Set(invocation.operands)];
    checkUsage(ids, options);
    const components: Outcome[] = [];
    const failures: { id: string; error: A3sError }[] = [];
    for (const id of ids) {
      try {
        components.push({ id, ...(await install(id, invocation)) });
      } catch (error) {
        if (ids.length === 1 || signal.aborted) throw error;
        failures.push({ id, error: A3sError.from(error) });
      }
    }
    const lines = components.flatMap((each) => [describe(each, options), ...listDownloads(each)]);
    if (failures.length === 0) return { data: { dryRun: Boolean(options.dryRun), components }, text: lines.join('\n') };
    throw new UseError(
      components.length > 0 ? 'use.install.partial' : 'use.install.failed',
      [...failures.map(({ id, error }) => `${id}: ${error.explanation}`), ...lines].join('\n'),
      undefined,
      { components, failures: failures.map(({ id, error: { code, message } }) => ({ id, code, message })) },
    );
  });
}

/** All of the command is checked before any of it is done. */
function checkUsage(ids: string[], { from, source, version }: Options): void {
  const refuse = (message: string, next?: string) => {
    throw new A3sError('INVALID_ARGUMENT', message, next);
  };
  for (const id of ids) {
    if (id !== 'use' && !isBuiltIn(nameOf(id)) && !isExtension(id))
      refuse(`There is no component ${JSON.stringify(id)}.`, `The components are ${IDS}.`);
  }
  if (version && ids.length > 1) refuse('--version goes with one component.');
  if (from && (ids.length > 1 || !ids.every(isExtension))) refuse('--from goes with one use/<publisher>/<name>.');
  if (!from && ids.some(isExtension)) refuse('An extension needs --from.', 'Name its folder, tar.gz or zip.');
  if (source === (from ? 'release' : 'local')) refuse('--source local goes with --from, and --source release without.');
  if (from && !existsSync(from)) refuse(`--from: ${from} does not exist.`);
}

async function install(id: string, { options, signal, progress }: Invocation<Options>): Promise<Omit<Outcome, 'id'>> {
  const { from, force = false, dryRun, yes, nonInteractive, output } = options;
  const route = nameOf(id);
  if (from) return installExtension(route, { ...options, from, signal });

  const installer = route ? (await openDomain(route)).installer : undefined;
  const { version } = installer ?? manifest;
  if (options.version && options.version !== version)
    throw new UseError(
      'use.install.version_unavailable',
      `This a3s has ${id} pinned at ${version}.`,
      'Leave out --version.',
    );
  if (!installer) return { changed: false, version, path: useHostPath(), summary: 'It comes with a3s.' };

  const host = hostFor(route, process.env);
  const present = installedProvider(host);
  const changed = !installer.onlyChecks && (force || !present?.intact || present.version !== version);
  if (dryRun) {
    const packages = await import('../install/packages.ts');
    return {
      changed,
      version,
      summary: installer.summary,
      downloads: installer.downloads?.map(packages.describeSource),
    };
  }
  const asks = changed && !yes && !nonInteractive && !host.offline && output === 'human' && process.stdin.isTTY;
  if (asks && !(await confirm(`${installer.summary}\nInstall ${id}?`)))
    throw new A3sError('CANCELLED', `${id} was not installed.`);
  return installer.install({ force, signal, progress });
}

function describe({ id, version, changed, path, summary = '' }: Outcome, { dryRun }: Options): string {
  if (!changed && dryRun) return `Would install nothing for ${id}. ${summary}`.trim();
  if (!changed) return `${id} ${version} is installed already. ${summary}`.trim();
  return dryRun ? `Would install ${id} ${version}. ${summary}`.trim() : `Installed ${id} ${version} in ${path}`;
}

function listDownloads({ downloads = [] }: Outcome): string[] {
  if (downloads.length === 0) return [];
  return ['A mirror needs these files:', ...downloads.map(({ name, url }) => `  ${name}  ${url}`)];
}
