import type { Grant } from '../../runtime/index.ts';
import { visible } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat, Offer } from '../chat.ts';

/** Shows the rules, which live in config files, and offers to remove the grants, which came from approvals. */
export async function permissions(chat: Chat): Promise<void> {
  const { session } = chat;
  const rules = chat.config.settings.permissions;
  const rows = (['deny', 'ask', 'allow'] as const).flatMap((kind) =>
    (rules?.[kind] ?? []).map((rule) => `  ${style.quiet(kind.padEnd(6))}${visible(rule)}`),
  );
  if (rows.length > 0) chat.print({ kind: 'rows', rows: [style.strong('Rules, from config files'), ...rows] });

  const remove = (grant: Grant) => async () => {
    await session.revoke(grant);
    chat.note(`Removed ${grant.rule}.`);
  };
  const choices = (await session.grants()).map(
    (grant): Offer => ({ label: `${grant.scope}: ${grant.rule}`, run: remove(grant) }),
  );
  if (choices.length === 0) return chat.note('Nothing has been granted for this session or this project.');
  chat.offer('Remove a grant', [{ label: 'Keep them all', run() {} }, ...choices]);
}
