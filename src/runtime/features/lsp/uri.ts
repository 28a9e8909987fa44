import { fileURLToPath, pathToFileURL } from 'node:url';

export const uriOf = (path: string): string => pathToFileURL(path).href;
export const pathOf = (uri: string): string => (uri.startsWith('file:') ? fileURLToPath(uri) : uri);
