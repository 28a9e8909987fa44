import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { marked } from 'marked';
import { ROOT } from './world.js';

/** A command starts a line, or follows a pipe, `&&`, `$(`, a variable or a crontab's five fields. */
const COMMAND = /(?:^|\| |&& |\$\(|^\w+=\S+ |^(?:[\d*/,-]+ ){5})((?:a3s|npm run)(?: .*?)??)(?=$| +#| &&| >| \| |\)")/gm;

/** `a3s mcp list|login [NAME]` is two commands. What is optional is left out. */
function spellOut(usage) {
  const [choices] = /[\w-]+(\|[\w-]+)+/.exec(usage) ?? [];
  if (!choices) return [usage.replace(/ \[[^\]]+\]/g, '')];
  return choices.split('|').flatMap((choice) => spellOut(usage.replace(choices, choice)));
}

/** The `a3s …` and `npm run …` commands in a page's code spans and shell blocks. */
export function commandsIn(markdown) {
  const found = [];
  marked.walkTokens(marked.lexer(markdown), ({ type, lang, text }) => {
    if (type !== 'codespan' && !(type === 'code' && /^(sh|bash|cron|crontab)$/.test(lang))) return;
    const lines = text.replace(type === 'code' ? /\s*\\\n\s*/g : /\n/g, ' ');
    for (const [, usage] of lines.matchAll(COMMAND)) found.push(...spellOut(usage));
  });
  // The terminal's title is no command.
  return found.filter((command) => !command.includes('·'));
}

export const manualPages = () => [
  ...readdirSync(ROOT).filter((name) => /^README.*\.md$/.test(name)),
  ...readdirSync(join(ROOT, 'docs'), { recursive: true }).flatMap((name) =>
    name.endsWith('.md') ? `docs/${name.replaceAll(sep, '/')}` : [],
  ),
];

export const documentedCommands = () =>
  [...new Set(manualPages().flatMap((page) => commandsIn(readFileSync(join(ROOT, page), 'utf8'))))].sort();
