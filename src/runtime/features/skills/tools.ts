import * as z from 'zod/mini';
import { headOf } from '../../agent/output/truncate.ts';
import { defineTool, type Tool, textResult } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import type { Assets } from './assets.ts';
import type { Asset } from './scan.ts';
import { TOOL_INFO } from './tool-info.ts';

const MAX_LISTED_BYTES = 2800;
const MIN_ROW_BYTES = 60;

const rowOf = ({ name, description }: Asset): string => `- ${name}: ${description}`;

export const namesOf = ({ name, namespace }: Asset): string[] => (namespace ? [name, `${namespace}:${name}`] : [name]);

function skillNamed(skills: Asset[], given: string): Asset | undefined {
  const wanted = given.replace(/^\//, '').toLowerCase();
  return skills.find((skill) => namesOf(skill).some((name) => name.toLowerCase() === wanted));
}

/** A rule for one of a skill's names holds for the other too. */
function ruleNames(skills: Asset[], given: string): string[] {
  const skill = skillNamed(skills, given);
  return skill ? namesOf(skill) : [given.replace(/^\//, '')];
}

/** As much about each skill as fits in a fixed budget. */
export function listing(skills: Asset[]): string {
  if (skills.length === 0) return 'There are no skills now.';
  const head = 'When one of these skills fits the task, load it first with the skill tool';
  const rowBytes = Math.floor(MAX_LISTED_BYTES / skills.length) - 2;
  const rows = rowBytes < MIN_ROW_BYTES ? [] : skills.map((each) => headOf(rowOf(each), rowBytes));
  if (rows.length > 0 && rows.every((row) => row.includes(': '))) return `${head}:\n${rows.join('\n')}`;
  // The project's own come last in a scan, and matter most.
  const names = skills
    .map(({ name }) => `${name}, `)
    .reverse()
    .join('');
  const shown = headOf(names, MAX_LISTED_BYTES).replace(/,[^,]*$/, '');
  return `${head}. There are ${skills.length}; search_skills finds and describes them all. Among them: ${shown}`;
}

function search(skills: Asset[], query: string): Asset[] {
  // Chinese has no spaces, so its characters count one by one.
  const terms = query.toLowerCase().match(/\p{sc=Han}|(?:(?!\p{sc=Han})[\p{L}\p{N}])+/gu) ?? [];
  const scored = skills.map((skill) => {
    const name = skill.name.toLowerCase();
    const about = `${skill.description} ${skill.fields.tags ?? ''}`.toLowerCase();
    const points = (term: string) => term.length * (3 * Number(name.includes(term)) + Number(about.includes(term)));
    return { skill, score: terms.reduce((sum, term) => sum + points(term), 0) };
  });
  return scored
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ skill }) => skill);
}

export const skillTool = (assets: Assets): Tool =>
  defineTool({
    ...TOOL_INFO.skill,
    description: "Load a skill's instructions, then follow them. prompt is its arguments.",
    parameters: z.object({ skill_name: z.string(), prompt: z.optional(z.string()) }),
    offeredTo: () => assets.hasSkills,
    prepare: ({ skill_name, prompt = '' }) => ({
      access: { kind: 'none', names: ruleNames(assets.skills, skill_name) },
      async run({ context }) {
        const skill = skillNamed(await assets.forModel(), skill_name);
        if (!skill)
          throw new A3sError(
            'INVALID_ARGUMENT',
            `There is no skill ${JSON.stringify(skill_name)}.`,
            'Use search_skills.',
          );
        return textResult(await assets.apply(skill, prompt, context), { summary: 'loaded' });
      },
    }),
  });

export const searchSkills = (assets: Assets): Tool =>
  defineTool({
    ...TOOL_INFO.search_skills,
    description: 'Find skills by keywords.',
    parameters: z.object({ query: z.string().check(z.maxLength(1000)), limit: z.optional(z.int().check(z.gte(1))) }),
    offeredTo: () => assets.hasSkills,
    prepare: ({ query, limit = 5 }) => ({
      access: { kind: 'none' },
      async run() {
        const found = search(await assets.forModel(), query).slice(0, limit);
        return textResult(found.map(rowOf).join('\n') || 'No skill matches.', { summary: `${found.length} found` });
      },
    }),
  });
