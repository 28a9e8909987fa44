import { plural } from '../../base/strings.ts';
import { objectOf } from '../../base/validate.ts';
import type { Config } from '../../config/load.ts';
import type { UntrustedFile } from '../../config/untrusted.ts';
import { describeHook, eventOf, isGuard, readHooks } from './hook-settings.ts';
import { stringMapOf, stringsOf } from './json.ts';
import { activePlugins } from './plugins.ts';
import { allowRules, guardRules } from './rules.ts';
import { claudeServers } from './servers.ts';
import { readSettings, type SettingsFile } from './settings.ts';
import type { ClaudeHook, Finding, Setup } from './types.ts';
import { codexGuards, unhonouredIn } from './unhonoured.ts';

/** These set up Claude Code's own model, and may hold its key. */
const MODEL_VARIABLE = /^(ANTHROPIC_|CLAUDE_CODE_|AWS_BEARER_TOKEN_BEDROCK$)/;

/** Reads Claude Code's settings, plugins and servers into `config`. Gives the files that wait for trust. */
export async function applySetup(workspace: string, config: Config): Promise<UntrustedFile[]> {
  const settings = await readSettings(workspace, config);
  const setup: Setup = { hooks: [], env: {}, excludes: [], findings: [] };
  const report = (finding: Finding) => void setup.findings.push(finding);
  const obeyed = config.adoptsSetups ? settings.filter(({ isTrusted }) => isTrusted) : [];
  const isManaged = ({ scope }: SettingsFile) => scope === 'managed';
  const managedSays = (key: string) => settings.some((file) => isManaged(file) && file.json[key] === true);

  for (const file of settings) {
    restrict(file, config, report);
    if (file.json.autoMemoryEnabled === false) setup.usesMemory = false;
    setup.excludes.push(...stringsOf(file.json.claudeMdExcludes));
  }
  for (const file of obeyed) {
    if (isManaged(file) || !managedSays('allowManagedPermissionRulesOnly')) allow(file, config, report);
    const env = environmentOf(file);
    Object.assign(setup.env, env);
    const names = Object.keys(env).join(', ');
    if (names) report({ status: 'active', path: file.path, message: `env, for commands and hooks: ${names}` });
    const left = Object.keys(objectOf(file.json.env)).filter((name) => !(name in env));
    if (left.length > 0)
      report({ status: 'ignored', path: file.path, message: `env not passed on: ${left.join(', ')}` });
  }

  const plugins = config.adoptsSetups ? await activePlugins(workspace, config.home, settings, report) : [];
  for (const { name, root: path, unused } of plugins) {
    report({ status: 'active', path, message: `the plugin ${name}` });
    if (unused.length > 0) report({ status: 'ignored', path, message: `not used: ${unused.join(', ')}` });
  }
  setup.pluginFiles = plugins.flatMap(({ files }) => files);
  config.mcpExtras = await claudeServers(workspace, config, { settings, plugins }, report);

  const off = obeyed.findLast(({ json }) => 'disableAllHooks' in json);
  const isOff = off?.json.disableAllHooks === true;
  if (isOff) report({ status: 'active', path: off.path, message: 'disableAllHooks' });
  const onlyManaged = isOff || managedSays('allowManagedHooksOnly');
  const hooked = isOff && isManaged(off) ? [] : obeyed.filter((file) => !onlyManaged || isManaged(file));
  setup.hooks = [...hooked.flatMap(hooksOf), ...(onlyManaged ? [] : plugins.flatMap(({ hooks }) => hooks))];

  setup.findings.push(...setup.hooks.flatMap(findingsOf), ...settings.flatMap(unhonouredIn));
  setup.findings.push(...codexGuards(workspace, config.home));
  config.claude = setup;
  config.warnings = setup.findings.flatMap(({ status, path, message }) =>
    status === 'guard' ? `${path}: ${message}.` : [],
  );
  return settings.flatMap((file) => {
    const wishes = file.isTrusted || !config.adoptsSetups ? [] : [...(file.wishes ?? []), ...wishesOf(file, config)];
    return wishes.length > 0 ? { path: file.path, text: file.text, wishes } : [];
  });
}

const hooksOf = ({ json, path }: SettingsFile): ClaudeHook[] => readHooks(json.hooks, path);

const environmentOf = ({ json }: SettingsFile): Record<string, string> =>
  Object.fromEntries(
    Object.entries(stringMapOf(json.env)).filter(
      ([name, value]) => /^[A-Za-z_]\w*$/.test(name) && !MODEL_VARIABLE.test(name) && !value.includes('\0'),
    ),
  );

/** Deny and ask rules need no trust. */
function restrict(file: SettingsFile, config: Config, report: (finding: Finding) => void): void {
  for (const kind of ['deny', 'ask'] as const) {
    const rules = guardRules(kind, file.json, file, config);
    if (rules.length === 0) continue;
    const { permissions } = config.settings;
    const joined = [...(permissions?.[kind] ?? []), ...rules];
    config.settings = { ...config.settings, permissions: { ...permissions, [kind]: joined } };
    report({ status: 'active', path: file.path, message: plural(rules.length, `${kind} rule`) });
  }
}

function allow(file: SettingsFile, config: Config, report: (finding: Finding) => void): void {
  const { path } = file;
  const { taken, left } = allowRules(file.json, file, config);
  config.allowedInSandbox = [...(config.allowedInSandbox ?? []), ...taken];
  if (taken.length > 0)
    report({ status: 'active', path, message: `${plural(taken.length, 'allow rule')}, inside the sandbox` });
  if (left.length > 0)
    report({ status: 'ignored', path, message: `a3s asks for these itself, where it must: ${left.join(', ')}` });
}

function findingsOf(hook: ClaudeHook): Finding[] {
  const { source: path, problem, event } = hook;
  if (!problem) {
    const dropped: Finding = { status: 'ignored', path, message: `the answer of an async hook on ${eventOf(hook)}` };
    return [{ status: 'active', path, message: describeHook(hook) }, ...(hook.isAsync ? [dropped] : [])];
  }
  const instead = event === 'PreToolUse' && isGuard(hook) ? ', so the calls that it matches ask first' : '';
  const message = `a hook on ${eventOf(hook)} does not run${instead}: ${problem}`;
  return [{ status: isGuard(hook) ? 'guard' : 'ignored', path, message }];
}

function wishesOf(file: SettingsFile, config: Config): string[] {
  const { json } = file;
  const switches = Object.entries(objectOf(json.enabledPlugins));
  const lines = {
    'run hooks outside the sandbox': hooksOf(file).map((hook) => (hook.problem ? eventOf(hook) : describeHook(hook))),
    'run without asking, in the sandbox': allowRules(json, file, config).taken,
    'set for commands and hooks': Object.keys(environmentOf(file)),
    'turn on the plugins': switches.flatMap(([id, isOn]) => (isOn ? id : [])),
    'turn off': [
      ...(json.disableAllHooks === true ? ['your hooks'] : []),
      ...switches.flatMap(([id, isOn]) => (isOn ? [] : id)),
    ],
  };
  return Object.entries(lines).flatMap(([verb, items]) => (items.length > 0 ? `${verb}: ${items.join(', ')}` : []));
}
