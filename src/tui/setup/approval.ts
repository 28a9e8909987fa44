import { deferred } from '../../runtime/base/async/deferred.ts';
import { type Answer, POLL_MS } from '../../runtime/features/background/index.ts';
import { A3sError, type ConfirmationRequest, type Mode } from '../../runtime/index.ts';
import { approvalAnswers, approvalTitle } from '../requests.ts';
import { screenSize } from '../screen/frame.ts';
import { proposalRows } from '../transcript/cards.ts';
import { withPrompter } from './standalone.ts';

/** Asks what a session in another process waits for. Gives `undefined` if the user leaves, or it is no longer open. */
export function askApproval(
  request: ConfirmationRequest,
  mode: Mode,
  isOpen: () => boolean,
): Promise<Answer | undefined> {
  const closed = deferred<undefined>();
  const timer = setInterval(() => isOpen() || closed.resolve(undefined), POLL_MS);
  return withPrompter(async ({ ask, print }) => {
    print(...proposalRows(request, screenSize().columns));
    const options = { unasked: true, footer: 'Esc leaves it waiting.' };
    const chosen = await Promise.race([
      ask(approvalTitle(request), approvalAnswers(request, mode), options),
      closed.promise,
    ]);
    return chosen && { toolId: request.tool_id, ...chosen.value, reason: chosen.text.trim() || undefined };
  })
    .catch((error) => (A3sError.from(error).code === 'CANCELLED' ? undefined : Promise.reject(error)))
    .finally(() => clearInterval(timer));
}
