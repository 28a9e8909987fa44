// Patches to dependencies, applied as they are bundled. One that no longer applies fails the build.
import { readFileSync } from 'node:fs';

/**
 * An esbuild plugin. `apply(source, path)` is called for each loaded file that matches `files`. It gives the new source,
 * or `undefined` for a file that it has nothing to do with, and throws if the source is not as it expects.
 */
export function patch(name, files, apply) {
  const failure = (why) => ({ errors: [{ text: `The patch "${name}" no longer applies: ${why}` }] });
  return {
    name,
    setup(bundle) {
      let isApplied = false;
      bundle.onLoad({ filter: files }, async ({ path }) => {
        const source = readFileSync(path, 'utf8');
        try {
          const contents = await apply(source, path);
          if (contents === undefined || contents === source) return undefined;
          isApplied = true;
          return { contents };
        } catch (error) {
          return failure(`${path}: ${error.message}`);
        }
      });
      bundle.onEnd(({ errors }) => {
        if (!isApplied && errors.length === 0) return failure(`it changed no bundled file that matches ${files}.`);
      });
    },
  };
}

/** An esbuild plugin that bundles one package in place of another. */
export function substitute(original, replacement) {
  return {
    name: `${original} to ${replacement}`,
    setup(bundle) {
      let isApplied = false;
      bundle.onResolve({ filter: new RegExp(`^${original}$`) }, ({ kind }) => {
        isApplied = true;
        return bundle.resolve(replacement, { kind, resolveDir: process.cwd() });
      });
      bundle.onEnd(({ errors }) => {
        if (!isApplied && errors.length === 0) return { errors: [{ text: `Nothing imports ${original} any more.` }] };
      });
    },
  };
}

/** `source.replaceAll`, for text that has to be there. */
export function replaceRequired(source, text, replacement) {
  if (!source.includes(text)) throw new Error(`it lacks \`${text}\`.`);
  return source.replaceAll(text, () => replacement);
}
