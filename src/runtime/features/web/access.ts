import type { CustomAccess } from '../../permissions/policy/decision.ts';

/** A search has no `url`. A download also writes the file `saveTo`. */
export type WebRequest = { url?: string; saveTo?: string };

export const webAccess = (request: WebRequest): CustomAccess => ({
  kind: 'custom',
  files: { write: request.saveTo ? [request.saveTo] : [] },
  onlyReads: !request.saveTo,
  check: async (tool, context) => (await import('./policy.ts')).checkWebPermission(tool, request, context),
  exceeds: async (rules, tool, files) => (await import('./policy.ts')).exceeds(rules, tool, request, files),
  directRefusal: ({ config }) => (config.offline ? 'The web tools are off, as the session is offline.' : undefined),
});
