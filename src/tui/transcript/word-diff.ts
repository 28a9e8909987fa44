// A module of its own, so that `import()` brings in this function and not the whole package.
export { diffWordsWithSpace } from 'diff';
