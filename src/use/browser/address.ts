import { browserError } from './errors.ts';

const MAX_LENGTH = 8192;

/** The hosts that the offline resolver rules of launch.ts let through. That is not all of 127.0.0.0/8. */
const isLocal = ({ hostname }: URL): boolean => /^(127\.0\.0\.1|\[::1\]|(.+\.)?localhost)$/.test(hostname);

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
