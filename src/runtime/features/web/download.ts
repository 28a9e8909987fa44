import { A3sError } from '../../base/errors.ts';
import { Body, MIB } from './body.ts';
import { withDeadline } from './deadline.ts';
import { get, type WebOptions } from './request.ts';

const MAX_BYTES = 100 * MIB;
const MAX_SECONDS = 300;

/** All of a file's bytes, or an error. */
export function fetchFile(address: string, options: WebOptions): Promise<Buffer> {
  return withDeadline(MAX_SECONDS, address, options.signal, async (signal) => {
    const headers = { accept: '*/*', 'accept-encoding': 'identity' };
    const { url, response } = await get('download', address, headers, { ...options, signal });
    // Some servers label an archive's own compression as the transfer's.
    const body = new Body(response, /\.t?gz$/i.test(url.pathname) ? '' : undefined);
    try {
      const bytes = Number(response.headers['content-length']) > MAX_BYTES ? undefined : await body.bytes(MAX_BYTES);
      if (bytes && !body.truncated) return bytes;
      const message = `${url.href} is larger than ${MAX_BYTES / MIB} MiB. Nothing was written.`;
      throw new A3sError('TOOL_FAILED', message, 'Fetch it with a shell command.');
    } finally {
      body.close();
    }
  });
}
