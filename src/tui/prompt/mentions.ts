import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { closestMatch } from 'leven';
import { isFolder, tryListing } from '../../runtime/base/fs/files.ts';
import { splitLineRange } from '../../runtime/protocol/index.ts';

const MENTION = /(?<![\w@/.-])@(?:"([^"\n]+)"([:#][\dL:-]*\d)?|(\S+))/g;
const MAX_NAME_LENGTH = 1024;
const MAX_WARNINGS = 5;
/** Unlike `@types/node`, `@alice` and `@app.route("/")`. */
const FILE_NAME = /^[^()]*\.[a-z]\w{0,3}$/i;

/** The files that `@` attaches, each with its lines if it names some, and a warning for each path that is not there. */
export function mentionsIn(text: string, workspace: string, home: string): { files: string[]; warnings: string[] } {
  const locate = (name: string) => resolve(workspace, name.replace(/^~\//, `${home}/`));
  const pathIn = (name: string) => splitLineRange(name)?.path ?? name;
  const files = new Set<string>();
  const warnings = new Set<string>();
  for (const [, quoted, lines = '', bare = ''] of text.matchAll(MENTION)) {
    // Punctuation may follow a name with no space between, and in Chinese so may the rest of the sentence.
    const stops = [...bare.slice(0, MAX_NAME_LENGTH).matchAll(/[,.;:!?)'"]+$|[^ -~]/gu)].map(({ index }) => index);
    const names = (quoted ? [quoted + lines] : [bare, ...stops.reverse().map((end) => bare.slice(0, end))]).filter(
      Boolean,
    );
    const found = names.find((name) => existsSync(locate(name)) || existsSync(locate(pathIn(name))));
    if (found) files.add(found);
    else if (warnings.size < MAX_WARNINGS && bare.length <= MAX_NAME_LENGTH) {
      const name = names.map(pathIn).findLast((each) => FILE_NAME.test(each)) ?? pathIn(names.at(-1) ?? '');
      const near = nearestName(locate(name));
      const isPath =
        quoted || near || FILE_NAME.test(name) || (name.includes('/') && isFolder(locate(name.split('/')[0] ?? '')));
      const guess = near ? ` Did you mean @${name.slice(0, name.lastIndexOf(basename(name)))}${near}?` : '';
      if (isPath) warnings.add(`@${name} is not attached: there is no such file.${guess}`);
    }
  }
  return { files: [...files], warnings: [...warnings] };
}

function nearestName(path: string): string | undefined {
  const typed = basename(path).toLowerCase();
  const names = new Map(tryListing(dirname(path))?.map(({ name }) => [name.toLowerCase(), name]));
  return names.get(
    closestMatch(typed, [...names.keys()], { maxDistance: Math.min(2, Math.floor(typed.length / 3)) }) ?? '',
  );
}
