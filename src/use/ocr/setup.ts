import { realpathSync } from 'node:fs';
import { expandPath, locateHome } from '../../runtime/base/home.ts';
import type { Diagnostic, Host } from '../domain.ts';
import { UseError } from '../errors.ts';
import { installedProvider, type Provider, providerFolder } from '../install/provider.ts';
import type { Engine } from './engine/engine.ts';
import { findModel, type Model } from './engine/model.ts';
import {
  FIRST_VERSION,
  installedModelFolder,
  RUNTIME,
  requireSupportedPlatform,
  VERSION,
  withWeights,
} from './provider.ts';

const INSTALL = 'Run `a3s install use/ocr`.';

/** The installed libraries, and the model that they will run. */
interface Setup {
  version: string;
  libraries: string;
  model: Model;
}

function ownModelFolder({ env }: Host): string | undefined {
  const folder = env.A3S_OCR_MODEL_DIR;
  return folder ? expandPath(folder, '.', locateHome(env)) : undefined;
}

/** With a folder of one's own no weights are downloaded, but those that are installed already are kept. */
export const wantedProvider = (host: Host): Provider =>
  ownModelFolder(host) && installedProvider(host)?.version !== VERSION ? RUNTIME : withWeights();

export async function findSetup(host: Host): Promise<Setup> {
  requireSupportedPlatform();
  const installed = installedProvider(host);
  if (!installed)
    throw new UseError('use.ocr.runtime_missing', 'The OCR runtime and model are not installed.', INSTALL);
  if (!installed.intact)
    throw new UseError('use.ocr.runtime_broken', `Files in ${installed.path} are missing or changed.`, INSTALL);
  const { path, version } = installed;
  if (![VERSION, RUNTIME.version, FIRST_VERSION].includes(version))
    throw new UseError('use.ocr.runtime_missing', `The OCR provider is ${version}, and a3s needs ${VERSION}.`, INSTALL);
  const own = ownModelFolder(host);
  if (!own && version === RUNTIME.version)
    throw new UseError(
      'use.ocr.runtime_missing',
      'OCR was installed without weights, and A3S_OCR_MODEL_DIR is not set.',
      'Set it, or run `a3s install use/ocr`.',
    );
  const model = await findModel(own ?? installedModelFolder(path, version));
  if (!own && !model.isPinned)
    throw new UseError(
      'use.ocr.runtime_broken',
      `The weights in ${model.folder} have changed.`,
      'Run `a3s install use/ocr --force`.',
    );
  // Node remembers where a symlink led, and a repair points this one elsewhere.
  return { version, libraries: realpathSync(path), model };
}

export function requirePdfLibrary({ version }: Setup): void {
  if (version === FIRST_VERSION)
    throw new UseError(
      'use.ocr.runtime_missing',
      `The OCR provider is ${version}, and a PDF needs ${VERSION}.`,
      INSTALL,
    );
}

export async function withEngine<T>({ libraries, model }: Setup, work: (engine: Engine) => Promise<T>): Promise<T> {
  const [{ Engine }, { loadLibraries }] = await Promise.all([
    import('./engine/engine.ts'),
    import('./engine/libraries.ts'),
  ]);
  return Engine.using(loadLibraries(libraries), model, work);
}

export async function diagnose(host: Host): Promise<Diagnostic> {
  const always = { engine: 'onnx-runtime', sendsSourceOffDevice: false };
  try {
    const setup = await findSetup(host);
    // The pinned weights are known to work. Any others are tried.
    if (ownModelFolder(host)) await withEngine(setup, (engine) => engine.check());
    const { provider, name, folder } = setup.model;
    const found = { provider, model: name, modelDir: folder, version: setup.version, path: setup.libraries };
    const suggestions = setup.version === FIRST_VERSION ? [`${INSTALL} The new version reads accents and PDFs.`] : [];
    return { readiness: 'ready', ...found, ...always, message: `${name} is ready.`, suggestions };
  } catch (error) {
    if (!(error instanceof UseError)) throw error;
    return {
      readiness: error.code === 'use.ocr.runtime_missing' ? 'missing' : 'broken',
      ...always,
      model: null,
      modelDir: ownModelFolder(host) ?? installedModelFolder(providerFolder(host)),
      message: error.message,
      suggestions: error.suggestion ? [error.suggestion] : [],
    };
  }
}
