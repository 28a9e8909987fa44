import { basename, dirname } from 'node:path';
import { displayPath } from '../../base/fs/paths.ts';
import { escapeRegExp } from '../../base/strings.ts';
import { MASK } from '../../permissions/secrets/mask.ts';
import { hidesAnything, type MaskedCopy, maskedCopyPath } from '../../permissions/secrets/masked-copies.ts';
import { secretsGrant } from '../../permissions/secrets/reveal.ts';
import { type Cause, type Evidence, linesWith } from './explain.ts';

const COPIES =
  /\b(cp|rsync|install|tar|zip|scp|dd)\s[^;&|\n]*|\b(cat|sed|grep|awk|sort)\s[^;&\n]*?(?=[^2&]>(?!&|\s*\/dev)|\|\s*tee\b)/g;
const LOGIN_REFUSED =
  /authentication failed|access denied for user|login failed for|(invalid|incorrect)[ _-](api[ _-]?key|x-api-key|client\b)|bad credentials|WRONGPASS|InvalidAccessKeyId|SignatureDoesNotMatch/i;
/** Tests that pass print these too. */
const MAYBE_REFUSED =
  /\b401\b|unauthori[sz]ed|authentication ?error|invalid (token|credentials|signature|key|password)|decrypt/i;
const REJECTED = /\b(invalid|not a valid|malformed)\b|Error\b|\berror[:,]/i;
const SETTING_MISSING =
  /environment variable|env var|KeyError|ImproperlyConfigured|field required|\b[A-Z_]{4,} (is not set|is required)/i;
const MAX_NAMED = 3;

const mentions = (text: string, { path }: MaskedCopy): boolean =>
  new RegExp(`(?<![\\w.-])${escapeRegExp(basename(path))}(?![\\w.-])`).test(text);

/** Seatbelt can only keep a secret file from commands. They can read its masked copy, under another name. */
export function unopenedSecret(evidence: Evidence, session: string): Cause | undefined {
  const { command, output, failed, plan } = evidence;
  const refusals = linesWith(/No such file|ENOENT|not permitted|EPERM|not found/i, evidence).join('\n');
  const isMissed = failed && [SETTING_MISSING, LOGIN_REFUSED].some((symptom) => symptom.test(output));
  if (!failed && !refusals) return undefined;
  const unopened = plan.maskedCopies.filter(hidesAnything);
  const file =
    unopened.find((each) => mentions(refusals, each) || (failed && mentions(command, each))) ??
    (isMissed
      ? unopened.find(({ path }) => dirname(path) === plan.root && basename(path).startsWith('.env'))
      : undefined);
  if (!file) return undefined;
  const name = displayPath(plan.root, file.path);
  const cause = `${name} holds secrets, so on macOS commands cannot open it.`;
  if (file.masks.length === 0) return { cause, advice: 'The read tool asks the user for it.', isFinal: true };
  const advice = `They can read a copy with the secret values masked: ${maskedCopyPath(file.path, session)}.`;
  return { cause, advice, grants: [secretsGrant(name)], isAskedOnRerun: true };
}

/** Says so when a mask may have changed what a command did. */
export function maskedSecret(evidence: Evidence): Cause | undefined {
  const { command, output, failed, plan } = evidence;
  const nameOf = ({ path }: MaskedCopy) => displayPath(plan.root, path);
  const refusals = linesWith(/Read-only file system|EROFS|resource busy|EBUSY/i, evidence).join('\n');
  // `sed -i` names only its temporary file.
  const written = plan.maskedCopies.find((file) => mentions(/cannot rename/.test(refusals) ? command : refusals, file));
  if (written) {
    const cause = `${nameOf(written)} holds secrets, so commands cannot change or move it, and it was left as it was.`;
    return { cause, advice: 'The edit tool can change it.', isFinal: true };
  }

  const masked = plan.maskedCopies.filter(({ masks }) => masks.length > 0);
  const offer = (files: MaskedCopy[], cause: (names: string) => string, advice?: string): Cause => {
    const names = files.slice(0, MAX_NAMED).map(nameOf);
    return {
      cause: cause(names.join(', ')),
      advice,
      grants: names.map((name) => secretsGrant(name)),
      isAskedOnRerun: true,
    };
  };
  const sources = command.match(COPIES)?.join('\n') ?? '';
  const copied = masked.filter((file) => mentions(sources, file));
  if (copied.length > 0)
    return offer(copied, (names) => `A copy of ${names} has masks in place of the secret values, so it is no backup.`);

  const shown = new Set(output.match(MASK));
  const printed = masked.filter(({ masks }) => masks.some((mask) => shown.has(mask)));
  const isRefused =
    linesWith(failed ? new RegExp(`${LOGIN_REFUSED.source}|${MAYBE_REFUSED.source}`, 'i') : LOGIN_REFUSED, evidence)
      .length > 0;
  // A pipe hides the failure, but not a complaint about the mask itself.
  const isRejected = linesWith(REJECTED, evidence).some((line) => line.match(MASK));
  const isMaskAtFault = (failed || isRejected) && printed.some((file) => !mentions(command, file));
  if (masked.length > 0 && (isRefused || isMaskAtFault)) {
    const named = masked.filter((file) => mentions(command + output, file));
    const nearest = masked.toSorted((a, b) => a.path.length - b.path.length);
    const suspects = [printed, named, nearest].find((files) => files.length > 0) ?? [];
    return offer(
      suspects,
      (names) => `Commands get masks in place of the secret values in ${names}, which may be the cause.`,
    );
  }
  return shown.size > 0 ? { cause: 'a3s-masked-… stands for a secret value.', isFinal: true } : undefined;
}
