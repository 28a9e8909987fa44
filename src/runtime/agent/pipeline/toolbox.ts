import * as z from 'zod/mini';
import en from 'zod/v4/locales/en.js';
import { A3sError } from '../../base/errors.ts';
import { rulesOut } from '../../permissions/policy/restrictions.ts';
import type { ToolCall, ToolSpec } from '../../protocol/messages.ts';
import { isTooDeep, tooDeep } from '../../protocol/nesting.ts';
import { SMALL_WINDOW } from '../../providers/window.ts';
import { extensionsOf, type RunContext } from '../state.ts';
import type { Action, Invocation, Tool } from '../tool.ts';
import { conform } from './arguments.ts';
import { fullSchemaOf, specOf } from './specs.ts';

/** A round asks several times, and `flatMap` is slow. */
function allTools(context: RunContext): Tool[] {
  const tools: Tool[] = [];
  for (const each of extensionsOf(context)) if (each.tools) tools.push(...each.tools(context));
  return tools.filter(({ name, isRemote }) => isRemote || !context.toolContext.workspace.whyUnavailable(name));
}

export function definitionsOf(context: RunContext): (ToolSpec & { offered: boolean })[] {
  const offered = new Map(toolsFor(context).map((spec) => [spec.name, spec]));
  return allTools(context).map((tool) => ({
    ...structuredClone(offered.get(tool.name) ?? specOf(tool)),
    offered: offered.has(tool.name),
  }));
}

/** The tools and arguments (`bash.unsandboxed`) that cannot work. From the first request on, the log has the answer. */
export function omittedTools(context: RunContext): string[] {
  return (
    context.state.log.history.omittedTools ??
    allTools(context).flatMap(({ name, canWork, unusableArguments }) =>
      canWork?.(context) === false ? name : (unusableArguments?.(context) ?? []).map((each) => `${name}.${each}`),
    )
  );
}

export function toolsFor(context: RunContext): ToolSpec[] {
  const { client, task, fixedTools } = context;
  if (fixedTools) return fixedTools;
  const omitted = omittedTools(context);
  const omittedOf = ({ name }: Tool) =>
    omitted
      .filter((each) => each[name.length] === '.' && each.startsWith(name))
      .map((each) => each.slice(name.length + 1));
  const isOffered = (tool: Tool) =>
    (!omitted.includes(tool.name) || tool.isSetUp?.()) &&
    !(tool.isExtra && !task && client.window <= SMALL_WINDOW) &&
    (tool.offeredTo?.(client.model, context) ?? true) &&
    !task?.restrictions.some((each) => rulesOut(each, tool.name.toLowerCase(), context.toolContext.files));
  const takesTools = client.model.toolCall !== false && context.offersTools;
  return !takesTools
    ? []
    : allTools(context)
        .filter(isOffered)
        .map((tool) => specOf(tool, omittedOf(tool)));
}

function toolFor({ name: called, args }: ToolCall, context: RunContext): Tool | undefined {
  const tools = allTools(context);
  const named =
    tools.find(({ name }) => name === called) ??
    tools.find(({ name }) => name.toLowerCase() === called.toLowerCase()) ??
    extensionsOf(context)
      .map((each) => each.toolNamed?.(called, context))
      .find(Boolean);
  return named?.standsFor?.(args) ?? named;
}

const conformTo = (tool: Tool, args: ToolCall['args']) =>
  tool.foreignSchema
    ? conform(tool.adapt?.(args) ?? args, tool.foreignSchema())
    : conform(tool.adapt?.(args) ?? args, fullSchemaOf(tool), true);

/** A call's arguments under their own names and types, as hooks, approvals and transcripts expect them. */
export function normalizedArguments(call: ToolCall, context: RunContext): ToolCall['args'] {
  const tool = isTooDeep(call.args) ? undefined : toolFor(call, context);
  const conformed = tool && conformTo(tool, call.args);
  return conformed?.problems.length === 0 ? conformed.args : call.args;
}

/** Arguments that go to the system or to a program, where a NUL would end them. */
const NAMES_SOMETHING = /(^|_)(paths?|files|pattern|include|query|workdir)$/;

function nulProblems(value: unknown, key = ''): string[] {
  if (typeof value === 'string')
    return NAMES_SOMETHING.test(key) && value.includes('\0')
      ? [`${key}: It cannot hold a NUL character. Take it out, or in a regular expression write \\x00.`]
      : [];
  return Object.entries(value ?? {}).flatMap(([name, each]) => nulProblems(each, Array.isArray(value) ? key : name));
}

/** Checks a call's name and arguments. What is thrown tells the model how to do better. */
export function prepareCall(call: Invocation, context: RunContext): Action {
  const invalid = (message: string, next: string) => new A3sError('INVALID_ARGUMENT', message, next);
  const lack = context.toolContext.workspace.whyUnavailable(call.name.toLowerCase());
  const tool = toolFor(call, context);
  if (lack && !tool?.isRemote) throw invalid(`There is no tool ${JSON.stringify(call.name)} here.`, lack);
  if (!tool) {
    const names = toolsFor(context).map(({ name }) => name);
    throw invalid(`There is no tool ${JSON.stringify(call.name)}.`, `The tools are ${names.join(', ')}.`);
  }
  if (call.malformed === 'too_deep' || isTooDeep(call.args)) throw tooDeep();
  if (call.malformed) {
    throw invalid(
      'The arguments were cut off or were not valid JSON, so nothing was done.',
      'Send the call again. If it was long, split the work into smaller calls.',
    );
  }
  const { args, problems } = conformTo(tool, call.args);
  if (!tool.foreignSchema) problems.push(...nulProblems(args));
  const withoutNulls = Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null));
  const parsed = z.safeParse(tool.parameters, withoutNulls, { error: en().localeError });
  if (parsed.success && problems.length === 0)
    return tool.prepare(parsed.data as never, context.toolContext, { args, byModel: call.byModel });
  const issues = (parsed.error?.issues ?? []).map(({ path, message }) => `${path.join('.')}: ${message}`);
  const listed = [...problems.slice(0, 5), ...issues.slice(0, 5)];
  throw invalid(`Invalid arguments for ${tool.name}, so nothing was done.`, listed.join('\n'));
}
