/** Whom a3s's comments and tracked changes are credited to. */
export const AUTHOR = 'a3s';
export const now = (): string => new Date().toISOString().replace(/\.\d+/, '');
