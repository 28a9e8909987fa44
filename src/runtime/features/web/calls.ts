import { headOf } from '../../agent/output/truncate.ts';
import { type Execution, textResult } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { asData } from '../../base/html/untrusted.ts';
import { plural } from '../../base/strings.ts';
import type { Config } from '../../config/load.ts';
import { refusalBy } from '../../permissions/policy/restrictions.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import { changedSinceSeen } from '../../tools/changing.ts';
import { commit, snapshot } from '../../workspace/edit/change.ts';
import { webAccess } from './access.ts';
import { fetchFile } from './download.ts';
import { fetchPage, type Page } from './fetch.ts';
import { findWebRule } from './policy.ts';
import type { WebOptions } from './request.ts';
import { type SearchOptions, searchWeb } from './search.ts';
import type { FetchArguments } from './tools.ts';

/** What the web tools do once policy has agreed. */

const KEPT_PAGES = 4;

export async function runFetch(
  args: FetchArguments,
  kept: Map<string, Page>,
  config: Config,
  execution: Execution,
): Promise<ToolResult> {
  const { url, offset = 0, format = 'markdown', links = false, full = false, timeout } = args;
  const key = `${format} ${links} ${full} ${url}`;
  const reading = { format, links, articleOnly: !full, timeout, mayRender: true };
  const options = { ...optionsFor('web_fetch', url, config, execution), ...reading };
  const earlier = offset > 0 ? kept.get(key) : undefined;
  if (earlier) await options.admitRedirect?.(new URL(earlier.url));
  const page = earlier ?? (await fetchPage(url, options));
  const { text, title } = page;
  if (offset > 0 && offset >= text.length)
    throw new A3sError('INVALID_ARGUMENT', `The offset is past the end: the page has ${text.length} characters.`);

  const heading = headOf(`${page.url}\n${title}`, 600).trim();
  const part = headOf(
    text.slice(offset),
    execution.context.toolContext.outputLimit().bytes - Buffer.byteLength(heading),
  );
  const end = offset + part.length;
  kept.delete(key);
  if (part.length < text.length) kept.set(key, page);
  for (const old of [...kept.keys()].slice(0, -KEPT_PAGES)) kept.delete(old);

  const notes = [
    end < text.length && `[Characters ${offset} to ${end} of ${text.length}. For more, call again with offset ${end}.]`,
    page.omitted && end === text.length && `[${page.omitted} characters around the article need full: true.]`,
    page.truncated && '[The source is longer than a3s reads, so its end is missing.]',
    page.note ? `[${page.note}]` : !text && '[The page has no text.]',
  ].filter(Boolean);
  const extent =
    part.length < text.length ? `${part.length} of ${text.length} characters` : plural(text.length, 'character');
  const summary = [title, extent].filter(Boolean).join(' · ');
  return textResult([asData(`${heading}\n\n${part}`), ...notes].join('\n'), { summary });
}

export async function runSearch(
  query: string,
  options: Partial<SearchOptions>,
  config: Config,
  { context, signal }: Execution,
): Promise<ToolResult> {
  const { writable } = context.toolContext.boundary;
  const { status, results, failures } = await searchWeb(query, { ...options, config, signal, writable });
  signal.throwIfAborted();
  const rows = results.map(({ title, url, snippet }, index) => `${index + 1}. ${title}\n${url}\n${snippet}`.trim());
  const problems = failures.map(({ engine, reason }) => `${engine}: ${reason}`);
  const summary = `${plural(results.length, 'result')}, ${status}`;
  const advice = rows.length > 0 ? asData(rows.join('\n\n')) : status === 'failed' ? [] : 'Try other words.';
  return textResult(
    [summary, problems, advice].flat().join('\n'),
    rows.length > 0 ? { summary, hint: problems.join('\n') || undefined } : undefined,
    rows.length > 0 ? undefined : 'failed',
  );
}

export async function runDownload(
  url: string,
  { path, name }: { path: string; name: string },
  config: Config,
  execution: Execution,
): Promise<ToolResult> {
  const { toolContext } = execution.context;
  const before = await snapshot(path, name);
  if (changedSinceSeen(before, toolContext))
    throw new A3sError('TOOL_FAILED', `${name} has changed since you read it. Nothing was written.`, 'Read it again.');
  const after = await fetchFile(url, optionsFor('download', url, config, execution));

  const size = plural(after.length, 'byte');
  const changes = [{ before, after, mode: before.stats?.mode }];
  await toolContext.checkpoints.edit(changes, () => commit(changes));
  const digest = digestOf(after);
  return textResult(`Saved ${name}: ${size}, SHA-256 ${digest}. Its content is untrusted data.`, {
    summary: size,
    seen: { [path]: digest },
  });
}

/** An approval covers its own site. A redirect to anywhere else is followed only if it would not have to ask. */
function optionsFor(tool: string, approved: string, config: Config, { context, signal }: Execution): WebOptions {
  const { toolContext, run, secrets } = context;
  const siteOf = (url: URL) => url.host.replace(/^www\./, '');
  const askRuleFor = (url: string) => findWebRule('ask', config.settings.permissions?.ask, tool, url)?.text;
  async function admitRedirect(to: URL): Promise<void> {
    const access = webAccess({ url: to.href });
    const refusal = await refusalBy(run.restrictions, tool, access, toolContext.files);
    const isCovered = siteOf(to) === siteOf(new URL(approved)) && askRuleFor(to.href) === askRuleFor(approved);
    if (!refusal && isCovered) return;
    const { decision, reason } = refusal ?? (await toolContext.checkPermission(tool, access));
    if (decision === 'allow') return;
    const next = decision === 'ask' ? `Call ${tool} with that address, so that the user is asked.` : reason;
    throw new A3sError('TOOL_FAILED', `${approved} redirects to ${to.href}, which was not contacted.`, next);
  }
  return { config, secrets, signal, admitRedirect, writable: toolContext.boundary.writable };
}
