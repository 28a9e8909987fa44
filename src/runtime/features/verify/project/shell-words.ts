import { quote } from '../../../base/process/programs.ts';

export const quoteIfNeeded = (word: string): string => (/^[\w@.][\w@./:+-]*$/.test(word) ? word : quote(word));
