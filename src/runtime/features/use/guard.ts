import type { LoopHook } from '../../agent/extension.ts';
import { A3sError } from '../../base/errors.ts';
import { canonicalJson } from '../../base/json.ts';
import { firstLine } from '../../base/strings.ts';
import { textIn } from '../../protocol/content.ts';
import type { ToolCall, ToolResult } from '../../protocol/messages.ts';

const CODE = /^[\s`*]*(use(?:\.[\w-]+)+)/;
const MISSING =
  /\.((runtime|models?|provider|compat)_missing|runtime_broken|platform_unsupported|auto_install_disabled)$/;
/** The same call is right once the page is open, or a new snapshot gives the same ref. */
const TOUCHED_NOTHING = /^use\.browser\.(reference_stale|session_missing)$/;
const MAX_EVIDENCE = 4000;

const codeIn = (text: string) => CODE.exec(text)?.[1] as `use.${string}` | undefined;
const keyOf = ({ name, args }: ToolCall) => canonicalJson([name.toLowerCase(), args]);

/** What the worker is held to, whatever its model would do. */
export function workerGuard(): LoopHook {
  const changes = new WeakSet<ToolResult>();
  /** Changes that failed since the last one that worked. */
  const failed = new Set<string>();
  /** By server: the error with which it said that it lacks its provider. */
  const missing = new Map<string, A3sError>();
  let stop: A3sError | undefined;

  return {
    async beforeCall(call) {
      const again = failed.has(keyOf(call)) && 'This change has failed, and is not tried again. Report the failure.';
      const reason = stop ? 'The outcome of an earlier change is unknown.' : again;
      return { denial: reason ? { type: 'hook_denied', reason, retryable: false } : undefined, context: [] };
    },
    async afterCall(access, result) {
      if (access.kind === 'custom' && access.changes) changes.add(result);
    },
    async afterResult(call, result) {
      const text = textIn(result);
      const isChange = changes.has(result);
      const [, server = '', tool = ''] = call.name.toLowerCase().split('__');
      if (!result.error) {
        if (isChange) failed.clear();
        if (!tool.endsWith('doctor')) missing.delete(server);
        return [];
      }
      const gotNoAnswer = isChange && server === 'use_office' && !result.details?.mcp;
      const code = gotNoAnswer ? 'use.office.outcome_unknown' : codeIn(text);
      if (isChange && !TOUCHED_NOTHING.test(code ?? '')) failed.add(keyOf(call));
      if (code?.endsWith('.outcome_unknown')) stop ??= unknownOutcome(code, call, text);
      if (code && MISSING.test(code)) missing.set(server, new A3sError(code, text.slice(0, MAX_EVIDENCE)));
      return [];
    },
    afterRound() {
      if (stop) throw stop;
    },
    shouldContinue(reply) {
      const [failure = admittedIn(textIn(reply))] = missing.values();
      if (!failure) return false;
      throw new A3sError(failure.code, `${failure.message}\nTell the user. Do not do it with other tools instead.`);
    },
  };
}

/** The failure with whose code the worker began its reply. */
function admittedIn(reply: string): A3sError | undefined {
  const code = codeIn(reply);
  const reason = firstLine(reply.replace(CODE, '').replace(/^[\s`*:.—-]+/, ''), 300);
  return code && new A3sError(code, `${code}: ${reason || 'The worker could not do this.'}`);
}

const unknownOutcome = (code: `use.${string}`, { name, args }: ToolCall, text: string) =>
  new A3sError(
    code,
    [
      `${code}: The worker was stopped, because a change may or may not have been made. Do not repeat it; tell the user.`,
      `The call: ${name} ${JSON.stringify(args).slice(0, MAX_EVIDENCE)}`,
      `Its result: ${text.slice(0, MAX_EVIDENCE)}`,
    ]
      .join('\n')
      .toWellFormed(),
  );
