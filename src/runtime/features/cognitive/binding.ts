import { isDeepStrictEqual } from 'node:util';
import { sha256Digest } from '../../base/digest.ts';
import { A3sError } from '../../base/errors.ts';
import {
  allFields,
  type Check,
  choice,
  count,
  fields,
  identifier,
  number,
  spelled,
  withMethods,
  words,
} from '../../base/validate.ts';
import type { CognitiveContext, CognitivePackageBinding } from './types.ts';

export const BINDING_SCHEMA = 'a3s.code.cognitive-package-session-binding.v1';
export const MAX_RESULTS = 4;
export const MAX_TOTAL_BYTES = 6 * 1024;

const upTo = (most: number) => number(`1 to ${most}`, (value) => Number.isInteger(value) && value > 0 && value <= most);

export const checkBinding = allFields({
  schema: choice([BINDING_SCHEMA]),
  packageId: spelled('publisher/name', /^[\w.-]{1,128}\/[\w.-]{1,128}$/),
  packageVersion: spelled('a version such as 1.2.0', /^[\w.+-]{1,128}$/),
  lifecycleGeneration: count,
  generationDigest: sha256Digest,
  capabilitySnapshotDigest: sha256Digest,
  knowledge: allFields({ surfaceId: identifier, formatVersion: identifier, contentDigest: sha256Digest }),
  limits: allFields({
    maxResults: upTo(MAX_RESULTS),
    maxDocumentBytes: upTo(MAX_TOTAL_BYTES),
    maxTotalBytes: upTo(MAX_TOTAL_BYTES),
  }),
});

export const checkCognitiveContext: Check = (value, path) => {
  fields({ binding: checkBinding, folder: words, provider: withMethods('retrieve') }, ['binding'])(value, path);
  const { folder, provider } = value as CognitiveContext;
  if (!folder === !provider) throw new A3sError('INVALID_ARGUMENT', `${path} needs either a folder or a provider.`);
};

/** What the session's header is to pin. A stored session opens only with the binding that it began with. */
export function pinBinding(
  given: CognitiveContext | undefined,
  header: { pins?: Record<string, unknown> } | undefined,
) {
  const binding = given && structuredClone(given.binding);
  const stored = header?.pins?.cognitiveContext as CognitivePackageBinding | undefined;
  if (!header || isDeepStrictEqual(binding, stored)) return binding && { cognitiveContext: binding };
  const bound = stored
    ? `is bound to ${stored.packageId} ${stored.packageVersion}, generation ${stored.lifecycleGeneration}`
    : 'began without a cognitive package';
  const next = stored ? 'Resume it with that very binding as cognitiveContext' : 'Leave cognitiveContext out';
  throw new A3sError('INVALID_ARGUMENT', `This session ${bound}.`, `${next}, or start a new session.`);
}
