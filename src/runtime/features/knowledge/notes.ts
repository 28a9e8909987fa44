import { appendFileSync, constants, mkdirSync, readdirSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import type { ToolContext } from '../../agent/tool.ts';
import { A3sError, ifExists } from '../../base/errors.ts';
import { digestOf, writeAtomically } from '../../base/fs/bytes.ts';
import { displayPath, isDirect } from '../../base/fs/paths.ts';
import { MAX_FILE_BYTES, readStamps, readText, rethrowWithName } from '../../workspace/search/files.ts';
import { FolderWatch } from '../../workspace/search/folder-watch.ts';
import { piecesOf, snippetOf } from '../../workspace/search/passages.ts';
import { SearchIndex } from '../../workspace/search/search-index.ts';
import type { Retrieval } from '../retrieval/retrieval.ts';
import { type ImportPlan, planImport } from './import.ts';
import { kbFolder } from './places.ts';
import { refuseSecrets, withoutSecrets } from './secret-text.ts';

const PASSAGE_CHARACTERS = 1500;
/** Up to here, each search simply looks at every file. */
const FEW_NOTES = 1000;
/** An imported file of the largest size still fits with its front matter, and in UTF-8. */
const MAX_NOTE_BYTES = 4 * MAX_FILE_BYTES;
const OWN_FRONT_MATTER = /^---\nversion: 1\ntype: \w+\n(?:source: (.*)\n)?added: .*\n---\n/;
const APPEND = constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NOFOLLOW;

interface Passage {
  text: string;
  line: number;
  /** Searched with the text. */
  title: string;
}

const textOf = ({ title, text }: Passage): string => `${title} ${text}`;

interface NotesHost {
  toolContext: ToolContext;
  retrieval: Pick<Retrieval, 'blend'>;
}

export interface NoteHit {
  /** Relative to the workspace. */
  path: string;
  line: number;
  snippet: string;
  /** The passage around the snippet. */
  text: string;
}

/** The workspace's knowledge base: plain files in `.a3s/kb`, which a team may commit. */
export class Notes {
  readonly folder: string;
  readonly #toolContext: ToolContext;
  readonly #retrieval: NotesHost['retrieval'];
  readonly #log: string;
  readonly #index: SearchIndex<Passage>;
  readonly #watch: FolderWatch;
  readonly #onAdded: () => void;

  constructor({ toolContext, retrieval }: NotesHost, closed: AbortSignal, onAdded: () => void) {
    this.#toolContext = toolContext;
    this.#retrieval = retrieval;
    this.#onAdded = onAdded;
    this.#watch = new FolderWatch(closed);
    this.folder = kbFolder(toolContext.root);
    this.#log = join(this.folder, 'sources', 'SOURCES.md');
    this.#index = new SearchIndex<Passage>(
      {
        list: (pause) => {
          this.#watch.restart();
          return readStamps(isDirect(this.folder) ? this.#filesIn(this.folder) : [], pause);
        },
        read: (path) => this.#read(path).catch(rethrowWithName(displayPath(toolContext.root, path))),
        textOf,
      },
      closed,
    );
  }

  get problems(): string[] {
    return this.#index.problems;
  }

  /** Every note's path, relative to the knowledge base. */
  async list(): Promise<string[]> {
    await this.#index.refresh();
    return this.#index.keys.map((path) => displayPath(this.folder, path));
  }

  /** It passes over what the rules keep from the model. */
  async search(query: string, limit = 30): Promise<NoteHit[]> {
    const { root, files, secrets } = this.#toolContext;
    await this.#index.refresh(async () => this.#index.size > FEW_NOTES && this.#watch.isQuiet());
    const mayRead = ({ key }: { key: string }) => files.check('read', 'read', [key]).decision === 'allow';
    const byWords = {
      found: this.#index.search(query, limit, mayRead),
      all: () => this.#index.entries.filter(mayRead),
    };
    const matches = await this.#retrieval.blend({ name: 'notes', query, limit, textOf, ...byWords });
    return matches.map(({ key, passage }) => {
      const text = withoutSecrets(passage.text, secrets);
      const { snippet, offset } = snippetOf(text, query);
      return { path: displayPath(root, key), line: passage.line + offset, snippet, text };
    });
  }

  /** Gives the note's path. */
  add(given: string): string {
    const text = given.trim().toWellFormed();
    if (!text) throw new A3sError('INVALID_ARGUMENT', 'The note is empty.', 'Write it after /kb add.');
    if (Buffer.byteLength(text) > MAX_FILE_BYTES)
      throw new A3sError('INVALID_ARGUMENT', 'A note holds at most 1 MiB.', 'Split it into several.');
    refuseSecrets(text, this.#toolContext.secrets);
    return this.#write(nameFor(text, text), 'type: note\nsource: "/kb add"', text);
  }

  /** Says what importing a file or folder would do, and writes nothing. */
  planImport(path: string): Promise<ImportPlan> {
    return planImport(path, this.#toolContext);
  }

  /** A source that was imported before replaces its earlier copy. */
  async import({ files }: ImportPlan): Promise<void> {
    for (const { source, text } of files) {
      const title = source.split('/').slice(-2).join(' ');
      const path = this.#write(nameFor(title, source), `type: import\nsource: ${JSON.stringify(source)}`, text);
      const line = `- ${new Date().toISOString()} ${JSON.stringify(source)} → ${path}\n`;
      appendFileSync(this.#log, line, { flag: APPEND as never });
      await new Promise(setImmediate);
    }
  }

  /** Makes the folders, and gives the path of the whole. */
  create(): string {
    for (const name of ['sources', 'wiki']) {
      const folder = join(this.folder, name);
      if (!isDirect(folder)) {
        const message = `${displayPath(this.#toolContext.root, folder)} leads elsewhere through a link.`;
        throw new A3sError('INVALID_ARGUMENT', message, 'Replace the link by a folder.');
      }
      mkdirSync(folder, { recursive: true });
    }
    this.#onAdded();
    return this.folder;
  }

  #write(name: string, fields: string, text: string): string {
    this.create();
    const path = join(dirname(this.#log), name);
    writeAtomically(path, `---\nversion: 1\n${fields}\nadded: ${new Date().toISOString()}\n---\n${text.trimEnd()}\n`);
    return displayPath(this.#toolContext.root, path);
  }

  *#filesIn(folder: string): Generator<string> {
    this.#watch.add(folder);
    for (const entry of ifExists(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const path = folder + sep + entry.name;
      if (entry.name.startsWith('.') || path === this.#log) continue;
      if (entry.isDirectory()) yield* this.#filesIn(path);
      else yield path;
    }
  }

  async #read(path: string): Promise<Iterable<Passage>> {
    const whole = await readText(path, MAX_NOTE_BYTES);
    const [front = '', source] = OWN_FRONT_MATTER.exec(whole) ?? [];
    const title = source === '"/kb add"' ? '' : (source ?? displayPath(this.folder, path)).replace(/\.md"?$/i, '');
    const pieces = piecesOf(whole.slice(front.length), PASSAGE_CHARACTERS, front.split('\n').length);
    return Array.from(pieces, (piece, n) => ({ ...piece, title: n === 0 ? title : '' }));
  }
}

/** The digest keeps apart notes that start alike, whichever instance writes them. */
function nameFor(title: string, identity: string): string {
  const words = title.slice(0, 200).match(/[\p{L}\p{N}]+/gu) ?? ['note'];
  const slug = [...words.join('-').toLowerCase()].slice(0, 32).join('').replace(/-$/, '');
  return `${slug}-${digestOf(identity).slice(0, 8)}.md`;
}
