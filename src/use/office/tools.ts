import * as z from 'zod/mini';
import { defineTool, type Host, INSTALLED, type Installed, type UseTool, type Work } from '../domain.ts';
import { OPERATION, VALUE } from './core/editor.ts';
import type { Convert, DocumentCache } from './document-cache.ts';
import { convert } from './libreoffice.ts';
import { RecoveryCopies } from './recovery.ts';

const READS = { readOnly: true, openWorld: false };
const ASKS = { readOnly: false, openWorld: false };
const OVERWRITES = { ...ASKS, destructive: true };

const path = z.string().check(z.minLength(1));
const maybe = {
  text: z.optional(z.string()),
  path: z.optional(path),
  paths: z.optional(z.array(path)),
  flag: z.optional(z.boolean()),
  offset: z.optional(z.int().check(z.minimum(0))),
};
const strings = z.array(z.string());
const revision = z.string();
const items = z.array(z.looseObject({ node: z.string(), value: VALUE }));
const PAGE = z.object({ revision, items, next: maybe.offset, recoveryCopy: maybe.text });
const SAVED = { path, revision };
const notes = z.optional(strings);

function pageText({ revision, items, next, recoveryCopy }: z.infer<typeof PAGE>): string {
  const lines = items.map(({ node, value, ...rest }) =>
    [
      node,
      JSON.stringify(value),
      ...Object.entries(rest).map(([name, detail]) => `${name}:${JSON.stringify(detail)}`),
    ].join(' '),
  );
  return [
    `revision ${revision}`,
    ...(recoveryCopy ? [`Tell the user: edits that another session never saved are kept in ${recoveryCopy}.`] : []),
    ...lines,
    ...(next ? [`More from offset ${next}.`] : lines.length > 0 ? [] : ['Nothing found.']),
  ].join('\n');
}

