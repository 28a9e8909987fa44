import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { canonicalDigest } from '../../base/digest.ts';
import { A3sError } from '../../base/errors.ts';
import { cut } from '../../base/strings.ts';
import { count, fields, text, words } from '../../base/validate.ts';
import { readText } from '../../workspace/search/files.ts';
import { piecesOf } from '../../workspace/search/passages.ts';
import { SearchIndex } from '../../workspace/search/search-index.ts';
import { BINDING_SCHEMA, checkBinding, MAX_RESULTS, MAX_TOTAL_BYTES } from './binding.ts';
import { citeDocument } from './citations.ts';
import type {
  CognitivePackageBinding,
  CognitivePackageIdentity,
  CognitivePassage,
  CognitiveProvider,
} from './types.ts';

const MAX_PACKAGE_CHARACTERS = 32 << 20;

const checkIdentity = fields({ packageId: text, packageVersion: text, lifecycleGeneration: count }, [
  'packageId',
  'packageVersion',
]);

/** The binding of a folder of Markdown as it is now. */
export async function bindCognitivePackage(
  folder: string,
  identity: CognitivePackageIdentity,
): Promise<CognitivePackageBinding> {
  words(folder, 'The folder');
  checkIdentity(identity, 'identity');
  const { packageId, packageVersion, lifecycleGeneration = 1 } = identity;
  const knowledge = { surfaceId: 'okf', formatVersion: '1', contentDigest: canonicalDigest(await readPackage(folder)) };
  const generation = { packageId, packageVersion, lifecycleGeneration };
  const binding: CognitivePackageBinding = {
    schema: BINDING_SCHEMA,
    ...generation,
    generationDigest: canonicalDigest([generation, knowledge]),
    capabilitySnapshotDigest: canonicalDigest([knowledge]),
    knowledge,
    limits: {
      maxResults: MAX_RESULTS,
      maxDocumentBytes: MAX_TOTAL_BYTES / MAX_RESULTS,
      maxTotalBytes: MAX_TOTAL_BYTES,
    },
  };
  checkBinding(binding, 'identity');
  return binding;
}

/** Searches the folder as it was read and checked here, whatever becomes of its files later. */
export async function openFolder(
  folder: string,
  binding: CognitivePackageBinding,
  closed: AbortSignal,
): Promise<CognitiveProvider> {
  const files = await readPackage(folder);
  if (canonicalDigest(files) !== binding.knowledge.contentDigest) {
    const next = 'Check out the bound version, or bind the folder again and start a new session.';
    throw new A3sError('VERSION_CONFLICT', `${folder} is not the version that was bound.`, next);
  }
  const { maxResults, maxDocumentBytes, maxTotalBytes } = binding.limits;
  const size = Math.min(maxDocumentBytes, maxTotalBytes);
  const passages = files.flatMap(([path, markdown]) => [...passagesOf(path, markdown, size)]);
  const index = new SearchIndex<CognitivePassage>(
    {
      list: async () => new Map(passages.map((_, n) => [String(n), ''])),
      read: async (key) => passages.slice(Number(key), Number(key) + 1),
      textOf: ({ documentPath, heading, content }) => `${documentPath.replace(/\.\w+$/, '')} ${heading} ${content}`,
    },
    closed,
  );
  await index.refresh();
  return {
    retrieve({ query }) {
      const found = index.search(query, maxResults).map(({ passage }) => citeDocument(binding, passage));
      while (Buffer.byteLength(found.map(({ content }) => content).join('')) > maxTotalBytes) found.pop();
      return found;
    },
  };
}

/** Paths and texts, the same whichever system, encoding and line ends they were saved with. */
async function readPackage(folder: string): Promise<[path: string, markdown: string][]> {
  const files: [string, string][] = [];
  let place = folder;
  let size = 0;
  try {
    for (const path of markdownIn(folder)) {
      place = join(folder, path);
      const markdown = await readText(place);
      size += markdown.length;
      if (size > MAX_PACKAGE_CHARACTERS) throw new Error('the package is larger than 32 MiB with it');
      files.push([path.normalize(), markdown]);
    }
    if (files.length === 0) throw new Error('it holds no Markdown file');
  } catch (error) {
    const message = `${place} cannot be read as a package: ${A3sError.from(error).message}.`;
    throw new A3sError('INVALID_ARGUMENT', message, 'Give a folder of .md files of up to 1 MiB each.');
  }
  return files.sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Symlinks are left out: a repository could point one at any file. */
function* markdownIn(folder: string, prefix = ''): Generator<string> {
  for (const entry of readdirSync(join(folder, prefix), { withFileTypes: true })) {
    if (entry.name.startsWith('.')) continue;
    if (entry.isDirectory()) yield* markdownIn(folder, `${prefix}${entry.name}/`);
    else if (entry.isFile() && /\.(md|markdown)$/i.test(entry.name)) yield prefix + entry.name;
  }
}

/** A file's sections, cut to at most `maxBytes` each. A `#` in fenced code or in front matter starts none. */
function* passagesOf(documentPath: string, markdown: string, maxBytes: number): Generator<CognitivePassage> {
  const sections = [{ heading: '', line: 1, text: '' }];
  let fence: string | undefined;
  for (const [n, line] of markdown.split('\n').entries()) {
    const heading = !fence && /^ {0,3}#{1,6}[ \t](.*)/.exec(line)?.[1]?.trim();
    if (heading) sections.push({ heading: cut(heading, 200), line: n + 1, text: '' });
    const mark = line.trim();
    if (!fence) fence = n === 0 && mark === '---' ? mark : /^(`{3,}(?!.*`)|~{3,})/.exec(mark)?.[1];
    else if (mark.startsWith(fence) && /^(.)\1+$/.test(mark)) fence = undefined;
    (sections.at(-1) as { text: string }).text += `${line}\n`;
  }
  for (const { heading, line, text } of sections)
    for (const piece of piecesWithin(text, maxBytes, line))
      yield { content: piece.text.trimEnd(), documentPath, heading, evidenceIds: [`line:${piece.line}`] };
}

/** A character may take three bytes, so a piece that is too large is cut again. */
function piecesWithin(text: string, maxBytes: number, line: number) {
  return [...piecesOf(text, maxBytes, line)].flatMap((piece) =>
    Buffer.byteLength(piece.text) > maxBytes
      ? [...piecesOf(piece.text, Math.ceil((maxBytes - 2) / 3) || 1, piece.line)]
      : piece,
  );
}
