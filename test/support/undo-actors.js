import fc from 'fast-check';
import { call } from './model.js';

/** The actors of test/runtime/undo-interleaved.test.js. Each act says which paths it may change, whether it writes into the file itself, and whether it rewrites it in a way that its text does not give, for the test's own books. */

const SOURCES = ['src/a.js', 'src/b.js', 'src/c.js', 'src/d.js', 'lib/e.js', 'notes.txt'];
const lines = (name, count) => Array.from({ length: count }, (_, n) => `let ${name}${n} = ${n}\n`).join('');

/** Prints, and writes caches, temporary files and coverage, for $1 rounds. It goes by two names, of which one says nothing. */
const NOISE = `mkdir -p .cache coverage
for ((n = 0; n < $1; n++)); do
  echo "ok $n" | cat
  printf '%*s' $((RANDOM % 3000)) > .cache/$((n % 3))
  printf '%*s' $((RANDOM % 6000)) > /tmp/scratch$n
  sleep 0.004
done
echo "lines $RANDOM" > coverage/lcov.info`;

export const PROJECT = {
  ...Object.fromEntries(SOURCES.map((name, n) => [name, lines('v', 3 + 40 * n)])),
  '.gitignore': '.cache\ncoverage\n*.local\n*.dump\n*.gz\nvendor\n',
  'settings.local': 'debug\n',
  'gen/0.js': 'old\n',
  'test.sh': NOISE,
  'ci.sh': NOISE,
  'quiet.sh': 'for ((n = 0; n < $1; n++)); do echo "ok $n of $1, and all is well"; sleep 0.004; done',
  'format.sh': `for f in src/*.js; do echo "$f"; sed -i "s/^let /let  /" "$f"; sleep 0.005; done`,
  'tool.js': `const fs = require('fs').promises;
(async () => {
  for (const name of await fs.readdir('src')) {
    const text = await fs.readFile('src/' + name, 'utf8');
    await fs.writeFile('src/' + name, text.replaceAll(' = ', '  = '));
    console.log(name);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
})();`,
  'generate.sh': 'rm -f gen/*; for n in 1 2 $RANDOM; do seq $((RANDOM % 500)) | sort > gen/$n.js; sleep 0.003; done',
};
export const LARGE = 'data.dump';

const source = fc.constantFrom(...SOURCES);
const rounds = fc.integer({ min: 1, max: 8 });
const inSrc = /^src\//;
const only = (...paths) => new RegExp(`^(${paths.join('|')})$`);

const command = fc.oneof(
  { weight: 3, arbitrary: rounds.map((n) => ({ text: `bash test.sh ${n}` })) },
  rounds.map((n) => ({ text: `bash ci.sh ${n}` })),
  rounds.map((n) => ({ text: `bash quiet.sh ${n}` })),
  fc.constantFrom(
    { text: 'bash format.sh', changes: inSrc },
    { text: 'node tool.js', changes: inSrc, inPlace: true, rewrites: true },
  ),
  fc.constant({ text: 'bash generate.sh', changes: /^gen\// }),
  source.map((path) => ({ text: `echo "let n = $RANDOM" >> ${path}`, changes: only(path), inPlace: true })),
  source.map((path) => ({ text: `sed -i 's/^let /let  /' ${path}`, changes: only(path) })),
  fc.oneof(
    fc
      .constantFrom(...SOURCES, LARGE, 'settings.local')
      .map((path) => ({ text: `rm ${path}`, changes: only(path), removes: true })),
    source.map((path) => ({ text: `mv ${path} ${path}.old`, changes: only(path, `${path}.old`), removes: true })),
    fc.constant({ text: `gzip -1 ${LARGE}`, changes: only(LARGE, `${LARGE}.gz`), removes: true }),
  ),
  fc.constantFrom(
    { text: 'git commit -qam agent --allow-empty', changes: /^\.git$/ },
    { text: 'git checkout -q -- src', changes: /^src\/|^\.git$/, inPlace: true },
  ),
);

/** One call of the model's: one or two commands, or an edit. */
export const agentCall = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.array(command, { minLength: 1, maxLength: 2 }).map((parts) => ({
      call: call('bash', { command: parts.map(({ text }) => text).join('; ') }),
      parts,
    })),
  },
  fc
    .nat(9)
    .map((n) => ({ call: call('write', { file_path: `lib/new${n}.js`, content: lines('w', n + 1) }), parts: [] })),
);

const saved = fc.constantFrom(...SOURCES, 'settings.local');
/** `$MARK` is a line that nobody else writes, and `$FILL` makes the sizes vary. */
const content = (path) => `printf '%s\\n' "$(<${path})" "$MARK" "$FILL"`;

export const userAct = fc.record({
  /** Into the call, in milliseconds. Without it, the user acts before the call. */
  delay: fc.option(fc.nat(60), { freq: 4, nil: undefined }),
  fill: fc.oneof(fc.nat(20), fc.nat(3000)),
  act: fc.oneof(
    {
      weight: 2,
      arbitrary: saved.map((path) => ({
        path,
        script: `text=$(${content(path)}); echo "$text" > ${path}`,
        inPlace: true,
      })),
    },
    {
      weight: 2,
      arbitrary: saved.map((path) => ({ path, script: `${content(path)} > ${path}.x1F; mv ${path}.x1F ${path}` })),
    },
    fc.constantFrom(...SOURCES, LARGE).map((path) => ({ path, script: `echo "$MARK" >> ${path}`, inPlace: true })),
    fc
      .constantFrom('src/mine.js', 'todo.md')
      .map((path) => ({ path, script: `${content(path)} > ${path}`, inPlace: true })),
    saved.map((path) => ({ path, script: `rm ${path}`, deletes: true })),
    fc.constant({ path: '.git', script: 'git commit -qam "$MARK" --allow-empty' }),
    fc.constantFrom('vendor', 'plugin').map((path) => ({
      path,
      script: `git clone -q --template= -c "alias.mine=!echo $MARK" ../upstream ${path} && mkdir ${path}/.git/hooks && echo "$MARK" > ${path}/.git/hooks/pre-push`,
    })),
    // A second a3s, which is someone else as much as the user is.
    source.map((path) => ({ path, inPlace: true, other: (session, mark) => session.bash(`echo ${mark} >> ${path}`) })),
    fc.constant({ path: 'src/other.js', other: (session, mark) => session.writeFile('src/other.js', `${mark}\n`) }),
  ),
});
