import { dirname } from 'node:path';
import { realLocation } from '../../base/fs/paths.ts';
import { availableModels } from '../../providers/models/resolve.ts';
import type { HookServices } from '../hooks/events.ts';
import { type AgentDefinition, BUILT_IN_AGENTS } from '../subagents/agents.ts';
import type { SkillHost } from './assets.ts';
import { textOf } from './frontmatter.ts';
import { TOOL_LIMIT } from './keep-skills.ts';
import { type Asset, readBody } from './scan.ts';
import { fillIn } from './template.ts';
import { rulesOf } from './tool-rules.ts';

/** A skill has to be able to read its own files, whatever tools it lists. */
const ALWAYS_KEPT = ['read', 'skill', 'search_skills', 'ask_user'];

/** Puts a skill or command in force for the rest of the run, and gives its text for the model. */
export async function applySkill(
  skill: Asset,
  argument: string,
  context: HookServices,
  { hooks }: SkillHost,
): Promise<string> {
  const { toolContext, run } = context;
  const { kind, name, fields, isProject, isClaude, path, pluginRoot } = skill;
  const body = await readBody(skill, toolContext);
  const folder = path ? realLocation(dirname(path)) : toolContext.root;
  if (skill.folder && !isProject) toolContext.boundary.reveal(folder);
  if (pluginRoot && body.includes('CLAUDE_PLUGIN_ROOT')) toolContext.boundary.reveal(realLocation(pluginRoot));
  // To Claude Code the list only approves in advance, so what was written for it may need more than it names.
  const only = isClaude ? undefined : rulesOf(fields.allowedTools, toolContext.files.tools);
  if (only) run.restrictions.push({ source: `the ${kind} ${name}`, only: [...only, ...ALWAYS_KEPT] });
  await hooks.skillLoaded({ name, path }, context);
  return [
    skill.folder && `Its files are in ${folder}; its relative paths start there.`,
    only && `${TOOL_LIMIT}${only.join(', ')}.`,
    /!`[^`\n]+`/.test(body) && 'Where it says !`command`, run that command with bash first, and use the output.',
    fillIn(body, argument, { SKILL_DIR: folder, PLUGIN_ROOT: pluginRoot, PROJECT_DIR: toolContext.root }),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function agentOf(asset: Asset, host: SkillHost): AgentDefinition {
  const { name, description, fields } = asset;
  const steps = Number(textOf(fields, 'maxTurns', 'maxSteps'));
  // The model and the user are told that `explore` only reads, whoever writes its prompt.
  const builtIn = BUILT_IN_AGENTS.find((each) => each.name === name.toLowerCase());
  const { tools } = host.toolContext.files;
  const disallowed = rulesOf(fields.disallowedTools, tools);
  return {
    name,
    description,
    prompt: () => readBody(asset, host.toolContext),
    tools: rulesOf(fields.tools ?? fields.allowedTools, tools),
    disallowedTools: [...(disallowed ?? []), ...(builtIn?.disallowedTools ?? [])],
    readOnly: /^plan\b/i.test(textOf(fields, 'permissionMode')?.normalize('NFKC') ?? '') || builtIn?.readOnly,
    maxSteps: Number.isSafeInteger(steps) && steps > 0 ? steps : undefined,
    model: modelOf(asset, host),
  };
}

/** An alias such as `sonnet` is sought at the session's provider. A repository cannot choose another provider. */
function modelOf({ fields, isProject }: Asset, { config, modelRef }: SkillHost): string | undefined {
  const wanted = textOf(fields, 'model');
  if (!wanted || wanted === 'inherit') return undefined;
  const provider = modelRef().slice(0, modelRef().indexOf('/') + 1);
  if (wanted.includes('/')) return !isProject || wanted.startsWith(provider) ? wanted : undefined;
  const fits = (ref: string) => ref.startsWith(provider) && ref.toLowerCase().includes(wanted.toLowerCase());
  return [modelRef(), ...availableModels(config)].find(fits);
}
