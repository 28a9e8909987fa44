import { once } from 'node:events';
import { readFileSync, type Stats } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { namesIn } from '../../base/fs/files.ts';
import { statDirectly } from '../../base/fs/paths.ts';
import { logSwallowed } from '../../base/logger.ts';
import { reportsFolder } from './output/artifacts.ts';
import { PAGE_POLICY } from './output/style.ts';

export { showInBrowser } from '../../config/browser.ts';

const MAX_BYTES = 16 * 1024 * 1024;
const SLUG = /^[\p{L}\p{N}][\p{L}\p{N}\p{M}-]*$/u;
const HEADERS = {
  // A repository can ship a page of its own in this folder. The CSP sandbox keeps that from even redirecting.
  'content-security-policy': `${PAGE_POLICY}; frame-ancestors 'none'; sandbox`,
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

/** A regular file, with no symlink in its path and no other hard link. */
function statReport(root: string, slug: string, name: string): Stats | undefined {
  const stats = SLUG.test(slug) ? statDirectly(join(reportsFolder(root), slug, name)) : undefined;
  return stats?.isFile() && stats.nlink === 1 && stats.size <= MAX_BYTES ? stats : undefined;
}

/** The reports that the viewer would serve, newest first. */
export function listReports(root: string): { slug: string; writtenAt: Date }[] {
  return namesIn(reportsFolder(root))
    .flatMap((slug) => {
      const stats = statReport(root, slug, 'index.html');
      return stats ? { slug, writtenAt: stats.mtime } : [];
    })
    .sort((a, b) => Number(b.writtenAt) - Number(a.writtenAt));
}

export interface Viewer {
  addressOf(slug: string): string;
  close(): void;
}

/** Serves each report's page and Markdown on loopback, and nothing else. It keeps no process alive. */
export async function startViewer(root: string): Promise<Viewer> {
  const server = createServer((request, response) => serve(root, request, response));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    addressOf: (slug) => `http://127.0.0.1:${port}/${slug}/`,
    close: () => server.close().closeAllConnections(),
  };
}

function serve(root: string, { method, url = '', headers }: IncomingMessage, response: ServerResponse): void {
  const send = (status: number, body: string | Buffer, type = 'text/plain') =>
    void response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body);
  // DNS rebinding: any site can point a name of its own at loopback. The port may differ, through `ssh -L`.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(headers.host ?? '')) return send(403, 'Open this at 127.0.0.1.\n');
  if (method !== 'GET' && method !== 'HEAD') return send(405, 'Reports can only be read.\n');
  try {
    const [, encoded = '', name = 'index.html'] =
      /^\/([^/?]+)\/?(?:(?<=\/)(index\.html|report\.md))?(?:\?.*)?$/.exec(url) ?? [];
    const slug = decodeURIComponent(encoded);
    if (statReport(root, slug, name))
      return send(
        200,
        readFileSync(join(reportsFolder(root), slug, name)),
        name === 'index.html' ? 'text/html' : 'text/plain',
      );
  } catch (error) {
    logSwallowed('serve a report', error);
  }
  send(404, 'There is no such report.\n');
}
