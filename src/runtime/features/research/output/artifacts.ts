import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { A3sError, systemCode } from '../../../base/errors.ts';
import { writeAtomically } from '../../../base/fs/bytes.ts';
import { isDirect } from '../../../base/fs/paths.ts';
import type { Claim } from '../evidence/types.ts';
import { markdownOf } from './markdown.ts';
import type { Outline } from './outline.ts';
import { pageOf } from './page.ts';

const EVIDENCE_FORMAT = 1;
const MAX_SLUG_CHARACTERS = 48;

export const reportsFolder = (root: string): string => join(root, '.a3s', 'research');

function slugOf(query: string): string {
  const words = query
    .normalize('NFKC')
    .toLowerCase()
    .match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu) ?? ['research'];
  const characters = [...words.join('-')];
  const kept = characters.slice(0, MAX_SLUG_CHARACTERS).join('');
  return characters.length > MAX_SLUG_CHARACTERS ? kept.replace(/-[^-]{0,12}$/, '') : kept;
}

/** Makes a folder that no other run has, before any time or money is spent. */
export function claimFolder(root: string, query: string, reportDir?: string): string {
  const parent = reportDir ? resolve(root, reportDir) : reportsFolder(root);
  const refusal = (cause: string) =>
    new A3sError(
      'PERSISTENCE_FAILED',
      `No report can be written in ${parent}: ${cause}`,
      'Mend that, or name another folder with --report-dir.',
    );
  // A repository could ship a symlink that leads anywhere.
  if (!reportDir && !isDirect(parent)) throw refusal('it is reached through a link.');
  try {
    mkdirSync(parent, { recursive: true });
    for (let n = 1; ; n++) {
      const folder = join(parent, slugOf(query) + (n > 1 ? `-${n}` : ''));
      if (makeIfNew(folder)) return folder;
    }
  } catch (error) {
    throw refusal(A3sError.from(error).message);
  }
}

function makeIfNew(folder: string): boolean {
  try {
    mkdirSync(folder);
    return true;
  } catch (error) {
    if (systemCode(error) === 'EEXIST') return false;
    throw error;
  }
}

export function writeArtifacts(folder: string, outline: Outline): void {
  try {
    mkdirSync(folder, { recursive: true });
    writeAtomically(join(folder, 'report.md'), markdownOf(outline));
    writeAtomically(join(folder, 'index.html'), pageOf(outline));
    writeAtomically(join(folder, 'evidence.json'), `${JSON.stringify(evidenceOf(outline), null, 2)}\n`);
    mkdirSync(join(folder, 'sources'), { recursive: true });
    // Other people's pages belong neither in a commit nor in the agent's searches.
    writeAtomically(join(folder, 'sources', '.gitignore'), '*\n', { flush: false });
    for (const { id, text } of outline.report.sources)
      writeAtomically(join(folder, 'sources', `${id}.txt`), text, { flush: false, mode: 0o600 });
  } catch (error) {
    const message = `The report could not be written whole in ${folder}: ${A3sError.from(error).message}`;
    // The run's time and money are spent, so its answer is not to be lost as well.
    const sources = outline.citations.map(({ source }, n) => `[${n + 1}] ${source.address}`);
    const found = outline.summary ? ['It found:', outline.summary, ...sources] : [];
    const next = ['Free some space, or name another folder with --report-dir.', ...found];
    throw new A3sError('PERSISTENCE_FAILED', message, next.join('\n'));
  }
}

function evidenceOf(outline: Outline): object {
  const { sources, summary, sections, ...rest } = outline.report;
  const claim = (each: Claim) => ({
    text: each.text,
    citations: outline.numbersOf(each),
    supported: each.isSupported || null,
  });
  return {
    format: EVIDENCE_FORMAT,
    status: rest.recovery ? 'recovery' : 'completed',
    ...rest,
    summary: summary.map(claim),
    sections: sections.map(({ heading, claims }) => ({ heading, claims: claims.map(claim) })),
    citations: outline.citations.map(({ source, quote: { text, start, end } }, n) => ({
      number: n + 1,
      source: source.id,
      quote: text,
      start,
      end,
    })),
    sources: sources.map(({ text: _, ...source }) => ({ ...source, file: `sources/${source.id}.txt` })),
  };
}
