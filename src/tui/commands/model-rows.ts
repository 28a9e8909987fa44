import type { ListedModel, ModelListing } from '../../runtime/index.ts';

export interface ModelRow extends Omit<ListedModel, 'id'> {
  /** `provider/id`. */
  model: string;
  provider: string;
  detail: string;
}

const tokens = (count: number): string =>
  count >= 1e6 ? `${Number((count / 1e6).toFixed(1))}M` : `${Math.round(count / 1000)}k`;

export const describeModel = ({ id, name, context }: ListedModel): string =>
  [name !== id && name, context && `${tokens(context)} context`].filter(Boolean).join(' · ');

/** The named models and the listed ones, each once, grouped by provider. Rows never change order as listings arrive. */
export function modelRows(named: string[], listings: ModelListing[]): ModelRow[] {
  const providers = new Map<string, Map<string, ListedModel>>();
  const add = (provider: string, model: ListedModel) =>
    providers.set(provider, (providers.get(provider) ?? new Map()).set(model.id, model));
  for (const [provider = '', ...id] of named.map((ref) => ref.split('/'))) add(provider, { id: id.join('/') });
  for (const { provider, models } of listings) for (const model of models) add(provider, model);
  return [...providers].flatMap(([provider, models]) =>
    [...models.values()].map((listed) => {
      const { id, ...facts } = listed;
      return { model: `${provider}/${id}`, provider, ...facts, detail: describeModel(listed) };
    }),
  );
}
