import { isLoopback } from '../../runtime/base/net/loopback.ts';
import { browserError } from './errors.ts';

const MAX_LENGTH = 8192;

/** Chromium itself resolves `*.localhost` to the loopback (RFC 6761). */
const isLocal = (url: URL): boolean => isLoopback(url) || url.hostname.endsWith('.localhost');

/** Only the web is opened, and Chromium lets no web page open a local scheme. So no file is in the browser's reach. */
export function pageAddress(given: string, offline: boolean): URL {
  const text = given.trim();
  const isBare =
    text.length <= MAX_LENGTH && /^(localhost|[\p{L}\d-]+(\.[\p{L}\d-]+)+|\[[\da-f:]+\])(:\d+)?([/?#]|$)/iu.test(text);
  const address = isBare ? `http://${text}` : text;
  const url = text.length <= MAX_LENGTH && URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw browserError(
      'url_scheme_unsupported',
      `${JSON.stringify(text.slice(0, 200))} is not an http:// or https:// address of at most ${MAX_LENGTH} characters.`,
      'To see a local file, serve its folder on localhost.',
    );
  if (offline && !isLocal(url))
    throw browserError(
      'offline',
      `${url.host} was not contacted: offline, only localhost opens.`,
      'Leave out --offline and A3S_OFFLINE.',
    );
  return isBare && !isLocal(url) ? new URL(`https://${text}`) : url;
}
