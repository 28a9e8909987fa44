import { Agent, listModels } from '../../runtime/index.ts';
import { resolveModel } from '../../runtime/providers/index.ts';
import { padEnd, widthOf } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { modelRows } from '../../tui/commands/model-rows.ts';
import { Choices } from '../choices.ts';
import { loadConfig } from '../configure.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';

export async function list(flags: Flags, report: Report): Promise<void> {
  const { agent, chosen } = await startingModel(flags, report);
  const current = chosen.value ?? agent.models[0];
  const listings = await agent.discoverModels();
  const failures = listings.flatMap(({ provider, error }) => (error ? { provider, error } : []));
  for (const { provider, error } of failures) report.warn(`${provider} lists no models: ${error}`);
  const rows = modelRows([...agent.models, current ?? []].flat(), listings);
  if (rows.length === 0) report.progress('There are no models. Run `a3s config setup`.');

  const width = Math.max(0, ...rows.map(({ model }) => widthOf(model)));
  const lines = rows.map(({ model, detail }) =>
    oneLine(`${model === current ? '*' : ' '} ${padEnd(model, width)}  ${detail}`).trimEnd(),
  );
  const models = rows.map(({ detail: _, ...row }) => ({ ...row, current: row.model === current }));
  report.succeed({ models, failures }, lines.join('\n'));
}

export async function current(flags: Flags, report: Report): Promise<void> {
  const { agent, chosen } = await startingModel(flags, report);
  const { ref: model, credentialSource } = resolveModel(agent.config, chosen.value ?? agent.defaultModel);
  report.succeed({ model, source: chosen.source ?? 'default', credentialSource }, model);
}

export async function use(flags: Flags, report: Report, ref = ''): Promise<void> {
  const config = await loadConfig(flags, report);
  const { ref: model, provider, id } = resolveModel(config, ref.trim());
  const remark = new Choices(config, flags).remember('model', model);
  if (remark) report.warn(remark);
  const { models } = await listModels(config, provider);
  if (models.length > 0 && !models.some((each) => each.id === id))
    report.warn(`${provider} does not list ${id}. Check the name with \`a3s model list\`.`);
  report.succeed({ model }, remark ? `Kept ${model} for new sessions elsewhere.` : `New sessions start with ${model}.`);
}

async function startingModel(flags: Flags, report: Report) {
  const agent = await Agent.create(await loadConfig(flags, report));
  const chosen = await new Choices(agent.config, flags).starting('model');
  if (chosen.warning) report.warn(chosen.warning);
  return { agent, chosen };
}
