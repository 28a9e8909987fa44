import type { Extension } from '../../agent/extension.ts';
import { batch, type FlowsHost, flow, program } from './tools.ts';

export function workflows(host: FlowsHost): Extension {
  const forSubagents = [program(host), batch(host)];
  const all = [...forSubagents, flow(host)];
  return { tools: ({ task }) => (task ? forSubagents : all) };
}
