import { block, flag, list, matching, number, type Shape } from '../../config/readers.ts';
import type { ConfigSection } from '../../config/section.ts';

const checkSeconds = number('seconds, above 0 and up to 86400', (value) => value > 0 && value <= 86_400);

const keys = {
  verify: block({ commands: list(matching(/\S/, 'a list of commands')), verifier: flag, timeout: checkSeconds }),
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

export const section: ConfigSection = {
  keys,
  trust: ({ verify }) => [
    [220, 'count work as verified by', verify?.commands],
    [930, 'change', [verify?.verifier === undefined ? undefined : 'whether a verifier reviews changes']],
  ],
};
