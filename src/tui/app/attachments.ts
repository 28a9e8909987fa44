import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { A3sError, type ImagePart, loadImage } from '../../runtime/index.ts';
import { MAX_IMAGES } from '../../runtime/protocol/index.ts';
import type { Chat } from '../chat.ts';
import { attachImage, imagesIn, insert } from '../prompt/draft.ts';

const MAX_DROP_LENGTH = 20_000;
const WORD = /(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+/g;

/** A terminal pastes a dragged file as its path: quoted, escaped or as a URL. Gives the images, if that is all `text` is. */
export function droppedImages(text: string): string[] | undefined {
  if (text.length > MAX_DROP_LENGTH || !/\.(png|jpe?g|gif|webp)['"]?\s*$/i.test(text)) return undefined;
  const isImage = (path: string) => /^(\/|[a-z]:[\\/]).*\.(png|jpe?g|gif|webp)$/i.test(path) && existsSync(path);
  return [[text.trim()], droppedWords(text)]
    .map((words) => words.map(pathOf))
    .find((paths) => paths.length > 0 && paths.every(isImage));
}

/** On Windows a backslash is part of a path, and escapes nothing. */
export function droppedWords(text: string, platform = process.platform): string[] {
  const words = (platform === 'win32' ? text.replaceAll('\\', '/') : text).match(WORD) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|"([^"]*)"|\\(.)/g, '$1$2$3'));
}

function pathOf(word: string): string {
  try {
    return fileURLToPath(word);
  } catch {
    return word;
  }
}

function attach(chat: Chat, images: ImagePart[]): void {
  if (imagesIn(chat.draft).length + images.length > MAX_IMAGES)
    throw new A3sError('INVALID_ARGUMENT', `A prompt can have at most ${MAX_IMAGES} images.`, 'Send the rest next.');
  for (const image of images) chat.draft = insert(attachImage(chat.draft, image), ' ');
}

/** What cannot be attached goes into the prompt as the text that it came as. */
export async function attachDropped(chat: Chat, paths: string[], text: string): Promise<void> {
  const attached = await chat.attempt(async () =>
    attach(chat, await Promise.all(paths.map((path) => loadImage(path)))),
  );
  if (!attached) chat.draft = insert(chat.draft, text);
}

export async function attachFromClipboard(chat: Chat): Promise<void> {
  const { clipboardImage } = await import('../screen/clipboard.ts');
  attach(chat, [await loadImage("The clipboard's content", await clipboardImage(chat.session))]);
}
