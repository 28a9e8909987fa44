import { kindOfName } from '../secrets/names.ts';

export const mayBeSecret = (path: string): boolean => kindOfName(path) !== undefined;
