import { EFFORTS } from '../../protocol/effort.ts';
import { catalogEntry, type Price } from './catalog.ts';
import { type Family, familyOf } from './families.ts';
import { type KnownProvider, providerOf } from './providers.ts';
import type { Quirk } from './quirks.ts';
import type { Model } from './resolve.ts';

/** All that is known of a model without asking: the config's word, else the catalogue's, else its family's. */
export interface Facts extends Family, Pick<KnownProvider, 'thinking' | 'needsCap'> {
  /** The catalogue lists it for the very server that is called, so `context` is no guess. */
  isListed: boolean;
  reasoning: boolean;
  images: boolean;
  prices: Price[];
  quirks: Quirk[];
}

const known = new WeakMap<Model, Facts>();

export function factsOf(model: Model): Facts {
  const facts = known.get(model) ?? gather(model);
  known.set(model, facts);
  return facts;
}

function gather(model: Model): Facts {
  const family = familyOf(model);
  const [name, provider] = providerOf(model) ?? [];
  const entry = catalogEntry(model.id, name) ?? catalogEntry(model.family ?? '', name);
  // Another server may run the same model with other settings, and at another price.
  const own = entry?.provider === name ? entry : undefined;
  const { efforts } = own ?? {};
  const lacking = efforts ? EFFORTS.filter((level) => !efforts.includes(level)) : [];
  return {
    ...family,
    isListed: own !== undefined && model.baseUrl === provider?.baseUrl,
    context: entry?.context ?? family.context,
    output: entry?.output ?? family.output,
    reasoning: model.reasoning ?? own?.reasoning ?? family.reasoning ?? false,
    images: model.attachment ?? model.modalities?.input?.includes('image') ?? own?.images ?? true,
    prices: (provider?.resells || model.isCloud ? entry : own)?.prices ?? [],
    thinking: provider?.thinking,
    needsCap: provider?.needsCap,
    quirks: [
      ...(family.quirks ?? []),
      ...(provider?.quirks ?? []),
      ...(model.reasoning ? [] : lacking.map((level) => `effort:${level}` as const)),
    ],
  };
}
