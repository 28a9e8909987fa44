import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { headOf, holding } from '../../agent/output/truncate.ts';
import type { ToolContext } from '../../agent/tool.ts';
import { digestOf, writeAtomically } from '../../base/fs/bytes.ts';
import { textPart } from '../../protocol/content.ts';
import type { Artifact, ImagePart, McpDetails, ToolResult } from '../../protocol/messages.ts';
import { readImage } from '../../workspace/image.ts';
import { WHOLE_TEXT_KEY } from './meta.ts';

const MAX_DETAIL_BYTES = 16 * 1024;
const MAX_IMAGE_BYTES = 3.5 * 1024 * 1024;
const MAX_IMAGES = 8;
const MAX_BLOCKS = 100;

type Origin = Pick<McpDetails, 'server' | 'tool' | 'outputSchema'>;

const noteOn = ({ path, mediaType, bytes, sha256 }: Artifact): string =>
  `${mediaType}, ${bytes} bytes, SHA-256 ${sha256}, saved as ${path}`;

export function toToolResult(given: CallToolResult, origin: Origin, { secrets, outputLimit }: ToolContext): ToolResult {
  const { content, structuredContent, isError, _meta } = secrets.redactAll(given);
  const { bytes: limit, folder } = holding(outputLimit());
  const artifacts: Artifact[] = [];
  const images: ImagePart[] = [];

  const save = (data: Buffer, mediaType: string): Artifact => {
    const sha256 = digestOf(data);
    const artifact = {
      path: join(folder, sha256.slice(0, 16)),
      mediaType: mediaType.slice(0, 100),
      bytes: data.length,
      sha256,
    };
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeAtomically(artifact.path, data, { mode: 0o600, flush: false });
    artifacts.push(artifact);
    return artifact;
  };
  const bounded = (value: unknown): unknown => {
    const json = Buffer.from(JSON.stringify(value) ?? '');
    return json.length > MAX_DETAIL_BYTES ? { artifact: save(json, 'application/json') } : value;
  };
  const binary = (base64: string, mediaType = 'application/octet-stream'): string => {
    const data = Buffer.from(base64, 'base64');
    const image = images.length < MAX_IMAGES && imageIn(data);
    if (image) images.push(image);
    return image ? '[image]' : `[${noteOn(save(data, mediaType))}]`;
  };
  const textOf = (block: ContentBlock): string => {
    if (block.type === 'text') return block.text;
    if (block.type === 'resource_link') return `[resource ${block.uri}: ${block.description ?? block.name}]`;
    if (block.type !== 'resource') return binary(block.data, block.mimeType);
    const { resource } = block;
    return `[resource ${resource.uri}]\n${'text' in resource ? resource.text : binary(resource.blob, resource.mimeType)}`;
  };

  const texts = content.slice(0, MAX_BLOCKS).map(textOf);
  const rest = content.slice(MAX_BLOCKS);
  if (rest.length > 0)
    texts.push(`[${rest.length} more blocks: ${noteOn(save(Buffer.from(JSON.stringify(rest)), 'application/json'))}]`);
  const structured = JSON.stringify(structuredContent);
  // Most servers repeat it as text.
  const squeezed = (text: string) => text.replace(/\s/g, '');
  if (structured && !_meta?.[WHOLE_TEXT_KEY] && !squeezed(texts.join('')).includes(squeezed(structured)))
    texts.push(structured);
  let text = texts.join('\n').trim() ? texts.join('\n') : '(no output)';
  const whole = Buffer.byteLength(text) > limit ? save(Buffer.from(text), 'text/plain') : undefined;
  if (whole) text = `${headOf(text, limit - 300)}\n[… The whole is ${noteOn(whole)}; use read or grep on it.]`;

  const bare = (block: object) => ({ ...block, text: undefined, data: undefined, blob: undefined });
  const blocks = content.map((block) =>
    block.type === 'resource' ? { ...block, resource: bare(block.resource) } : bare(block),
  );
  const kept = {
    outputSchema: bounded(origin.outputSchema),
    structuredContent: bounded(structuredContent),
    meta: bounded(_meta),
    blocks: bounded(blocks),
  };
  return {
    content: [textPart(text), ...images],
    details: {
      preview: headOf(text, 1000),
      outputFile: whole?.path,
      loss: whole && { mode: 'bounded_preview', bytes: whole.bytes, sha256: whole.sha256 },
      mcp: { ...origin, ...kept, artifacts },
    },
    error: isError ? 'failed' : undefined,
  };
}

/** One image that a provider refuses would fail every later request, so any doubtful one becomes a file. */
function imageIn(data: Buffer): ImagePart | undefined {
  try {
    return data.length <= MAX_IMAGE_BYTES ? readImage('image', data) : undefined;
  } catch {
    return undefined;
  }
}
