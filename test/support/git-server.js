// A server of the remote git protocol that runs the real git on a real repository.
import { spawnSync } from 'node:child_process';
import { json } from 'node:stream/consumers';

export const GIT_TOKEN = 'git-token-0123456789';

const refuse = (status, code, message) => Promise.reject({ status, code, message });

function operationsOn(cwd, env) {
  const run = (...args) => spawnSync('git', args, { cwd, env, encoding: 'utf8', maxBuffer: 1 << 26 });
  const git = (...args) => run(...args).stdout;
  const rows = (...args) =>
    git(...args)
      .split('\n')
      .filter(Boolean);
  const resolves = (ref) => run('rev-parse', '--verify', '--end-of-options', ref).status === 0;
  return {
    exists: () => ({ is_repository: run('rev-parse', '--git-dir').status === 0 }),
    status() {
      const dirty_count = rows('status', '--porcelain').length;
      const [commit, branch] = rows('rev-parse', 'HEAD', '--abbrev-ref', 'HEAD');
      return { branch, commit, is_worktree: false, is_dirty: dirty_count > 0, dirty_count };
    },
    log: ({ max_count }) => ({
      commits: rows('log', `-${max_count}`, '--format=%H%x09%an%x09%as%x09%s').map((row) => {
        const [id, author, date, message] = row.split('\t');
        return { id, author, date, message };
      }),
    }),
    branches: () => ({ branches: rows('branch').map((row) => ({ name: row.slice(2), is_current: row[0] === '*' })) }),
    'branches/create'({ name, base }) {
      if (resolves(`refs/heads/${name}`)) return refuse(409, 'BRANCH_EXISTS', `${name} exists`);
      if (!resolves(base)) return refuse(404, 'BASE_NOT_FOUND', `no ${base}`);
      git('branch', '--', name, base);
    },
    checkout({ refspec, force }) {
      if (!resolves(refspec)) return refuse(404, 'BRANCH_NOT_FOUND', `no ${refspec}`);
      const { status, stderr } = run('checkout', ...(force ? ['--force'] : []), refspec, '--');
      return status === 0 ? { stdout: stderr } : refuse(409, 'WORKING_TREE_DIRTY', stderr);
    },
    diff: ({ target }) => ({ diff: git('diff', ...(target ? [target] : []), '--'), truncated: false }),
    remotes: () => ({
      remotes: rows('remote', '-v').map((row) => {
        const [name, url, direction] = row.split(/[\s()]+/);
        return { name, url, direction };
      }),
    }),
    stashes: () => ({ stashes: rows('stash', 'list', '--format=%s').map((message, index) => ({ index, message })) }),
    'stashes/create'({ message, include_untracked }) {
      const options = [...(message ? [`--message=${message}`] : []), ...(include_untracked ? ['-u'] : [])];
      if (git('stash', 'push', ...options).startsWith('No local')) return refuse(422, 'NOTHING_TO_STASH', 'clean');
    },
  };
}

/** A request listener for the repository `team/app`. Each of `faults` takes the place of one answer to its operation. */
export function gitService(folder, env) {
  const operations = operationsOn(folder, env);
  const service = async (request, response) => {
    const [, repo, operation] = /^\/v1\/repos\/([^/]+)\/git\/(.+)$/.exec(request.url) ?? [];
    const body = await json(request);
    service.requests.push(operation);
    const fault = service.faults[operation]?.shift();
    if (fault) return fault(response, () => operations[operation](body));
    try {
      if (request.headers.authorization !== `Bearer ${GIT_TOKEN}`) await refuse(401, undefined, 'who are you?');
      if (repo !== 'team%2Fapp') await refuse(404, 'REPO_NOT_FOUND', 'no such repository');
      const reply = await operations[operation](body);
      response.writeHead(reply ? 200 : 201).end(JSON.stringify(reply));
    } catch ({ status = 500, code, message }) {
      response.writeHead(status).end(JSON.stringify({ error: { code, message } }));
    }
  };
  return Object.assign(service, { requests: [], faults: {} });
}
