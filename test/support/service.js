// A client of `a3s code harness`, for its tests and its benchmark.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export const MANIFEST = readFileSync(new URL('../../examples/release/asset.acl', import.meta.url), 'utf8');
export const ARTIFACT = `sha256:${'a'.repeat(64)}`;

/** Resolves with the address that the command says it listens on. */
export const addressOf = (child) =>
  new Promise((resolve, reject) => {
    let said = '';
    child.stderr.on('data', (chunk) => {
      said += chunk;
      const [, url] = /Listening on (\S+)\. /.exec(said) ?? [];
      if (url) resolve(url);
    });
    child.on('close', () => reject(new Error(said)));
  });

export function clientOf(url, token) {
  const identityOf = (session_id, run_id) => ({ agent_release_identity: ARTIFACT, session_id, run_id });
  const client = {
    url,
    /** Gives the answer's fields and its `status`. */
    async post(path, body, headers = { authorization: `Bearer ${token}` }) {
      const text = typeof body === 'string' ? body : JSON.stringify(body);
      const response = await fetch(`${url}/v1/agent/${path}`, { method: 'POST', headers, body: text });
      return { ...(await response.json()), status: response.status };
    },
    command: (action, session, run, fields) =>
      client.post('commands', { action, request: { request_id: 'q', identity: identityOf(session, run), ...fields } }),
    start: (session, run, prompt = 'go') => client.command('start', session, run, { prompt }),
    page: (session, run, fields) => client.post('events:page', { identity: identityOf(session, run), ...fields }),
    async ended(session, run, pollMs = 25) {
      for (; ; await sleep(pollMs)) {
        const { state, error } = await client.page(session, run);
        if (error) throw new Error(error.message);
        if (/completed|failed|cancelled/.test(state)) return state;
      }
    },
    async changes(session, run) {
      const answer = await client.post('changes', { identity: identityOf(session, run) });
      return { ...answer, patch: Buffer.from(answer.patch_base64 ?? '', 'base64').toString() };
    },
  };
  return client;
}
