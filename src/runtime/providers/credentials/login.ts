import { systemCode } from '../../base/errors.ts';
import { oneLine } from '../../base/strings.ts';
import { ModelFailure } from '../reply/failure.ts';

/** A credential that expires, and so is fetched when a request needs it. */
export interface Login {
  /** What to do when the server turns it down. */
  advice: string;
  /** `isRefused`: the server has just turned down the last ones. */
  headers(request: SignedPart, isRefused: boolean): Promise<Record<string, string>>;
}

export interface SignedPart {
  url: URL;
  body?: string | Uint8Array;
  signal: AbortSignal;
}

/** What a login needs is loaded, and kept, once a request is made. A refusal starts it afresh. */
export function lazyLogin(advice: string, open: () => Promise<Login['headers']>): Login {
  let opened: ReturnType<typeof open> | undefined;
  return {
    advice,
    async headers(request, isRefused) {
      if (isRefused || !opened) opened = open();
      try {
        return await (await opened)(request, isRefused);
      } catch (error) {
        // The user may sign in and try again.
        opened = undefined;
        const isOutage = /^(ECONNRESET|ETIMEDOUT|EAI_AGAIN)$/.test(systemCode(error) ?? '');
        const message = `no credential: ${oneLine((error as Error).message, 600)}`;
        throw new ModelFailure(isOutage ? 'transient' : 'auth', message, advice);
      }
    },
  };
}
