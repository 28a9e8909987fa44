import { A3sError, attempt } from '../../base/errors.ts';
import { slashed } from '../../base/platform.ts';
import { objectOf } from '../../base/validate.ts';
import type { Config } from '../../config/load.ts';
import { readRules } from '../../config/rule-syntax.ts';
import { sectionsOf, toolsOf } from '../../config/section.ts';
import { type Json, stringsOf } from './json.ts';
import type { SettingsLocation } from './locations.ts';

export const REPAIR = 'a3s obeys the deny and ask rules in this file, and will not start without them. Repair it.';

/** Rules that only hold back. One that cannot be read is an error. */
export function guardRules(kind: 'deny' | 'ask', json: Json, file: SettingsLocation, config: Config): string[] {
  const given = objectOf(json.permissions)[kind] ?? [];
  if (!Array.isArray(given) || given.some((rule) => typeof rule !== 'string'))
    throw new A3sError('CONFIG_INVALID', `${file.path}: permissions.${kind} must be a list of strings`, REPAIR);
  const texts = [...stringsOf(given), ...(kind === 'deny' ? sandboxDenials(json) : [])];
  const source = { name: file.path, code: 'CONFIG_INVALID', check: { isOpen: true } } as const;
  return readRules(texts, toolsOf(config), source).map((rule) => translate(rule, file.base, config));
}

/** Only rules for commands and edits are `taken`: every other kind would open a host, a secret or a folder. */
export function allowRules(json: Json, file: SettingsLocation, config: Config): { taken: string[]; left: string[] } {
  const sorted = { taken: [] as string[], left: [] as string[] };
  for (const text of stringsOf(objectOf(json.permissions).allow)) {
    const rules = attempt(() => readRules([text], toolsOf(config), { name: file.path })) ?? [];
    // A command that Claude Code saved whole may read as several rules.
    const rule = rules.length === 1 ? translate(rules[0] ?? '', file.base, config) : '';
    if (/^(bash|edit|write)(\(|$)/i.test(rule)) sorted.taken.push(rule);
    else if (!/^(read|grep|glob|ls|todowrite|task|agent|skill)$|^(task|agent|skill)\(/i.test(rule))
      sorted.left.push(text);
  }
  return sorted;
}

/** What Claude Code's own sandbox keeps from commands. There, `/x` is an absolute path. */
function sandboxDenials({ sandbox }: Json): string[] {
  const { filesystem, network } = objectOf(sandbox);
  const { denyRead, denyWrite } = objectOf(filesystem);
  const rules = (tool: string, paths: unknown) =>
    stringsOf(paths).map((path) => `${tool}(${path.replace(/^\/+/, '//')})`);
  const hosts = stringsOf(objectOf(network).deniedDomains).map((host) => `host(${host})`);
  return [...rules('Read', denyRead), ...rules('Edit', denyWrite), ...hosts];
}

/** In Claude Code's rules, `//x` is an absolute path and `/x` is in the project. */
export function translate(rule: string, project: string, config: Config): string {
  const translated = sectionsOf(config)
    .map((section) => section.translateRule?.(rule))
    .find(Boolean);
  if (translated) return translated;
  const [, tool, path] = /^(Read|Edit|Write|MultiEdit|Grep|Glob)\((.*)\)$/is.exec(rule) ?? [];
  if (!tool || !path) return rule.replace(/^AskUserQuestion$/i, 'ask_user');
  const pattern = path.startsWith('//') ? path.slice(1) : path.replace(/^\.?\//, () => `${slashed(project)}/`);
  return `${/^multi/i.test(tool) ? 'Edit' : tool}(${pattern})`;
}
