// A client of the agent service: checks its release, starts a run, follows its events and prints its patch.
// Start `a3s code harness --manifest examples/release/asset.acl` first, with the same A3S_SERVICE_TOKEN.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { AgentReleaseManifest } from 'a3s-code';

const manifest = await AgentReleaseManifest.fromFile(fileURLToPath(new URL('release/asset.acl', import.meta.url)));
const { artifact, health } = manifest.release;
const [url = `http://127.0.0.1:${health.port}`] = process.argv.slice(2);
const identity = { agent_release_identity: artifact.digest, session_id: 'example', run_id: 'notes-1' };

/** @returns {Promise<any>} */
async function post(/** @type {string} */ path, /** @type {object} */ body) {
  const headers = { authorization: `Bearer ${process.env.A3S_SERVICE_TOKEN}` };
  const response = await fetch(`${url}/v1/agent/${path}`, { method: 'POST', headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const prompt = 'Describe this project in NOTES.md.';
await post('commands', { action: 'start', request: { request_id: '1', identity, prompt } });
let page;
do {
  await sleep(100);
  page = await post('events:page', { identity, after_event_sequence: page?.next_after_event_sequence });
  for (const { sequence, event } of page.events) console.log(sequence, event.type);
} while (page.has_more || !['completed', 'failed', 'cancelled'].includes(page.state));

const { patch_base64 } = await post('changes', { identity });
console.log(`${page.state}\n${Buffer.from(patch_base64, 'base64')}`);
