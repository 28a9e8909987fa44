import { unescape as unescaped } from 'node:querystring';
import { domainToASCII } from 'node:url';
import { Rule } from './rule.ts';

/** Whether a rule's pattern, read as `host[:port][/path]`, covers a URL. */
export function coversUrl({ text }: Rule, url: URL, withSubdomains: boolean): boolean {
  const pattern = text
    .slice(text.indexOf('(') + 1, -1)
    .trim()
    .replace(/^(domain:|https?:\/\/)/i, '');
  const [, name = '', port = '*', path = ''] = /^([^/]*?)\.?(?::(\d+|\*))?(\/.*)?$/s.exec(pattern) ?? [];
  const host = domainToASCII(name) || name.toLowerCase();
  const fits = (wanted: string, actual: string) => new Rule(`web(${wanted})`).matchesCommand(actual);
  const hostname = url.hostname.replace(/\.+$/, '');
  return (
    (fits(host, hostname) || (withSubdomains && fits(`*.${host}`, hostname))) &&
    fits(port, url.port || (url.protocol === 'http:' ? '80' : '443')) &&
    fits(`${unescaped(path)}*`, unescaped(url.pathname))
  );
}
