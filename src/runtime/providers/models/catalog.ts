import { CATALOG } from './catalog-data.ts';
import { plainName } from './families.ts';

/** Dollars per million tokens, for prompts of more than `above` tokens. */
export interface Price {
  above: number;
  input?: number;
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** The provider's own row for a model, else its maker's. */
export function catalogEntry(id: string, provider = '') {
  const name = plainName(id);
  const at = [`\n${provider} ${name} `, ` ${name} `].map((key) => CATALOG.indexOf(key)).find((index) => index >= 0);
  if (at === undefined) return undefined;
  const row = CATALOG.slice(CATALOG.lastIndexOf('\n', at) + 1, CATALOG.indexOf('\n', at + 1));
  const [owner, listed, context, output, input, efforts = '', ...prices] = row.split(' ');
  if (listed !== name) return undefined;
  return {
    provider: owner,
    context: Number(context),
    output: Number(output) || undefined,
    images: input === 'images',
    reasoning: efforts !== 'none',
    efforts: efforts === '?' ? undefined : efforts.split(','),
    prices: prices.map((tier): Price => {
      const [above = 0, input, output, cacheRead, cacheWrite] = tier.split(/[:,]/).map(Number);
      return { above, input, output, cacheRead, cacheWrite };
    }),
  };
}
