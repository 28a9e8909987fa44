import type { Extension } from '../../agent/extension.ts';
import { Rule } from '../../permissions/rules/rule.ts';

/** Instructions for part of the workspace. */
export interface PathRule {
  /** A pattern as in a permission rule, such as `src/db/**` or `*.sql`. */
  glob: string;
  text: string;
}

/** A rule is given to the model when a file that it covers is first read or changed, as a subfolder's AGENTS.md is. */
export const pathRules = (rules: PathRule[] = []): Extension => ({
  hook({ log, toolContext: { files } }) {
    if (rules.length === 0) return [];
    return {
      async afterRound(_, results) {
        const paths = results.flatMap(({ details }) => Object.keys(details?.seen ?? {}));
        for (const [n, { glob, text }] of rules.entries()) {
          const rule = new Rule(`*(${glob})`);
          if (!paths.some((path) => files.matches(rule, path))) continue;
          await log.announce(
            `instructions:rule ${n}`,
            `<instructions paths=${JSON.stringify(glob)}>\n${text}\n</instructions>`,
          );
        }
      },
    };
  },
});
