import { attempt } from '../../base/errors.ts';
import { displayPath, realLocation } from '../../base/fs/paths.ts';
import { expandPath } from '../../base/home.ts';
import { isForeignShare } from '../../base/platform.ts';
import { isReadOnly, needOf } from '../../base/shell-syntax/command-kinds.ts';
import { quoteSpaced, readShell, type ShellReading } from '../../base/shell-syntax/parse.ts';
import type { Confinement } from '../../protocol/modes.ts';
import type { Needs, PolicyContext } from '../policy/context.ts';
import { asking, type CommandAccess, denial, type PermissionDecision, PLAN_DENIAL } from '../policy/decision.ts';
import type { Rule } from '../rules/rule.ts';
import { isScratch, missingGrants } from './command-grants.ts';

const OUTSIDE = { crossesBoundary: true, confinement: 'none' } as const;

/** What a sandboxed command is known to need, of the network or of secrets, joins its own question, if it has one. */
export async function checkCommandPermission(
  tool: string,
  access: CommandAccess,
  context: PolicyContext,
): Promise<PermissionDecision> {
  const reading = readShell(access.command);
  const permission = await checkParts(tool, access, reading, context);
  if (access.kind !== 'shell' || permission.confinement !== 'write' || permission.decision === 'deny')
    return permission;
  if (!context.network.canAsk()) return permission;
  const withSecrets = withNeeds(permission, secretNeedsOf(access.command, context));
  return withNeeds(
    withSecrets,
    await context.network.needsOf(access.command, reading.parts, access.workdir ?? context.root),
  );
}

function secretNeedsOf(command: string, { files, network }: PolicyContext) {
  const grants = files.secrets.neededBy(command).filter((grant) => !network.declined.has(grant));
  const names = grants.map((grant) => grant.slice('secrets('.length, -1)).join(', ');
  const reason = `It gets the real values in ${names}. They are masked in what the model sees.`;
  return grants.length > 0 ? { grants, reason } : undefined;
}

function withNeeds(permission: PermissionDecision, needs: Needs | undefined): PermissionDecision {
  if (!needs) return permission;
  const own = permission.decision === 'allow' ? [] : permission.grants;
  return {
    ...permission,
    decision: 'ask',
    crossesBoundary: true,
    reason: [permission.reason ?? [], needs.reason].flat().join(' '),
    grants: own && [...own, ...needs.grants],
    opens: [...(permission.opens ?? []), ...needs.grants],
  };
}

