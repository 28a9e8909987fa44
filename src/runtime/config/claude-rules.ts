import { join } from 'node:path';
import { A3sError } from '../base/errors.ts';
import type { Home } from '../base/home.ts';
import { slashed } from '../base/platform.ts';
import { gitRoot } from '../workspace/git/repository.ts';
import { readDocument } from './document.ts';
import { readRules } from './rule-syntax.ts';
import { type ConfigSection, toolsIn } from './section.ts';

/** The deny rules that the user has already written for Claude Code. They only forbid, so they need no trust. */
export async function claudeDenials(sections: ConfigSection[], workspace: string, home: Home): Promise<string[]> {
  const rules: string[] = [];
  for (const folder of new Set([home.user, gitRoot(workspace) ?? workspace, workspace])) {
    for (const name of ['settings.json', 'settings.local.json']) {
      const path = join(folder, '.claude', name);
      const text = await readDocument(path);
      const base = folder === workspace || folder === home.user ? '.' : folder;
      const given = text?.trim() ? denialsIn(path, text) : [];
      const denials = readRules(given, toolsIn(sections), {
        name: path,
        code: 'CONFIG_INVALID',
        check: { isOpen: true },
      });
      rules.push(...denials.map((rule) => translate(sections, rule, base)));
    }
  }
  return rules;
}

function denialsIn(path: string, text: string): string[] {
  try {
    const deny = JSON.parse(text)?.permissions?.deny ?? [];
    if (Array.isArray(deny) && deny.every((rule) => typeof rule === 'string'))
      return deny.filter((rule) => rule.trim());
    throw new Error('permissions.deny must be a list of strings');
  } catch (error) {
    const next = 'a3s obeys the deny rules in this file, and will not start without them. Repair it.';
    throw new A3sError('CONFIG_INVALID', `${path}: ${(error as Error).message}`, next);
  }
}

/** There, `//x` is an absolute path and `/x` is in the project. */
function translate(sections: ConfigSection[], rule: string, project: string): string {
  const translated = sections.map((section) => section.translateRule?.(rule)).find(Boolean);
  if (translated) return translated;
  const [, tool, path] = /^(Read|Edit|Write|MultiEdit|Grep|Glob)\((.*)\)$/is.exec(rule) ?? [];
  if (!tool || !path) return rule;
  const pattern = path.startsWith('//') ? path.slice(1) : path.replace(/^\.?\//, () => `${slashed(project)}/`);
  return `${/^multi/i.test(tool) ? 'Edit' : tool}(${pattern})`;
}
