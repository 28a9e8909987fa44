// Rewrites the table of models from LiteLLM's model_prices_and_context_window.json: node scripts/catalog.mjs FILE
import { readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const { outputFiles } = await build({
  entryPoints: [new URL('../src/runtime/providers/models/families.ts', import.meta.url).pathname],
  format: 'esm',
  write: false,
});
const { plainName } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);

/** a3s's name for each of the list's providers. Makers come first: a model at an unknown server gets its first row. */
const PROVIDERS = {
  anthropic: 'anthropic',
  openai: 'openai',
  gemini: 'google',
  deepseek: 'deepseek',
  xai: 'xai',
  zai: 'zhipu',
  moonshot: 'moonshot',
  mistral: 'mistral',
  dashscope: 'dashscope',
  groq: 'groq',
  together_ai: 'together',
};
const NOT_FOR_CODE = /^ft:|audio|realtime|search|tts|live|robotics|voxtral|omni|healthcare|computer-use/;
const PRICES = [
  'input_cost_per_token',
  'output_cost_per_token',
  'cache_read_input_token_cost',
  'cache_creation_input_token_cost',
];

function effortsOf(model) {
  if (!model.supports_reasoning) return 'none';
  const extra = ['xhigh', 'max'].filter((level) => model[`supports_${level}_reasoning_effort`]);
  return (model.reasoning_effort_levels ?? (extra.length > 0 ? ['low', 'medium', 'high', ...extra] : ['?'])).join();
}

/** `ABOVE:INPUT,OUTPUT,READ,WRITE` for each size of prompt that has a price of its own. */
function pricesOf(model) {
  const tier = (above, prices, suffix = '') => {
    const perMillion = PRICES.map((key) => prices[key + suffix] || prices[PRICES[0] + suffix]);
    return `${above}:${perMillion.map((price) => Number((price * 1e6).toPrecision(6)))}`;
  };
  if (model.tiered_pricing) return model.tiered_pricing.map((each) => tier(each.range[0], each));
  if (!model[PRICES[0]]) return [];
  const larger = Object.keys(model).map((key) => /^input_cost_per_token(_above_(\d+)k_tokens)$/.exec(key));
  return [tier(0, model), ...larger.filter(Boolean).map(([, suffix, size]) => tier(size * 1000, model, suffix))];
}

const listed = Object.entries(JSON.parse(readFileSync(process.argv[2], 'utf8')));
const rows = new Map();
for (const [source, provider] of Object.entries(PROVIDERS)) {
  for (const [key, model] of listed) {
    const id = key.replace(`${source}/`, '');
    const isUsable = /chat|responses/.test(model.mode) && model.supports_function_calling && model.max_input_tokens;
    if (model.litellm_provider !== source || !isUsable || NOT_FOR_CODE.test(id)) continue;
    const sizes = [model.max_input_tokens, model.max_output_tokens ?? 0];
    const facts = [...sizes, model.supports_vision ? 'images' : 'text', effortsOf(model), ...pricesOf(model)];
    rows.set(`${provider} ${plainName(id)}`, facts.join(' '));
  }
}

writeFileSync(
  new URL('../src/runtime/providers/models/catalog-data.ts', import.meta.url),
  `// Written by scripts/catalog.mjs. It is one string, so that only the row in use is ever parsed.
// provider, model, window, output cap, input, efforts (? if not listed), prompt size:dollars a million tokens…
export const CATALOG: string = \`
${[...rows].map((row) => row.join(' ')).join('\n')}
\`;
`,
);
