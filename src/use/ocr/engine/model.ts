import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { UseError } from '../../errors.ts';
import { WEIGHTS } from './weights.ts';

/** The weights that a3s installs, or once did, by SHA-256. They are known whatever their files are called. */
const KNOWN: Record<string, string> = {
  ...Object.fromEntries(WEIGHTS.map(({ name, files }) => [files.onnx, name.replace(/_(det|rec)$/, '')])),
  '30a86f5731181461d08021402766601e4302a9b9b9666be8aff402696339cdff': 'PP-OCRv4_mobile',
  '06b3e6af6c59a1ba5d53790ed8c2e4b2de389870b6cf5a97f349f3412cb269c0': 'PP-OCRv4_mobile',
};
const DETECTION = /(?<![a-z])det(ect(ion|or))?(?![a-z]).*\.onnx$/i;
const RECOGNITION = /(?<![a-z])rec(ogni(tion|zer))?(?![a-z]).*\.onnx$/i;
const DICTIONARY = /(dict|keys).*\.txt$/i;
const MODEL_NAME = /PP-OCRv\d+(_(mobile|server|tiny|small|medium))?/;

export interface Recognition {
  path: string;
  dictionary(): Promise<string[]>;
}

export interface Model {
  /** As in `PP-OCRv6_small`. Networks of several kinds are all named, detection first. */
  name: string;
  /** As in `pp-ocr-v6`, or `pp-ocr` when the version is mixed or unknown. */
  provider: string;
  /** All its networks are ones that a3s installs. */
  isPinned: boolean;
  folder: string;
  detection: string;
  /** The smallest first. */
  recognition: Recognition[];
}

export const unusableModel = (problem: string): UseError =>
  new UseError(
    'use.ocr.model_invalid',
    `${problem}.`,
    'If A3S_OCR_MODEL_DIR is set, fix its files or unset it. Otherwise run `a3s install use/ocr --force`.',
  );

/** The model in a folder: a `det` network and one or more `rec` networks, there or in folders of their own. */
export async function findModel(folder: string): Promise<Model> {
  const files = await filesIn(folder).catch(({ code }) => {
    throw unusableModel(
      `The model folder ${folder} ${code === 'ENOENT' ? 'does not exist' : `cannot be read (${code})`}`,
    );
  });
  const some = (what: string, pattern: RegExp, among = files): string[] => {
    const found = among.filter((each) => pattern.test(each));
    if (found.length === 0) throw unusableModel(`${folder} has no ${what}`);
    return found;
  };
  const only = (...search: Parameters<typeof some>): string => {
    const found = some(...search);
    if (found.length > 1) throw unusableModel(`${folder} has more than one ${search[0]}: ${found.join(', ')}`);
    return found[0] as string;
  };
  const dictionaryOf = (network: string) => {
    const settings = join(dirname(network), 'inference.yml');
    if (files.includes(settings)) return () => listedInYaml(join(folder, settings));
    const beside = files.filter((each) => dirname(each) === dirname(network) && DICTIONARY.test(each));
    const list = only('dictionary (*dict*.txt or *keys*.txt)', DICTIONARY, beside.length > 0 ? beside : files);
    return () => listedInText(join(folder, list));
  };
  const detection = await identify(folder, only('detection model (*det*.onnx)', DETECTION));
  const recognition = await Promise.all(
    some('recognition model (*rec*.onnx)', RECOGNITION).map(async (file) => ({
      dictionary: dictionaryOf(file),
      ...(await identify(folder, file)),
    })),
  );
  const networks = [detection, ...recognition.sort((a, b) => a.size - b.size)];
  const names = networks.map(({ name }) => name);
  const [version, ...others] = new Set(names.map((name) => /v\d+/.exec(name)?.[0]));
  return {
    name: [...new Set(names)].join(' + '),
    provider: version && others.length === 0 ? `pp-ocr-${version}` : 'pp-ocr',
    isPinned: networks.every(({ isPinned }) => isPinned),
    folder,
    detection: detection.path,
    recognition,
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

const cannotRead =
  (path: string) =>
  ({ code }: NodeJS.ErrnoException): never => {
    throw unusableModel(`${path} cannot be read (${code})`);
  };

const readText = async (path: string) => new TextDecoder().decode(await readFile(path).catch(cannotRead(path)));

async function identify(folder: string, file: string) {
  const path = join(folder, file);
  const hasher = createHash('sha256');
  await pipeline(createReadStream(path), hasher).catch(cannotRead(path));
  const hash = hasher.digest('hex');
  const name = KNOWN[hash] ?? MODEL_NAME.exec(file)?.[0] ?? `custom-${hash.slice(0, 8)}`;
  return { path, name, size: (await stat(path)).size, isPinned: hash in KNOWN };
}

/** One character a line. Some lists also hold the blank before them and the space after them, which are implied. */
async function listedInText(path: string): Promise<string[]> {
  const lines = (await readText(path)).split(/\r\n?|\n/);
  while (lines.length > 0 && /^ *$/.test(lines.at(-1) ?? '')) lines.pop();
  return lines[0] === '' || lines[0] === 'blank' ? lines.slice(1) : lines;
}

/** PaddleOCR 3 exports the dictionary beside the network. */
export async function listedInYaml(path: string): Promise<string[]> {
  // In the bundle it is CommonJS, with no named exports.
  const { parseDocument } = (await import('yaml')).default;
  const document = parseDocument(await readText(path), { schema: 'failsafe' });
  const characters = document.errors.length === 0 && document.toJS()?.PostProcess?.character_dict;
  if (!Array.isArray(characters)) throw unusableModel(`${path} has no list at PostProcess.character_dict`);
  return characters;
}
