// `npm run bench publish`: listing an asset's files and searching them for secrets, at two sizes. Nothing is sent.

import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Agent } from 'a3s-code';
import { medianTime, scratch } from './support/measure.mjs';

const OS = 'https://os.invalid';
const { home, cwd } = scratch();
function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

write(
  join(home, '.a3s/os-auth.json'),
  JSON.stringify({ version: 1, logins: { [OS]: { accessToken: 'never-sent-anywhere' } } }),
);
const agent = await Agent.create(`os = "${OS}"`, { env: { HOME: home }, modelClient: { complete: () => ({}) } });
for (const count of [90, 900]) {
  const folder = join(cwd, `.a3s/skills/s${count}`);
  write(join(folder, 'SKILL.md'), 'Read the notes.');
  for (let n = 0; n < count; n++) write(join(folder, `${n}.md`), 'A line of a reference.\n'.repeat(450));
  const session = agent.session(cwd);
  const ms = await medianTime(3, () => session.planPublication('skill', `s${count}`));
  console.log(`plan a skill of ${count} files of 10 KB: ${Math.round(ms)} ms`);
}
await agent.close();
