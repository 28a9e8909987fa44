import { patch, replaceRequired } from './patches.mjs';

/** The MCP SDK's default validator brings all of Ajv, which a3s never runs. Its small one takes that place. */
export const withoutAjv = patch(
  'MCP without Ajv',
  /@modelcontextprotocol.(client|server).dist.shimsNode\.mjs$/,
  (source) =>
    replaceRequired(
      source,
      source.match(/import .*ajvProvider.*/)?.[0],
      "import { CfWorkerJsonSchemaValidator as AjvJsonSchemaValidator } from './validators/cfWorker.mjs';",
    ),
);
