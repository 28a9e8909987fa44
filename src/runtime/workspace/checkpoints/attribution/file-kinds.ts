/** What a file's name says of who writes it. Paths are relative to the workspace, with forward slashes. */

const EDITOR_FILE =
  /(^|\/)(\..+\.(sw[a-px]|kate-swp)|\.#.+|#.+#|\.goutputstream-\w+|\.~lock\..+|\.DS_Store|\.idea\/.+)$|(~|___jb_\w+___|\.crswap|\.vsctmp)$/;
const BY_PRODUCT =
  /(^|\/)(\.[\w-]*cache|\.coverage[^/]*|\.nyc_output|\.next|\.nuxt|\.turbo|\.hypothesis|\.venv|\.tox|\.gradle|node_modules|__pycache__|htmlcov|test-results|CMakeFiles|[^/]+\.egg-info)(\/|$)|(^|\/)(junit|coverage|lcov)[^/]*\.(xml|json|info|out)$|\.(log|tmp|pyc|o|obj|class|gc(da|no)|profraw|tsbuildinfo)$/;
const OUTPUT_FOLDER = /^(.*?\/)??(build|dist|out|target|bin|obj|venv|logs?|reports?|\.?te?mp|caches?|coverage)(?=\/|$)/;
const SCRATCH_DATA = /(^|\/)(\.?te?mp|caches?|coverage)\/(.*\/)?[^/.]+(\.(json|info|xml|html|dat|bin|out|\d+))?$/;
const RECORD = /(\.lock|-lock\.(json|yaml)|\.lockb|(^|\/)go\.sum|\.snap)$/;
const MANIFEST = /(^|\/)(package\.json|Cargo\.toml|pyproject\.toml|go\.mod|Gemfile|Pipfile|composer\.json)$/;

/** A swap file, lock or backup of an editor's. */
export const isEditorFile = (name: string): boolean => EDITOR_FILE.test(name);

/** The file that an editor's backup or temporary copy stands for. */
export const editedFile = (name: string): string => name.replace(/(~|___jb_\w+___|\.crswap|\.vsctmp)$/, '');

/** Caches, coverage and build output. A folder such as `build` may hold source, unless it is ignored or new. */
export function isByProduct(name: string, isDisposable: (folder: string) => boolean): boolean {
  const folder = OUTPUT_FOLDER.exec(name)?.[0];
  return BY_PRODUCT.test(name) || SCRATCH_DATA.test(name) || (folder !== undefined && isDisposable(folder));
}

/** A lockfile or snapshot, which a build or a test makes if there is none. */
export const isRecord = (name: string): boolean => RECORD.test(name);

export const isPackageFile = (name: string): boolean => RECORD.test(name) || MANIFEST.test(name);
