import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { locateHome } from '../../runtime/base/home.ts';
import { readDocument } from '../../runtime/config/index.ts';
import { A3sError, type Config, type UserConfig } from '../../runtime/index.ts';
import { wrap } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { screenSize } from '../screen/frame.ts';
import type { CodexImport } from './codex.ts';
import type { Prompter } from './standalone.ts';

export function codexConfigIn(env: NodeJS.ProcessEnv): string | undefined {
  const path = join(env.CODEX_HOME || join(locateHome(env).user, '.codex'), 'config.toml');
  return existsSync(path) ? path : undefined;
}

/** Shows what Codex's config would add, and saves that if the user agrees. */
export async function offerImport(
  { ask, print }: Prompter,
  path: string,
  file: UserConfig,
  config: Config,
): Promise<CodexImport | undefined> {
  const list = (mark: string, items: string[]) =>
    items.flatMap((item) =>
      wrap(oneLine(item), screenSize().columns - 4).map((row, n) => `  ${n === 0 ? mark : ' '} ${row}`),
    );
  try {
    const { planImport } = await import('./codex.ts');
    const plan = planImport(path, (await readDocument(path)) ?? '', config);
    const profiles = readdirSync(dirname(path)).filter((name) => name.endsWith('.config.toml'));
    const left = [...plan.left, ...(profiles.length > 0 ? [`the profiles in ${profiles.join(', ')}`] : [])];
    if (plan.taken.length > 0) print(style.strong(`From ${oneLine(path)}`), ...list(style.good('+'), plan.taken), '');
    if (left.length > 0) print(style.strong('Not imported'), ...list(style.caution('-'), left), '');
    if (plan.taken.length === 0) throw new Error(`${path} has nothing to import.`);

    const answers = [
      { label: 'Yes', shortcut: 'y', value: true },
      { label: 'No', shortcut: 'n', value: false },
    ];
    if (!(await ask('Add these to your config?', answers))?.value) return undefined;
    await file.save(plan.changes);
    print(`${style.good('✓')} Imported. Now choose the provider to test and start with.`, '');
    return plan;
  } catch (error) {
    print(...list(style.bad('!'), [A3sError.from(error).explanation]), '');
    return undefined;
  }
}
