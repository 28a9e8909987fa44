import { digestOf } from '../../runtime/base/fs/bytes.ts';
import type { Conversation } from './conversation.ts';
import type { ConversationPool } from './conversation-pool.ts';
import {
  CHANGES_REQUEST,
  COMMAND,
  PAGE_REQUEST,
  parseRequest,
  Refusal,
  type RunIdentity,
  schemaName,
} from './protocol.ts';

export type Endpoint = (body: unknown) => Promise<object>;

/** The agent protocol, by path. `artifact` is the digest of the release, which each request must name. */
export function createEndpoints(pool: ConversationPool, artifact: string, isDraining: () => boolean) {
  function use<T>(identity: RunIdentity, creates: boolean, work: (conversation: Conversation) => Promise<T>) {
    if (identity.agent_release_identity === artifact) return pool.use(identity.session_id, creates, work);
    const next = "Set agent_release_identity to the manifest's artifact.digest.";
    throw new Refusal('identity_mismatch', 'The request is for another release.', next);
  }

  async function commands(body: unknown) {
    const command = parseRequest(COMMAND, body);
    const { request_id, identity } = command.request;
    const { run_id } = identity;
    if (command.action !== 'cancel' && isDraining())
      throw new Refusal('draining', 'The service is shutting down.', 'Send the command to another instance.');
    const { snapshot, replayed } = await use(identity, command.action === 'start', async (conversation) => {
      if (command.action === 'cancel') {
        const isCurrent = (await conversation.session.currentRun())?.id === run_id;
        if (isCurrent) await conversation.session.cancel(command.request.reason);
        return { snapshot: await conversation.snapshot(run_id), replayed: !isCurrent };
      }
      return conversation.start(run_id, (session) =>
        command.action === 'start'
          ? session.spawnRunWithId(run_id, command.request.prompt)
          : session.spawnRecoveryWithRunId(command.request.checkpoint_run_id, run_id),
      );
    });
    return {
      schema: schemaName('command-receipt'),
      action: command.action,
      request_id,
      identity,
      command_digest: `sha256:${digestOf(JSON.stringify(command))}`,
      state: snapshot.status,
      latest_event_sequence_exclusive: snapshot.event_count + 1,
      observed_at_ms: Date.now(),
      replayed,
    };
  }

  async function events(body: unknown) {
    const { identity, after_event_sequence = null, limit } = parseRequest(PAGE_REQUEST, body);
    return use(identity, false, async (conversation) => {
      // The state is read first, so a page that says "ended" and has no more is the last.
      const { status, event_count } = await conversation.snapshot(identity.run_id);
      if (Number(after_event_sequence) > event_count)
        throw new Refusal('invalid_field', "after_event_sequence is past the run's last event.");
      const page = await conversation.session.runEventPage(identity.run_id, after_event_sequence, limit);
      const { events = [], has_more = false, next_after_sequence = 0 } = page ?? {};
      const latest = Math.max(event_count, next_after_sequence);
      return {
        schema: schemaName('event-page'),
        identity,
        after_event_sequence,
        first_available_sequence: latest > 0 ? 1 : null,
        latest_sequence_exclusive: latest + 1,
        next_after_event_sequence: next_after_sequence || null,
        state: status,
        observed_at_ms: Date.now(),
        retention_gap: false,
        has_more,
        events: events.map((event) => ({
          sequence: event.metadata.sequence,
          occurred_at_ms: event.metadata.timestamp_ms,
          event,
        })),
      };
    });
  }

  async function changes(body: unknown) {
    const { identity } = parseRequest(CHANGES_REQUEST, body);
    return use(identity, false, async (conversation) => {
      const { baseTree, resultTree, patch } = await conversation.changes(identity.run_id);
      const { status, updated_at_ms } = await conversation.snapshot(identity.run_id);
      const bytes = Buffer.from(patch, 'base64');
      return {
        schema: schemaName('change-set'),
        identity,
        state: status,
        format: 'git_unified_diff_v1',
        encoding: 'base64',
        base_tree: baseTree,
        result_tree: resultTree,
        patch_digest: `sha256:${digestOf(bytes)}`,
        patch_bytes: bytes.length,
        patch_base64: patch,
        observed_at_ms: updated_at_ms,
      };
    });
  }

  return new Map<string, Endpoint>([
    ['/v1/agent/commands', commands],
    ['/v1/agent/events:page', events],
    ['/v1/agent/changes', changes],
  ]);
}
