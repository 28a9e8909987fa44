import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mayDestroy } from '../../src/runtime/agent/safeguard/may-destroy.ts';
import { DESTRUCTIVE_PROGRAMS } from '../../src/runtime/agent/safeguard/programs.ts';
import { targetsOf } from '../../src/runtime/agent/safeguard/script.ts';
import { scratchFolder } from '../support/world.js';

const FILES = ['a', 'b', '.hidden', '-f', 'é x', '[x]', 'd/1.csv', 'd/2.csv', 'd/a', 'e/a', 'e/old'];

function workspace() {
  const root = scratchFolder();
  for (const name of FILES) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), '');
  }
  symlinkSync('d', join(root, 'link'));
  return root;
}

/** `!` needs a copy, `/` is taken with what is in it, and `?` is never asked about. */
function describe(command, root) {
  return targetsOf(command, root, join(root, 'e'))
    .filter(({ path }) => !path.startsWith('/dev/'))
    .map(({ path, needsCopy, isRecursive, picks, isGuess, isOptional }) =>
      [relative(root, path) || '.', (isRecursive || picks) && '/', needsCopy && '!', (isGuess || isOptional) && '?']
        .filter(Boolean)
        .join(''),
    )
    .join(' ');
}

test.each([
  ['rm -- -f "é x" \\[x\\]', '-f é x [x]'],
  ['rm -rf d/*.csv "*" .h*', 'd/1.csv/ d/2.csv/ */ .hidden/'],
  ['rm d/{1..2}.csv {d,e}/a', 'd/1.csv d/2.csv d/a e/a'],
  ['rm ~/a "$HOME/old" "$PWD"/b $(pwd)/a', 'e/a e/old b a'],
  ['(cd d; rm a); rm a', 'd/a a'],
  ['cd d && cd - && rm a', 'a'],
  ['cd nowhere; rm a', 'a?'],
  ["ksh -c 'rm a'", 'a'],
  ['mkdir new && cd new && rm -r *', 'new/*/'],
  ['t=$(mktemp -d); cd "$t"; rm -rf "$t" ./*', ''],
  ['rm link; rm -r link/; echo > link/a', 'link d/ d/a!'],
  ['rm "d/$unknown.csv"', 'd/1.csv? d/2.csv?'],
  ['rm $unknown; echo > $unknown', './?'],
  ['ls d | while read f; do echo; done; find d -name "*.csv" | while read f; do rm "$f"; done', 'd/'],
  ['if true; then /bin/rm a; else env X=1 nice rm b; fi', 'a b'],
  ['cat <<END > a\nrm b\nEND', 'a!'],
  ['{ echo; } 2>> a >&2 &> b', 'a!? b!'],
  ['cp -t e a b; cp -n a b; cp -r d e', 'e/a! e/b! e/d/!'],
  ['mv a d', 'd/a a/'],
  ['gzip -c a; gzip -k b; gunzip x.gz; zstd a', 'b.gz x x.gz! a.zst'],
  ['rsync -a --delete d/ e; rsync -an --delete d/ e; rsync a b', 'e/ b'],
  ['sed -n p a; sed -E -i.bak -e s/x/y/ b', 'b'],
  ['tar czf a d; tar -xf b', 'a!'],
  ['git -C d clean -fdX; git clean -n; git reset --soft HEAD~', 'd/'],
  ['sqlite3 a "select 1"; echo "rm a"; grep rm b', ''],
])('%s', (command, expected) => {
  expect(describe(command, workspace())).toBe(expected);
});

test.each([
  'npm test 2>&1 | tail',
  'ls > /dev/null',
  'git status; git diff',
  'sed -n 1p a',
  'npm install',
  'npm run format',
])('`%s` loads no parser', (command) => expect(mayDestroy(command)).toBe(false));

test('any text is read without an error, and the quick test passes whatever has a target', () => {
  const root = workspace();
  const syntax =
    '; && | ( ) $( " \' ` > >> >| &> * ? [ ] { } , \\ $x ~ .. / -- -r -i -f -o -O -t -delete -exec {} --hard reset clean cd xargs'.split(
      ' ',
    );
  const word = fc.oneof(
    fc.constantFrom(...DESTRUCTIVE_PROGRAMS),
    fc.constantFrom(...FILES),
    fc.constantFrom(...syntax),
  );
  fc.assert(
    fc.property(fc.array(word, { maxLength: 8 }), fc.string({ unit: 'binary', maxLength: 3 }), (words, noise) => {
      const command = words.join(' ');
      targetsOf(`rm ${noise} ${words.join('')}`, root, root);
      if (describe(command, root)) expect(mayDestroy(command)).toBe(true);
    }),
    { numRuns: Number(process.env.RUNS ?? 1000) },
  );
});