/** Checks every part of a command. One denied part denies it, and it runs unasked only if no part needs asking. */
async function checkParts(
  tool: string,
  access: CommandAccess,
  reading: ShellReading,
  context: PolicyContext,
): Promise<PermissionDecision> {
  const { state, files, grants } = context;
  const { mode, sandboxOff } = state;
  const matching = (rules: Rule[]) => {
    const lines = [access.command, ...[...reading.parts, ...reading.suspects].map(({ words }) => words.join(' '))];
    return rules.find((rule) => lines.some((line) => rule.matchesCommand(line)));
  };
  const deny = files.rules('deny', tool);
  const ask = files.rules('ask', tool);
  const denied = matching(deny);
  if (denied) return denial(denied);
  const workdir = access.kind === 'shell' ? access.workdir : undefined;
  const folder = workdir ?? context.root;
  // An exact grant holds only in the folder that it was given for.
  const exact = `${workdir ? `cd ${quoteSpaced(displayPath(context.root, workdir))} && ` : ''}${access.command.trim()}`;
  const reads = locateAll(reading.reads, context, workdir);
  const writes = locateAll(reading.writes, context, workdir);
  const redirections = [files.check('read', 'read', reads, state), files.check('edit', 'write', writes, state)];
  const forbidden = [
    ...writes.filter((path) => files.seals(path)),
    ...reads.filter((path) => files.withholds(path) && (sandboxOff || !files.masks(path))),
  ];
  if (forbidden.length > 0)
    return (
      redirections.find(({ decision }) => decision === 'deny') ?? {
        decision: 'deny',
        reason: `${forbidden[0]} is withheld; use the read tool to ask for it.`,
      }
    );

  const isScript = access.kind === 'shell' && !reading.obscure && !reading.irregular;
  const readOnly = isScript && reading.writes.length === 0 && reading.parts.every(isReadOnly);
  const reasonToLeave = sandboxOff ? undefined : whyLeave(access, exact, reading, context);
  if (mode === 'plan' && (!readOnly || reasonToLeave)) return PLAN_DENIAL;

  const guardsReads = (['deny', 'ask'] as const).some((kind) =>
    files.rules(kind, 'read').some((rule) => !rule.coversAll),
  );
  const caution =
    cautionOf(matching(ask), [...deny, ...ask], reading) ??
    (guardsReads
      ? await (await import('./git-history.ts')).gitExposure(access.command, reading, folder, context)
      : undefined);
  const unconfined = (reason: string): PermissionDecision => {
    const grant = `unsandboxed(${exact})`;
    // In auto the model could change what a granted command runs, with nobody watching.
    if ((mode === 'default' || mode === 'accept') && !caution && access.kind === 'shell' && grants.has(grant))
      return { decision: 'allow', confinement: 'none' };
    return asking(state, [caution ?? [], reason].flat().join(' '), {
      ...OUTSIDE,
      grants: caution || access.kind === 'input' ? undefined : [grant],
    });
  };
  if (reasonToLeave) return unconfined(reasonToLeave);

  const confinement: Confinement =
    access.kind === 'input' ? access.confinement : sandboxOff ? 'none' : readOnly && mode !== 'auto' ? 'read' : 'write';
  const problem = confinement === 'none' ? undefined : await context.sandboxProblem(confinement);
  if (problem) return { ...unconfined(`${problem.message} It would run with all your rights.`), problem };
  const named = sandboxOff ? reading.parts.flatMap(({ words }) => words.slice(1, 50)) : [];
  const exposed = locateAll(named, context, workdir).find(
    (path) => files.withholds(path) && !(files.masks(path) && files.secrets.isGranted(path)),
  );
  if (exposed) return unconfined(`It names ${exposed}, which is kept from the model.`);
  if (caution) return asking(state, caution, { confinement });
  if (mode === 'auto' || (!sandboxOff && (readOnly || mode === 'accept'))) return { decision: 'allow', confinement };

  const allow = files.rules('allow', tool);
  const whole = `bash(${exact})`;
  const targets = reading.writes.filter((path) => !isScratch(path, context));
  const movesAway = reading.parts.some(({ words }) => /^(cd|pushd)$/.test(words[0] ?? ''));
  const byParts =
    isScript &&
    (targets.length === 0 ||
      (!movesAway && files.check('edit', 'write', locateAll(targets, context, workdir), state).decision === 'allow'));
  const isGranted = allow.some((rule) => rule.coversAll) || grants.has(whole);
  const missing = isGranted ? [] : byParts ? await missingGrants(reading.parts, allow, folder, context) : [whole];
  if (missing.length === 0 && mode !== 'plan') return { decision: 'allow', confinement };
  if (sandboxOff) return unconfined('The sandbox is off.');
  return { decision: 'ask', confinement, grants: missing };
}

function cautionOf(
  asks: Rule | undefined,
  restrictions: Rule[],
  { parts, suspects, obscure }: ShellReading,
): string | undefined {
  if (asks) return `The rule ${asks.text} asks first.`;
  const possible = restrictions.find(
    (rule) => obscure || [...parts, ...suspects].some((part) => rule.mightMatch(part)),
  );
  return (
    possible &&
    `What this runs cannot be told from its text, and the rule ${possible.text} might apply; it can be written out plainly instead.`
  );
}

function whyLeave(
  access: CommandAccess,
  exact: string,
  { parts }: ShellReading,
  { state, grants }: PolicyContext,
): string | undefined {
  const reason = 'It runs outside the sandbox, with the network and all your files.';
  if (access.kind === 'input') return access.confinement === 'none' ? reason : undefined;
  if (access.unsandboxed) return reason;
  if (state.mode === 'plan' || state.mode === 'auto') return undefined;
  const needs = parts.map(needOf);
  if (needs.includes('credentials'))
    return 'It needs the network and your credentials, so it runs outside the sandbox.';
  return needs.includes('network') && grants.has(`unsandboxed(${exact})`) ? reason : undefined;
}

function locateAll(words: string[], { root, config }: PolicyContext, workdir = root): string[] {
  const locate = (word: string) => {
    const path = expandPath(word, workdir, config.home);
    return isForeignShare(path, root) ? [] : realLocation(path);
  };
  // Most words are no usable path.
  return words.flatMap((word) => attempt(() => locate(word)) ?? []);
}
