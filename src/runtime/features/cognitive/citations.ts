import { canonicalDigest } from '../../base/digest.ts';
import { anyObject, fields, identifier, is, listOf, text, words } from '../../base/validate.ts';
import { checkBinding } from './binding.ts';
import type { CognitiveDocument, CognitivePackageBinding, CognitivePassage } from './types.ts';

const MAX_LABEL = 512;

const isLabel = (value: unknown): value is string => typeof value === 'string' && value.length <= MAX_LABEL;
const checkPassage = fields(
  {
    content: words,
    documentPath: is(
      'a path within the package',
      (value) => isLabel(value) && value.split('/').every((name) => !/^\.{0,2}$|[\\\p{Cc}]/u.test(name)),
    ),
    heading: is(`text of at most ${MAX_LABEL} characters`, isLabel),
    evidenceIds: listOf(identifier),
  },
  ['content', 'documentPath', 'heading'],
);

/** Ties a passage to the version of the package that it was read from. */
export function citeDocument(binding: CognitivePackageBinding, passage: CognitivePassage): CognitiveDocument {
  checkBinding(binding, 'binding');
  checkPassage(passage, 'passage');
  const { packageId, packageVersion, lifecycleGeneration, generationDigest, knowledge } = binding;
  const { content, documentPath, heading, evidenceIds = [] } = passage;
  const { surfaceId, contentDigest } = knowledge;
  const identity = { packageId, packageVersion, lifecycleGeneration, generationDigest, surfaceId, contentDigest };
  const cited = { ...identity, documentPath, heading, evidenceIds };
  return { content, citation: { ...cited, citationDigest: canonicalDigest([cited, content]) } };
}

/** Throws unless they are all from the bound version, unchanged, and within its limits. */
export function checkDocuments(documents: CognitiveDocument[], binding: CognitivePackageBinding): void {
  const { maxResults, maxDocumentBytes, maxTotalBytes } = binding.limits;
  listOf(fields({ content: text, citation: anyObject }, ['content', 'citation']))(documents, 'documents');
  if (documents.length > maxResults) throw new Error(`It gave ${documents.length} documents, over ${maxResults}.`);
  let total = 0;
  for (const [n, { content, citation }] of documents.entries()) {
    const { documentPath, heading, evidenceIds } = citation;
    const bytes = Buffer.byteLength(content);
    total += bytes;
    if (bytes > maxDocumentBytes) throw new Error(`Document ${n + 1} is larger than ${maxDocumentBytes} bytes.`);
    if (total > maxTotalBytes) throw new Error(`The documents are larger than ${maxTotalBytes} bytes together.`);
    const expected = citeDocument(binding, { content, documentPath, heading, evidenceIds }).citation;
    const wrong = Object.entries(expected).find(
      ([name, value]) => name !== 'evidenceIds' && citation[name as keyof typeof citation] !== value,
    );
    if (wrong) throw new Error(`The citation of document ${n + 1} has the wrong ${wrong[0]}.`);
  }
}