export function officeTools(host: Host, install: (work: Work) => Promise<Installed>): UseTool[] {
  let opened: Promise<DocumentCache> | undefined;
  const documents = (): Promise<DocumentCache> =>
    (opened ??= import('./document-cache.ts').then(
      ({ DocumentCache }) => new DocumentCache(new RecoveryCopies(host.dataDir)),
    ));
  const converter =
    (work: Work): Convert =>
    (...args) =>
      convert(host, work, ...args);

  return [
    defineTool({
      name: 'office_get',
      description: 'Read the paragraphs or cells at or under a node (default: all). `next` is the offset of the rest.',
      input: z.strictObject({ path, node: maybe.text, offset: maybe.offset }),
      output: PAGE,
      risk: READS,
      paths: { path: 'read' },
      run: async ({ path, node, offset }) => (await documents()).get(path, node, offset),
      text: pageText,
    }),
    defineTool({
      name: 'office_query',
      description: 'Find the paragraphs, cells and formulas that contain a text, in any letter case.',
      input: z.strictObject({ path, text: z.string(), node: maybe.text, offset: maybe.offset }),
      output: PAGE,
      risk: READS,
      paths: { path: 'read' },
      run: async ({ path, text, node, offset }) => (await documents()).get(path, node, offset, text),
      text: pageText,
    }),
    defineTool({
      name: 'office_list',
      description:
        'List the documents in use, and whether each has unsaved edits. With `path`, outline its sheets, slides or styles.',
      input: z.strictObject({ path: maybe.path }),
      output: z.object({
        documents: z.array(z.object({ ...SAVED, unsaved: z.boolean() })),
        outline: z.optional(z.looseObject({})),
      }),
      risk: READS,
      paths: { path: 'read' },
      async run({ path }) {
        const outline = path ? (await documents()).open(path).outline : undefined;
        return { ...(await documents()).list(), outline };
      },
    }),
    defineTool({
      name: 'office_raw_xml',
      description: "Read one part's XML, or without `part` list the parts.",
      input: z.strictObject({ path, part: maybe.text, offset: maybe.offset }),
      output: z.object({ parts: z.optional(strings), xml: maybe.text, next: maybe.offset }),
      risk: READS,
      paths: { path: 'read' },
      run: async ({ path, part, offset }) => (await documents()).rawXml(path, part, offset),
    }),
    defineTool({
      name: 'office_validate',
      description: 'Check that every part is intact, well-formed and linked.',
      input: z.strictObject({ path }),
      output: z.object({ valid: z.boolean(), problems: strings }),
      risk: READS,
      paths: { path: 'read' },
      run: async ({ path }) => (await documents()).validate(path),
    }),
    defineTool({
      name: 'office_open',
      description: "Note a document's revision and outline it. Optional: every tool opens its own file.",
      input: z.strictObject({ path }),
      output: z.object({ revision, outline: z.looseObject({}) }),
      risk: ASKS,
      paths: { path: 'read' },
      run: async ({ path }) => (await documents()).open(path),
    }),
    defineTool({
      name: 'office_create',
      description:
        'Make a new docx, xlsx or pptx file: blank, or copied or converted `from` another or a CSV file. A .csv `path` gets one `sheet`. Never overwrites.',
      input: z.strictObject({
        path,
        from: maybe.path,
        sheet: maybe.text,
        operations: z.optional(z.array(OPERATION)),
        images: maybe.paths,
        recalculate: maybe.flag,
      }),
      output: z.object({ ...SAVED, notes }),
      risk: ASKS,
      paths: { path: 'write', from: 'read', images: 'read' },
      run: async (input, call) => (await documents()).create(input, converter(call)),
    }),
    defineTool({
      name: 'office_apply_batch',
      description:
        'Apply all the operations or none, and save, unless `save` is false. Fails if the file changed since it was last read, or is not at `revision`.',
      input: z.strictObject({
        path,
        operations: z.array(OPERATION),
        images: maybe.paths,
        recalculate: maybe.flag,
        save: maybe.flag,
        revision: maybe.text,
      }),
      output: z.object({ ...SAVED, saved: z.boolean(), replaced: z.int(), recoveryCopy: maybe.text, notes }),
      risk: OVERWRITES,
      paths: { path: 'write', images: 'read' },
      run: async (input, call) => (await documents()).apply(input, converter(call)),
    }),
    defineTool({
      name: 'office_merge_template',
      description: 'Copy `template` to the new file `path`, with each {{name}} filled from `values`.',
      input: z.strictObject({ template: path, path, values: z.record(z.string(), VALUE) }),
      output: z.object({ ...SAVED, unused: strings, notes }),
      risk: ASKS,
      paths: { template: 'read', path: 'write' },
      run: async ({ template, path, values }) => (await documents()).merge(template, path, values),
    }),
    defineTool({
      name: 'office_save',
      description: 'Write unsaved edits, if the file has not changed since it was read; or write them `as` a new file.',
      input: z.strictObject({ path, as: maybe.path, sheet: maybe.text }),
      output: z.object({ ...SAVED, notes }),
      risk: OVERWRITES,
      paths: { path: 'write', as: 'write' },
      run: async ({ path, as, sheet }) => (await documents()).save(path, as, sheet),
    }),
    defineTool({
      name: 'office_view',
      description: 'Render a document, with any unsaved edits, to the new file `pdf`. Needs LibreOffice.',
      input: z.strictObject({ path, pdf: path }),
      output: z.object({ pdf: path }),
      risk: ASKS,
      paths: { path: 'read', pdf: 'write' },
      run: async ({ path, pdf }, call) => (await documents()).exportPdf(path, pdf, converter(call)),
    }),
    defineTool({
      name: 'office_close',
      description: 'Stop using a document. Unsaved edits are dropped only with `discard`.',
      input: z.strictObject({ path, discard: maybe.flag }),
      output: z.object({ closed: z.boolean() }),
      risk: ASKS,
      paths: { path: 'read' },
      run: async ({ path, discard }) => (await documents()).close(path, discard),
    }),
    defineTool({
      name: 'office_install_compat',
      description: 'Check that LibreOffice works for old formats and PDF, or learn how the user can install it.',
      input: z.strictObject({}),
      output: INSTALLED,
      risk: ASKS,
      run: (_, call) => install(call),
    }),
  ];
}
