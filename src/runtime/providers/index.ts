/** Which models there are, for a3s's own clients. */

export { type Api, KNOWN_PROVIDERS, localServers } from './models/providers.ts';
export { availableModels, type Model, resolveModel, SETUP_HELP } from './models/resolve.ts';

/** Asks a model's server for its model list, which costs no tokens, and gives the HTTP status. */
export const pingModel: typeof import('./discover.ts').pingModel = async (model, env) =>
  (await import('./discover.ts')).pingModel(model, env);

export const runLiveChecks: typeof import('./live-checks.ts').runLiveChecks = async (config, model, signal) =>
  (await import('./live-checks.ts')).runLiveChecks(config, model, signal);
