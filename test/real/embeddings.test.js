import { expect, test } from 'vitest';
import { startLlama } from '../support/model-servers.js';
import { describeWith } from '../support/programs.js';
import { createWorld } from '../support/world.js';

const files = {
  'a.py': 'def login(user, password):\n    return bcrypt.checkpw(password, user.hash)\n',
  'b.py': 'def thumbnail(image):\n    return image.resize((64, 64))\n',
  'c.py': 'def invoice_total(items, vat):\n    return sum(item.price for item in items) * (1 + vat)\n',
  // More tokens than the model takes.
  'd.csv': '1,2,3,4,5\n'.repeat(99),
  '.a3s/kb/release.md': 'We deploy to production every Monday.',
  '.a3s/kb/lunch.md': 'The canteen serves soup.',
};

describeWith(['llama-server', 'minilm'], 'all-MiniLM-L6-v2 in a real llama-server', (program, weights) => {
  test('finds code and notes that share no word with the question', async ({ onTestFinished }) => {
    const server = await startLlama(program, weights, 512, '--embeddings');
    onTestFinished(server.stop);
    const world = await createWorld({ files, config: `providers "llama" { base_url = "${server.url}" }` });
    const shape = { dimension: 384, normalization: 'unit' };
    const workspaceRetrieval = { model: 'llama/minilm', ...shape, semanticReadinessTimeoutMs: 120_000 };
    const session = await world.session({ workspaceRetrieval });
    for (const [query, path] of [
      ['how are credentials verified', 'a.py'],
      ['make a photo smaller', 'b.py'],
      ['what does the customer pay with tax', 'c.py'],
    ]) {
      expect((await session.tool('search', { mode: 'bm25', query })).output).toBe('No matches.');
      expect(await session.hybridSearch({ query, limit: 1 })).toMatchObject({
        hits: [{ chunk: { path } }],
        status: { phase: 'ready', indexedFiles: 4 },
      });
    }
    const notes = await (await session.extension('knowledge')).notes();
    expect(await notes.search('which weekday are releases shipped')).toMatchObject([{ path: '.a3s/kb/release.md' }]);
  });
});
