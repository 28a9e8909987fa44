import { call } from './model.js';
import { createWorld } from './world.js';

const nameOf = ({ raw }) => /you work alone[^"]*?(attempt-\w+-\d+)/.exec(raw)?.[1];

/** The number of the attempt that made a request, or 0. */
export const attemptOf = (request) => Number(nameOf(request)?.split('-').at(-1) ?? 0);

/** A script with a list of replies for each attempt, and one for the session itself. */
export function attemptScript(attempts, own = []) {
  const counts = new Map();
  return (request) => {
    const n = counts.get(nameOf(request)) ?? 0;
    counts.set(nameOf(request), n + 1);
    const reply = [own, ...attempts][attemptOf(request)][n];
    return typeof reply === 'function' ? reply(request) : reply;
  };
}

export const solve = (code, others = {}) => ({
  calls: Object.entries({ 'double.sh': code, ...others }).map(([path, content]) =>
    call('bash', { command: `cat > ${path} <<'END'\n${content}\nEND` }),
  ),
});

/** A repository whose one test wants `double.sh 2` to print 4. */
export async function attemptsWorld(attempts, { own, config = '', ...options } = {}) {
  const world = await createWorld({
    ...options,
    script: attemptScript(attempts, own),
    config: `verify { commands = ["sh check.sh"] }\n${config}`,
    files: {
      'double.sh': 'echo 0\n',
      'check.sh': 'for each in test/*.sh; do sh "$each" || exit 1; done\n',
      'test/two.sh': '[ "$(sh double.sh 2)" = 4 ]\n',
    },
  });
  world.initGit();
  return world;
}
