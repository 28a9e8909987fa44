import { readdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { digestOf } from '../../../runtime/base/fs/bytes.ts';
import { UseError } from '../../errors.ts';

/** The SHA-256 of the weights that a3s installs. They are known by content, whatever their files are called. */
const KNOWN: Record<string, string> = {
  '30a86f5731181461d08021402766601e4302a9b9b9666be8aff402696339cdff': 'PP-OCRv4_mobile',
  '06b3e6af6c59a1ba5d53790ed8c2e4b2de389870b6cf5a97f349f3412cb269c0': 'PP-OCRv4_mobile',
};
const MODEL_NAME = /PP-OCRv\d+(_(mobile|server|tiny|small|medium))?/;

export interface Model {
  /** As in `PP-OCRv4_mobile`. Networks of two kinds are both named, detection first. */
  name: string;
  /** As in `pp-ocr-v4`, or `pp-ocr` when the version is mixed or unknown. */
  provider: string;
  /** Both networks are the ones that a3s installs. */
  isPinned: boolean;
  folder: string;
  detection: string;
  recognition: string;
  dictionary: string[];
}

export const unusableModel = (problem: string): UseError =>
  new UseError(
    'use.ocr.model_invalid',
    `${problem}.`,
    'If A3S_OCR_MODEL_DIR is set, fix its files or unset it. Otherwise run `a3s install use/ocr --force`.',
  );

/** The model in a folder: a `det` and a `rec` network, there or in folders of their own, and a dictionary. */
export async function findModel(folder: string): Promise<Model> {
  const files = await filesIn(folder).catch(({ code }) => {
    throw unusableModel(
      `The model folder ${folder} ${code === 'ENOENT' ? 'does not exist' : `cannot be read (${code})`}`,
    );
  });
  const only = (what: string, pattern: RegExp): string => {
    const [file, ...others] = files.filter((each) => pattern.test(each));
    if (!file) throw unusableModel(`${folder} has no ${what}`);
    if (others.length > 0) throw unusableModel(`${folder} has more than one ${what}: ${[file, ...others].join(', ')}`);
    return file;
  };
  const detection = only('detection model (*det*.onnx)', /(?<![a-z])det(ect(ion|or))?(?![a-z]).*\.onnx$/i);
  const recognition = only('recognition model (*rec*.onnx)', /(?<![a-z])rec(ogni(tion|zer))?(?![a-z]).*\.onnx$/i);
  const settings = join(dirname(recognition), 'inference.yml');
  const dictionary = files.includes(settings)
    ? await listedInYaml(join(folder, settings))
    : await listedInText(join(folder, only('dictionary (*dict*.txt or *keys*.txt)', /(dict|keys).*\.txt$/i)));
  const networks = await Promise.all([detection, recognition].map((file) => identify(folder, file)));
  const names = networks.map(({ name }) => name);
  const [version, ...others] = new Set(names.map((name) => /v\d+/.exec(name)?.[0]));
  return {
    name: [...new Set(names)].join(' + '),
    provider: version && others.length === 0 ? `pp-ocr-${version}` : 'pp-ocr',
    isPinned: networks.every(({ isPinned }) => isPinned),
    folder,
    detection: join(folder, detection),
    recognition: join(folder, recognition),
    dictionary,
  };
}

/** The names in a folder and one level below it, without the hidden ones that macOS adds to a copy. */
async function filesIn(folder: string): Promise<string[]> {
  const visible = async (path: string) => (await readdir(path)).filter((name) => !name.startsWith('.'));
  const withInner = async (name: string) => {
    const inner = await visible(join(folder, name)).catch(() => undefined);
    return inner?.map((each) => join(name, each)) ?? [name];
  };
  return (await Promise.all((await visible(folder)).map(withInner))).flat();
}

async function readModelFile(path: string): Promise<Buffer> {
  return readFile(path).catch(({ code }) => {
    throw unusableModel(`${path} cannot be read (${code})`);
  });
}

async function identify(folder: string, file: string): Promise<{ name: string; isPinned: boolean }> {
  const hash = digestOf(await readModelFile(join(folder, file)));
  return { name: KNOWN[hash] ?? MODEL_NAME.exec(file)?.[0] ?? `custom-${hash.slice(0, 8)}`, isPinned: hash in KNOWN };
}

/** One character a line. Some lists also hold the blank before them and the space after them, which are implied. */
async function listedInText(path: string): Promise<string[]> {
  const lines = new TextDecoder().decode(await readModelFile(path)).split(/\r\n?|\n/);
  while (lines.length > 0 && /^ *$/.test(lines.at(-1) ?? '')) lines.pop();
  return lines[0] === '' || lines[0] === 'blank' ? lines.slice(1) : lines;
}

/** PaddleOCR 3 exports the dictionary beside the network. */
async function listedInYaml(path: string): Promise<string[]> {
  const { parseDocument } = await import('yaml');
  const document = parseDocument(new TextDecoder().decode(await readModelFile(path)), { schema: 'failsafe' });
  const characters = document.errors.length === 0 && document.toJS()?.PostProcess?.character_dict;
  if (!Array.isArray(characters)) throw unusableModel(`${path} has no list at PostProcess.character_dict`);
  return characters;
}
