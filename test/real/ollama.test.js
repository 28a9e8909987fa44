import { expect, test } from 'vitest';
import { startOllama } from '../support/model-servers.js';
import { describeWith } from '../support/programs.js';
import { createWorld } from '../support/world.js';

describeWith(['ollama', 'granite'], 'Granite 4.0 350M in a real Ollama', (program, weights) => {
  // This asserts on the protocol. What the model reads or says is its own affair.
  test('makes a call in a raised window, and is held to a schema', { timeout: 600_000 }, async ({ onTestFinished }) => {
    const { url, stop } = await startOllama(program, weights);
    onTestFinished(stop);
    const config = `providers "ollama" { base_url = "${url}/v1" models "granite" { limit { output = 64 } } }`;
    const world = await createWorld({ files: { 'hello.txt': 'hello\n' }, config });
    const session = await world.session({ model: 'ollama/granite', maxToolRounds: 2 });
    const { message: failure } = await session.send('Read the file hello.txt.').catch((error) => error);

    expect(world.payloads('model_retry')).toEqual([]);
    expect(world.payloads('tool_end'), failure).not.toEqual([]);
    const [first, second] = world.payloads('turn_end').map(({ usage }) => usage);
    expect(first.completion_tokens).toBeGreaterThan(0);
    expect(second?.prompt_tokens, failure).toBeGreaterThan(first.prompt_tokens);
    const { models } = await (await fetch(`${url}/api/ps`)).json();
    expect([world.payloads('context_usage').at(-1).window_tokens, models[0].context_length]).toEqual([32_768, 32_768]);

    const schema = {
      type: 'object',
      properties: { size: { enum: ['xq', 'zv'] } },
      required: ['size'],
      additionalProperties: false,
    };
    expect(await session.generateObject({ schema, prompt: 'Tell a story.' })).toMatchObject({ repairs: 0 });
  });
});
