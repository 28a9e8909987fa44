import { join } from 'node:path';
import { type Execution, locate, type ToolContext, textResult } from '../../agent/tool.ts';
import { contains } from '../../base/fs/paths.ts';
import { firstLine, listSome, plural } from '../../base/strings.ts';
import type { Config } from '../../config/load.ts';
import { hasSecretName } from '../../permissions/secrets/names.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import { unseenChanges } from '../verify/changed-elsewhere.ts';
import { RemoteGitClient, RemoteGitError } from './client.ts';
import { filesIn } from './diff.ts';
import type { RemoteGitOptions } from './options.ts';
import type { GitRequest } from './request.ts';

/** By the server's code, or else the HTTP status. */
const NEXT_STEPS: Record<string, string> = {
  REPO_NOT_FOUND: 'Check remoteGit.repoId.',
  NOT_A_REPOSITORY: 'Check remoteGit.repoId.',
  BRANCH_EXISTS: 'Check it out, or choose another name.',
  BRANCH_NOT_FOUND: 'The command branch lists them.',
  BASE_NOT_FOUND: 'The commands branch and log list what there is.',
  WORKING_TREE_DIRTY: 'Stash the changes first.',
  401: 'Check remoteGit.bearerToken.',
  403: "Check remoteGit's token or certificate.",
  404: 'Check remoteGit.baseUrl.',
  429: 'Try again later.',
};

const lines = (rows: string[], none: string): string => rows.join('\n') || none;

/** Carries out the `git` tool's requests on a server, and words the answers much as git would. */
export class RemoteRepository {
  readonly #client: RemoteGitClient;
  readonly #options: RemoteGitOptions;
  #exists = false;

  constructor(options: RemoteGitOptions, { env }: Config) {
    this.#client = new RemoteGitClient(options, env);
    this.#options = options;
  }

  async run(request: GitRequest, { signal, context }: Execution, toolContext: ToolContext): Promise<ToolResult> {
    let mayHaveChanged = false;
    try {
      this.#exists ||= (await this.#client.read('exists', {}, signal)).is_repository;
      if (!this.#exists)
        throw new RemoteGitError('The git server has no repository there.', { code: 'NOT_A_REPOSITORY' });
      mayHaveChanged = request.changes;
      return textResult(await this.#answer(request, signal, toolContext));
    } catch (error) {
      mayHaveChanged &&= error instanceof RemoteGitError && !error.wasRefused;
      if (!(error instanceof RemoteGitError) || (signal.aborted && !mayHaveChanged)) throw error;
      const { message, code, status = 0 } = error;
      const next = mayHaveChanged
        ? 'Its outcome is unknown. Look at the repository before you try again.'
        : (NEXT_STEPS[code ?? ''] ?? NEXT_STEPS[status]);
      const kind = signal.aborted ? 'interrupted' : status === 409 || status === 422 ? 'conflict' : 'failed';
      return textResult([message, next ?? []].flat().join('\n'), { errorCode: code }, kind);
    } finally {
      if (mayHaveChanged && request.command !== 'branch')
        unseenChanges.set(context.run, `git ${request.command} changed files on its server, where no check can run.`);
    }
  }

  async #answer(request: GitRequest, signal: AbortSignal, toolContext: ToolContext): Promise<string> {
    const client = this.#client;
    const { name, base = 'HEAD', ref, message, force = false, include_untracked = false } = request;
    switch (request.form) {
      case 'status list': {
        const { branch, commit, is_dirty, dirty_count } = await client.read('status', {}, signal);
        const changes = dirty_count ? `Uncommitted changes in ${plural(dirty_count, 'file')}.` : 'Uncommitted changes.';
        return `On ${branch} at ${commit.slice(0, 12)}. ${is_dirty ? changes : 'Nothing to commit.'}`;
      }
      case 'log list':
        return this.#log(request, signal);
      case 'diff list':
        return this.#diff(request, signal, toolContext);
      case 'remote list': {
        const { remotes } = await client.read('remotes', {}, signal);
        const rows = remotes.map(
          ({ name, url, direction = 'fetch' }) => `${name}\t${url.replace(/(?<=:\/\/)[^/]*@/, '')} (${direction})`,
        );
        return lines(rows, 'No remotes.');
      }
      case 'branch list': {
        const { branches } = await client.read('branches', {}, signal);
        return lines(
          branches.map(({ name, is_current }) => `${is_current ? '*' : ' '} ${name}`),
          'No branches.',
        );
      }
      case 'stash list': {
        const { stashes } = await client.read('stashes', {}, signal);
        return lines(
          stashes.map(({ index, message }) => `stash@{${index}}: ${message}`),
          'No stashes.',
        );
      }
      case 'branch create':
        await client.change('branches/create', { name, base }, signal);
        return `Created the branch ${name} from ${base}.`;
      case 'checkout list': {
        const { stdout } = await client.change('checkout', { refspec: ref, force }, signal);
        return (typeof stdout === 'string' && stdout.trim()) || `Checked out ${ref}.`;
      }
      case 'stash push':
        await client.change('stashes/create', { message: message ?? null, include_untracked }, signal);
        return 'Stashed the changes.';
    }
  }

  async #log({ limit = 20, cursor = 0 }: GitRequest, signal: AbortSignal): Promise<string> {
    const { maxLogEntries = 200 } = this.#options;
    const max_count = Math.min(cursor + limit, maxLogEntries);
    const { commits } = await this.#client.read('log', { max_count }, signal);
    const rows = commits
      .slice(cursor, max_count)
      .map(({ id, message, author, date }) => `${id.slice(0, 12)} ${firstLine(message)} (${author}, ${date})`);
    if (cursor + limit > maxLogEntries && commits.length >= maxLogEntries)
      rows.push(`[The log goes back only ${plural(maxLogEntries, 'commit')} (maxLogEntries).]`);
    return lines(rows, 'No commits.');
  }

  async #diff({ base, ref, path }: GitRequest, signal: AbortSignal, toolContext: ToolContext): Promise<string> {
    const { root, files, showsSecrets } = toolContext;
    const { maxDiffBytes = 1024 * 1024 } = this.#options;
    const folder = path && locate(path, toolContext).path;
    const target = [base, ref].filter(Boolean).join('..') || null;
    const { diff, truncated } = await this.#client.read('diff', { target }, signal);

    const isWithheld = (name: string) => hasSecretName(join(root, name)) || files.withholds(join(root, name));
    const wanted = filesIn(diff).filter(
      ({ names }) => !folder || names.some((name) => contains(folder, join(root, name))),
    );
    const withheld = new Set(showsSecrets ? [] : wanted.filter(({ names }) => names.some(isWithheld)));
    const bytes = Buffer.from(wanted.flatMap((file) => (withheld.has(file) ? [] : file.text)).join(''));
    const rows = [
      // As part of a stream, a character that is cut in half is left out.
      new TextDecoder().decode(bytes.subarray(0, maxDiffBytes), { stream: true }).replace(/\n$/, ''),
      withheld.size > 0 && `[Left out, as secret or denied: ${listSome([...withheld].flatMap(({ names }) => names))}.]`,
      bytes.length > maxDiffBytes && `[Cut at ${maxDiffBytes} bytes (maxDiffBytes). Narrow it with path.]`,
      truncated && '[The server cut the diff short, so changes are missing.]',
    ];
    return lines(
      rows.flatMap((row) => row || []),
      'No changes.',
    );
  }
}
