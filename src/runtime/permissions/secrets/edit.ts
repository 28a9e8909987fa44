import { A3sError } from '../../base/errors.ts';
import type { Change, FileSnapshot } from '../../workspace/edit/change.ts';
import { decodeText } from '../../workspace/edit/encoding.ts';
import { maskedBytes, type SecretFile } from './files.ts';
import { applyMasks, MASK, type MaskedValue, valuesToMask } from './mask.ts';
import { kindOfName } from './names.ts';

/** The file tools plan a change, and show it, on a file's masked form. Only the write has the real values. */

const MAX_DIFFED_LENGTH = 1024 * 1024;

const originals = new WeakMap<FileSnapshot, SecretFile>();

export async function maskedSnapshot(real: FileSnapshot, file: SecretFile): Promise<FileSnapshot> {
  const bytes = maskedBytes(file);
  const masked = { ...real, bytes, decoded: await decodeText(bytes) };
  originals.set(masked, file);
  return masked;
}

export interface RealChange {
  change: Change;
  /** Values that the model wrote itself, which are no secret from it. */
  added: MaskedValue[];
  /** The names of masked values that the change takes out of the file. */
  dropped: string[];
}

/**
 * Puts the real values back in place of the masks, byte for byte. It throws if a mask would be written,
 * or if a value would be lost to a model that has not read the file (`isBlind`).
 */
export function withRealValues(change: Change, isBlind = false): RealChange {
  const { before, after } = change;
  const file = originals.get(before);
  const values = new Map(file?.values.map((value) => [value.mask, value]));
  const known = new Set(before.decoded?.text.match(MASK));
  const stray = change.text?.match(MASK)?.find((mask) => !known.has(mask));
  if (stray)
    throw refusal(
      `${stray} is a mask for a secret, and ${before.name} would hold it in place of the value.`,
      'Leave that value empty or edit around it, or ask the user to fill it in.',
    );
  if (!file) return { change, added: [], dropped: [] };

  const restored: MaskedValue[] = [];
  let shift = 0;
  const text = after
    ?.toString(file.encoding)
    .replace(new RegExp(`"${MASK.source}"|${MASK.source}`, 'g'), (found, at) => {
      const inner = values.has(found) ? found : found.replaceAll('"', '');
      const masked = values.get(inner);
      if (!masked && values.has(`"${inner}"`)) throw refusal(`${inner} must keep its quotes.`);
      if (!masked) return found;
      const start = at + shift + found.indexOf(inner);
      restored.push({ ...masked, start, end: start + masked.value.length });
      shift += masked.value.length - inner.length;
      return found.replace(inner, () => masked.value);
    });
  const now = file.findValues?.(text ?? '') ?? valuesToMask(file.namesake, text ?? '');
  const covers = (outer: MaskedValue, inner: MaskedValue) => outer.start <= inner.start && outer.end >= inner.end;
  const exposed = restored.find(
    (value) => !now.some((each) => covers(each, value) && (each.isSecret || !value.isSecret)),
  );
  if (exposed)
    throw refusal(
      `Where ${exposed.mask} would stand, its value would not be known for a secret.`,
      'Leave it under its name.',
    );
  const dropped = file.values.filter(({ mask }) => !restored.some((each) => each.mask === mask));
  if (isBlind && dropped.length > 0)
    throw refusal(`${before.name} holds secret values that this would remove.`, 'Read it first, and keep its masks.');
  return {
    change: {
      ...change,
      before: { ...before, bytes: Buffer.from(file.text, file.encoding) },
      after: text === undefined ? undefined : Buffer.from(text, file.encoding),
    },
    added: now.filter((each) => !restored.some((value) => covers(each, value))),
    dropped: dropped.map(({ name, mask }) => name || mask),
  };
}

/** Two versions of a file, fit for a diff: the secrets of the older are masked in both, and what is new shows. */
export function maskedVersions(name: string, before: string, after: string): [string, string] {
  const kind = kindOfName(name);
  if (!kind || before.length > MAX_DIFFED_LENGTH) return [before, after];
  const old = valuesToMask(name, before).filter(({ isSecret }) => isSecret || kind === 'settings');
  if (old.length === 0) return [before, after];
  const secrets = new Set(old.map(({ value }) => value));
  const kept = valuesToMask(name, after).filter(({ value }) => secrets.has(value));
  return [applyMasks(before, old), applyMasks(after, kept)];
}

/** The same for versions of which neither is the model's own: the secrets of each are masked. */
export const fullyMasked = (name: string, before: string, after: string): [string, string] => [
  maskedVersions(name, before, '')[0],
  maskedVersions(name, after, '')[0],
];

/** Output with a mask in it must not find its way back into a file through a here-document or `sed`. */
export function refuseMaskWrites(command: string): void {
  const [mask] = command.match(MASK) ?? [];
  if (mask && /<<|(?<![\d&])>(?!&|\s*\/dev\/)|\btee\b|\b(sed|perl)\b.*\s-\w*i/.test(command))
    throw refusal(
      `${mask} is a mask for a secret, and this could write it in place of the value.`,
      'Use the read and edit tools.',
    );
}

const refusal = (problem: string, next?: string) =>
  new A3sError('TOOL_FAILED', `${problem} Nothing was changed.`, next);
