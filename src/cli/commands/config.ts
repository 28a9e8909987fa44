import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Secrets } from '../../runtime/config/index.ts';
import { A3sError, type Config, discoverConfig } from '../../runtime/index.ts';
import { resolveModel } from '../../runtime/providers/index.ts';
import { configOf, maskedSettings, printAcl } from '../../runtime/sdk/config-sections.ts';
import { configPaths, discoveryFor, loadConfig } from '../configure.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';
import { STARTER } from '../starter.ts';

export async function init(flags: Flags, report: Report): Promise<void> {
  const { own: path } = configPaths(flags);
  if (existsSync(path))
    throw new A3sError('CONFIG_INVALID', `${path} already exists, and is left as it is.`, 'Edit it instead.');
  writeStarter(path);
  report.succeed({ path }, `Wrote ${path}. Fill it in, then run \`a3s doctor\`.`);
}

function writeStarter(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, STARTER, { flag: 'wx', mode: 0o600 });
}

export async function edit(flags: Flags, report: Report): Promise<void> {
  const { active } = configPaths(flags);
  const editor = process.env.VISUAL || process.env.EDITOR || (process.platform === 'win32' ? 'notepad' : 'vi');
  if (!existsSync(active)) writeStarter(active);
  // The file may be what is broken; the usual key variables are then still kept from the editor.
  const config = await discoverConfig(discoveryFor(flags)).catch(() => configOf(undefined, process.env));
  const { runEditor } = await import('../../tui/prompt/external-editor.ts');
  await runEditor(editor, active, new Secrets(config).childEnvironment(false));
  await validate(flags, report);
}

export async function path(flags: Flags, report: Report): Promise<void> {
  const { active, own, project } = configPaths(flags);
  report.succeed({ path: active, exists: existsSync(active), user: own, project }, active);
}

export async function show(flags: Flags, report: Report): Promise<void> {
  const config = await loadConfig(flags, report);
  const settings = maskedSettings(config.settings);
  const files = config.files.map((file) => file.path);
  report.succeed(
    { files, settings },
    `# ${files.join(', then ') || 'There is no config file.'}\n${printAcl(settings)}`,
  );
}

export async function validate(flags: Flags, report: Report): Promise<void> {
  const config = await loadConfig(flags, report);
  for (const remark of remarksOn(config)) report.warn(remark);
  const files = config.files.map((file) => file.path);
  report.succeed(
    { files, valid: true },
    files.map((file) => `${file} is valid.`).join('\n') || 'There is no config file.',
  );
}

/** What is valid but probably not what the user means. */
export function remarksOn(config: Config): string[] {
  const { files, env, settings } = config;
  const unset = files.flatMap(({ path, variables }) =>
    [...variables]
      .filter(([, name]) => !env[name])
      .map(([key, name]) => `${path}: ${key} reads ${name}, which is not set.`),
  );
  // Otherwise a mistake would show only during an outage.
  const unusable = (settings.fallbackModels ?? []).flatMap((ref) => {
    try {
      resolveModel(config, ref);
      return [];
    } catch (error) {
      return `The fallback model ${ref} cannot be used. ${A3sError.from(error).message}`;
    }
  });
  return [...unset, ...unusable];
}
