import type { Prompt, Tool } from '@modelcontextprotocol/client';
import { PromptSchema, ResourceSchema, ResourceTemplateSchema, ToolSchema } from '@modelcontextprotocol/core';
import { flatSchema } from '../../agent/foreign-schema/flat.ts';
import { type Connection, isAnswer } from './connection.ts';
import { MAX_ITEMS, MAX_MESSAGE_BYTES, MAX_PAGES } from './limits.ts';
import { namer } from './names.ts';

/** `id` is the name that models, rules and commands use. */
export type ListedTool = Omit<Tool, 'inputSchema'> & {
  id: string;
  inputSchema: Record<string, unknown>;
  readsResources?: true;
};

export interface Catalogue {
  instructions?: string;
  tools: ListedTool[];
  prompts: (Prompt & { id: string })[];
  resources: { uri: string; name: string; description?: string }[];
  /** What was left out, and why. */
  remarks: string[];
}

/** Resources are read by a tool under the server's name, so that the same rules hold for them. */
const READ_RESOURCE = {
  name: 'read_resource',
  description: "Read one of this server's resources. Without uri, list them.",
  inputSchema: { type: 'object', properties: { uri: { type: 'string' } } },
  readsResources: true,
} as const;

export async function readCatalogue(server: string, connection: Connection): Promise<Catalogue> {
  const offers = connection.client.getServerCapabilities() ?? {};
  const remarks: string[] = [];
  const list = async <T>(
    kind: keyof typeof offers,
    method: string,
    key: string,
    read: (item: object) => T | undefined,
  ) => {
    const items = offers[kind] ? await allPages(connection, method, key, remarks) : [];
    return items.flatMap((item) => {
      const value = read(item ?? {});
      if (!value) remarks.push(`Left out of its ${key}, as a3s cannot use it: ${String(item?.name).slice(0, 80)}.`);
      return value ? [value] : [];
    });
  };
  const [tools, prompts, resources, templates] = await Promise.all([
    list('tools', 'tools/list', 'tools', readTool),
    list('prompts', 'prompts/list', 'prompts', (item) => PromptSchema.safeParse(item).data),
    list('resources', 'resources/list', 'resources', (item) => ResourceSchema.safeParse(item).data),
    list(
      'resources',
      'resources/templates/list',
      'resourceTemplates',
      (item) => ResourceTemplateSchema.safeParse(item).data,
    ),
  ]);
  const named = <T extends { name: string }>(items: T[]) => {
    const idOf = namer(server);
    return items.map((item) => ({ ...item, id: idOf(item.name) }));
  };
  const distinct = <T extends { name: string }>(items: T[]) => [
    ...new Map(items.map((item) => [item.name, item])).values(),
  ];
  return {
    instructions: connection.client.getInstructions(),
    tools: named([...distinct(tools), ...(offers.resources ? [READ_RESOURCE] : [])]),
    prompts: named(distinct(prompts)),
    resources: [...resources, ...templates.map((each) => ({ ...each, uri: each.uriTemplate }))],
    remarks: remarks.slice(0, 10),
  };
}

function readTool(item: { inputSchema?: Record<string, unknown> }): Tool | undefined {
  const { data } = ToolSchema.safeParse({ ...item, inputSchema: flatSchema(item.inputSchema ?? {}) });
  return data?.execution?.taskSupport === 'required' ? undefined : data;
}

async function allPages(
  connection: Connection,
  method: string,
  key: string,
  remarks: string[],
): Promise<{ name?: unknown }[]> {
  let items: object[] = [];
  let cursor: string | undefined;
  let bytes = 0;
  for (let page = 0; page < MAX_PAGES && items.length < MAX_ITEMS && bytes < MAX_MESSAGE_BYTES; page++) {
    const result = await connection
      .request({ method: method as 'tools/list', params: { cursor } })
      .catch((error): Record<string, unknown> => {
        // Many servers declare resources or prompts, and lack a method for them.
        if (key === 'tools' || !isAnswer(error)) throw error;
        return {};
      });
    items = items.concat(result[key] ?? []);
    bytes += JSON.stringify(result).length;
    cursor = result.nextCursor as string | undefined;
    if (!cursor && items.length <= MAX_ITEMS) return items;
  }
  remarks.push(`Its list of ${key} is too long, and was cut at ${Math.min(items.length, MAX_ITEMS)}.`);
  return items.slice(0, MAX_ITEMS);
}
