import { fileURLToPath } from 'node:url';
import type { ContentBlock, EmbeddedResourceResource } from '@agentclientprotocol/sdk';
import { A3sError, type ImagePart, loadImage } from '../../runtime/index.ts';
import { MAX_IMAGES } from '../../runtime/protocol/index.ts';
import { decodeText } from '../../runtime/workspace/edit/encoding.ts';

interface Pieces {
  words?: string;
  /** Follows the user's own words. */
  attachment?: string;
  image?: ImagePart;
  file?: string;
}

/** A linked file is read by the session, under its rules. What the editor embeds is passed on as it is. */
export async function promptOf(blocks: ContentBlock[]) {
  const pieces = await Promise.all(blocks.map(piecesOf));
  const all = <Key extends keyof Pieces>(key: Key) => pieces.flatMap((each) => each[key] ?? []);
  const images = all('image');
  if (images.length > MAX_IMAGES)
    throw new A3sError('INVALID_ARGUMENT', `At most ${MAX_IMAGES} images can be attached.`);
  const words = all('words').reduce(
    (text, next) => text + (/\S$/.test(text) && /^\S/.test(next) ? ' ' : '') + next,
    '',
  );
  const said = words.trim() || images.length === 0 ? words : 'See the attached image.';
  return { text: [said, ...all('attachment')].join('\n\n'), images, files: [...new Set(all('file'))] };
}

async function piecesOf(block: ContentBlock): Promise<Pieces> {
  switch (block.type) {
    case 'text':
      return { words: block.text };
    case 'image':
      return { image: await loadImage(block.uri ?? 'The attachment', Buffer.from(block.data, 'base64')) };
    case 'resource_link':
      return { words: nameOf(block.uri), file: localPath(block.uri) };
    case 'resource':
      return embedded(block.resource);
    default:
      throw new A3sError('INVALID_ARGUMENT', `A prompt cannot hold ${block.type}.`, 'Send text, images or files.');
  }
}

async function embedded(resource: EmbeddedResourceResource): Promise<Pieces> {
  const name = nameOf(resource.uri);
  const text = 'text' in resource ? resource.text : (await decodeText(Buffer.from(resource.blob, 'base64')))?.text;
  if (text !== undefined)
    return { words: name, attachment: `<attachment source=${JSON.stringify(name)}>\n${text}\n</attachment>` };
  return { words: name, image: await loadImage(name, Buffer.from((resource as { blob: string }).blob, 'base64')) };
}

function localPath(uri: string): string | undefined {
  try {
    return fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

/** The fragment of a selection says which lines it is. */
function nameOf(uri: string): string {
  const path = localPath(uri);
  return path ? path + new URL(uri).hash : uri;
}
