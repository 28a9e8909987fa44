/** In a tool's `_meta`: which arguments are paths, as `{ argument: 'read' | 'write' | 'upload' }`. */
export const PATHS_KEY = 'a3s/paths';
/** In a result's `_meta`: its text says all that a model needs of its structured content. */
export const WHOLE_TEXT_KEY = 'a3s/whole-text';
