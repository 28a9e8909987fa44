import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../support/listen.js';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld } from '../support/world.js';

function publish(world, name) {
  const [source, versions] = [`../modules/${name}`, `../proxy/example.com/${name}/@v`];
  world.write(`${source}/go.mod`, `module example.com/${name}\n`);
  world.write(`${versions}/v1.0.0.mod`, `module example.com/${name}\n`);
  world.write(`${versions}/v1.0.0.info`, '{"Version": "v1.0.0"}');
  world.sh(`cd ${source}; git init -q; git add -A
    git archive --format=zip --prefix=example.com/${name}@v1.0.0/ -o ${world.path(versions)}/v1.0.0.zip $(git write-tree)`);
}

describeWith('go', "Go's module cache in the sandbox", (go) => {
  test("serves the user's modules offline, and takes new ones once their host is allowed", async () => {
    const env = { PATH: `${dirname(go)}:${process.env.PATH}`, GOSUMDB: 'off', GOTOOLCHAIN: 'local' };
    const world = await createWorld({ files: { 'go.mod': 'module app\n' }, env });
    onTestFinished(() => world.sh('chmod -R u+w ~/go ~/.cache'));
    for (const name of ['old', 'new']) publish(world, name);
    world.sh(`GOPROXY=file://${world.path('../proxy')} go mod download example.com/old@v1.0.0`);
    const listing = () => world.sh('find ~/go -type f -exec cksum {} + | sort');
    const before = listing();
    const proxy = createServer(({ url }, response) => {
      const path = world.path(`../proxy${url}`);
      if (existsSync(path)) response.end(readFileSync(path));
      else response.writeHead(404).end();
    });
    const host = `localhost:${await listen(proxy)}`;
    const commands = [
      'GOPROXY=off go mod download example.com/old@v1.0.0',
      `GOPROXY=http://${host} go mod download example.com/new@v1.0.0`,
    ];
    const calls = commands.map((command) => call('bash', { command }));
    world.model.script = [
      { calls: [...calls, call('read', { file_path: '~/go/pkg/mod/example.com/new@v1.0.0/go.mod' })] },
    ];
    const session = await world.session({ mode: 'accept', confirmationPolicy: { enabled: true } });
    session.subscribe(
      ({ type, payload }) => type === 'confirmation_required' && session.confirmToolUse(payload.tool_id, true),
    );
    await session.send('go');
    expect(world.results()).toEqual(['[No output.]', '[No output.]', '1\tmodule example.com/new']);
    expect([world.payloads('confirmation_required').map(({ grants }) => grants), listing()]).toEqual([
      [[`host(${host})`]],
      before,
    ]);
  });
});
