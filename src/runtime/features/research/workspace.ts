import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunServices } from '../../agent/services.ts';
import { locate } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { contains, statOrNothing } from '../../base/fs/paths.ts';
import { refusalBy } from '../../permissions/policy/restrictions.ts';
import { ripgrep } from '../../tools/ripgrep.ts';
import { decodeText } from '../../workspace/edit/encoding.ts';
import type { Tasks } from '../subagents/tasks.ts';
import type { Ledger, Offered } from './evidence/ledger.ts';
import type { Source } from './evidence/types.ts';
import { EXPLORE, schemaOf } from './questions.ts';

const MAX_FILE_BYTES = 2 * 1024 * 1024;
const MAX_TERMS = 16;
const MAX_MATCHES = 30_000;
const MAX_STEPS = 10;

type Services = Pick<RunServices, 'run' | 'toolContext' | 'interactions' | 'derive'>;

/** Evidence from the workspace's files, as far as the model could read them without asking. */
export class WorkspaceEvidence {
  readonly #context: Services;
  readonly #tasks: Tasks;
  readonly #ledger: Ledger;

  constructor(context: Services, tasks: Tasks, ledger: Ledger) {
    this.#tasks = tasks;
    this.#context = context;
    this.#ledger = ledger;
  }

  /** The files that hold most of the terms, rare ones counting more (IDF). A file needs `least` of them. */
  async search(terms: string[], count: number, least: number, signal: AbortSignal): Promise<Source[]> {
    const { toolContext } = this.#context;
    if (terms.length === 0) return [];
    const patterns = terms.slice(0, MAX_TERMS).map((term) => `--regexp=${term}`);
    const shape = ['--null', '--with-filename', '--only-matching', '--max-count=15'];
    const skipped = [`--max-filesize=${MAX_FILE_BYTES}`, '--glob=!.a3s', '--glob=!*{.lock,-lock.*}'];
    const args = [...shape, ...skipped, '--ignore-case', '--fixed-strings', ...patterns];
    // Named as `./`, a workspace with no files is no error.
    const { rows } = await ripgrep(
      { args, target: { path: toolContext.root, name: './' }, max: MAX_MATCHES },
      toolContext,
      signal,
    );
    const termsIn = new Map<string, Set<string>>();
    const filesWith = new Map<string, Set<string>>();
    for (const [file, match] of rows) {
      const term = match.toLowerCase();
      termsIn.set(file, (termsIn.get(file) ?? new Set<string>()).add(term));
      filesWith.set(term, (filesWith.get(term) ?? new Set<string>()).add(file));
    }
    const weight = (term: string) => Math.log(1 + termsIn.size / (filesWith.get(term)?.size ?? 1));
    const best = [...termsIn]
      .filter(([, found]) => found.size >= Math.min(least, terms.length, MAX_TERMS / 4))
      .map(([file, found]) => ({ file, score: [...found].reduce((sum, term) => sum + weight(term), 0) }))
      .sort((a, b) => b.score - a.score)
      .slice(0, count);
    return (await Promise.all(best.map(({ file }) => this.open(file)))).flatMap((source) => source ?? []);
  }

  /** Earlier reports are no evidence, and a secret file is none even where the user has let the model read it. */
  async open(given: string): Promise<Source | undefined> {
    const { toolContext, run } = this.#context;
    try {
      const { path, name } = locate(given, toolContext);
      const access = { kind: 'read' as const, paths: [path] };
      const permission =
        (await refusalBy(run.restrictions, 'read', access, toolContext.files)) ??
        (await toolContext.checkPermission('read', access));
      const isOurs = contains(toolContext.root, path) && !contains(join(toolContext.root, '.a3s'), path);
      const stats = statOrNothing(path);
      if (permission.decision !== 'allow' || !isOurs || toolContext.files.isSensitive(path)) return undefined;
      const decoded = stats?.isFile() && stats.size <= MAX_FILE_BYTES && (await decodeText(readFileSync(path)));
      if (!decoded) return undefined;
      return this.#ledger.store({
        kind: 'workspace',
        address: name,
        title: name,
        text: toolContext.files.secrets.redact(decoded.text),
        truncated: false,
      });
    } catch (error) {
      this.#ledger.noteProblem(given, error);
      return undefined;
    }
  }

  /** A subagent that can only search and read. What would need an approval is refused, as the clock is running. */
  async explore(prompt: string, description: string, signal: AbortSignal): Promise<Offered[]> {
    const context = this.#context.derive({ interactions: this.#context.interactions.unattended() });
    const agent = {
      name: 'research',
      description: 'Finds evidence in the workspace.',
      prompt: () => EXPLORE.role,
      tools: ['read', 'grep', 'glob'],
      readOnly: true,
    };
    const request = { agent, prompt, description, maxSteps: MAX_STEPS, outputSchema: schemaOf(EXPLORE) };
    const { success, output, value } = await this.#tasks.run(context, request, signal);
    if (success) return (value as { findings: Offered[] }).findings;
    signal.throwIfAborted();
    throw new A3sError('MODEL_FAILED', output.split('\n', 1)[0] ?? '');
  }
}
