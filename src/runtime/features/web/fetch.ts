import { text as textOf } from 'node:stream/consumers';
import { A3sError } from '../../base/errors.ts';
import { Body, MIB } from './body.ts';
import { withDeadline } from './deadline.ts';
import { webAddress } from './input.ts';
import { get, type WebOptions } from './request.ts';
import { type HtmlOptions, readStaticHtml } from './static-html.ts';

export interface Page {
  /** After redirects. */
  url: string;
  title: string;
  /** Readable Markdown or text. It is untrusted: see `asData`. */
  text: string;
  contentType: string;
  /** The source went on beyond a limit. */
  truncated: boolean;
  /** How many characters `articleOnly` left out. */
  omitted?: number;
  /** For a page that needs JavaScript: whether a browser ran it, and what that was refused. */
  note?: string;
}

export interface FetchOptions extends WebOptions, HtmlOptions {
  /** Seconds. */
  timeout?: number;
  /** Lets an installed browser run a page that has no text without its scripts. */
  mayRender?: boolean;
}

type Reading = Pick<Page, 'title' | 'text' | 'truncated' | 'omitted'> & { needsScripts?: boolean };

const MAX_PAGE_BYTES = 5 * MIB;
const MAX_PDF_BYTES = 16 * MIB;
const HEADERS = { accept: 'text/markdown, text/html, application/pdf;q=0.9, */*;q=0.8', 'accept-encoding': 'gzip, br' };

/** Reads a page without asking anyone. The offline switch, deny rules and the address guard still hold. */
export async function fetchPage(address: string, options: FetchOptions): Promise<Page> {
  const { secrets, timeout = 30 } = options;
  const { href } = webAddress(address, secrets);
  const deadline = Date.now() + timeout * 1000;
  const { needsScripts, ...page } = await withDeadline(timeout, href, options.signal, async (signal) => {
    const { url, response } = await get('web_fetch', href, HEADERS, { ...options, signal });
    const body = new Body(response);
    try {
      const contentType = typeOf(response.headers['content-type'], await body.head());
      const { title, text, truncated, ...rest } = await read(body, contentType, url, { ...options, signal });
      return {
        url: url.href,
        title: secrets.redact(title),
        text: secrets.redact(text),
        contentType,
        truncated: truncated || body.truncated,
        ...rest,
      };
    } finally {
      body.close();
    }
  });
  if (!needsScripts || !options.mayRender) return page;
  return (await import('./render.ts')).withScripts(page, (deadline - Date.now()) / 1000, options);
}

/** MIME sniffing: servers often give no type or a wrong one. */
function typeOf(header = '', head: Buffer): string {
  const declared = /^[\w.+-]{1,60}\/[\w.+-]{1,100}/.exec(header.trim().toLowerCase())?.[0];
  const start = head.toString('latin1');
  if (start.trimStart().startsWith('%PDF-')) return 'application/pdf';
  if (declared && !declared.endsWith('/octet-stream')) return declared;
  if (/^\W{0,200}<(!doctype html|html|head|body)/i.test(start)) return 'text/html';
  return head.includes(0) ? 'application/octet-stream' : 'text/plain';
}

/** One branch for each kind of source. */
async function read(body: Body, type: string, url: URL, options: FetchOptions): Promise<Reading> {
  const { format, signal } = options;
  const unreadable = (what: string) =>
    new A3sError('TOOL_FAILED', `${url.href} is ${what}.`, 'The download tool can save it.');
  if (type === 'application/pdf') {
    const bytes = await body.bytes(MAX_PDF_BYTES);
    if (body.truncated) throw unreadable(`a PDF of more than ${MAX_PDF_BYTES / MIB} MiB`);
    return (await import('../../base/pdf/pdf.ts')).readPdf(bytes, signal);
  }
  if (!/^text\/|[/+-](json|ndjson|xml|yaml|toml|javascript|sh|sql)$/.test(type)) throw unreadable(`${type}, not text`);
  const pieces = body.text(MAX_PAGE_BYTES, signal);
  if (/\/x?html/.test(type) && format !== 'html') return readStaticHtml(pieces, url, options);
  return { title: '', text: await textOf(pieces), truncated: false };
}
