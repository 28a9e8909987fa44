import { EFFORTS, type Effort, type ModelListing } from '../../runtime/index.ts';
import { EFFORT_LIMITS } from '../../runtime/protocol/index.ts';
import { truncate, wrap } from '../../text/measure.ts';
import { withCommas } from '../../text/numbers.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat, Offer } from '../chat.ts';
import type { DialogOptions } from '../dialogs/dialog.ts';
import type { ChoiceKind } from '../host.ts';
import { modelRows } from './model-rows.ts';
import type { SlashCommand } from './registry.ts';

const MAX_FAILURE_CELLS = 150;
/** In a narrower window, a model's name needs the whole row. */
const COLUMNS_FOR_DETAILS = 60;

const MEANINGS: Record<Effort, string> = {
  low: 'quick, small edits',
  medium: 'everyday changes',
  high: 'careful; the default',
  xhigh: 'hard bugs and designs',
  max: 'the most thinking',
  ultracode: 'max, for longer runs',
};

async function choose(chat: Chat, kind: ChoiceKind, value: string): Promise<void> {
  const { session } = chat;
  await (kind === 'model' ? session.setModel(value) : session.setEffort(value as Effort));
  chat.note(`The ${kind} is now ${value}. ${chat.host.remember(kind, value) ?? 'New sessions start with it too.'}`);
}

const offerOf = (chat: Chat, kind: ChoiceKind, value: string, detail: string): Offer => ({
  label: value === chat.session.settings[kind] ? `${value} ✓` : value,
  detail,
  run: () => choose(chat, kind, value),
});

async function pickModel(chat: Chat): Promise<void> {
  const { agent } = chat.host;
  const current = chat.session.settings.model;
  const listings: ModelListing[] = [];
  const rows = () => modelRows([...agent.models, current], listings);
  const isWide = process.stdout.columns >= COLUMNS_FOR_DETAILS;
  const offers = () =>
    rows().map(({ model, provider, detail }) => ({
      ...offerOf(chat, 'model', model, isWide ? detail : ''),
      group: provider,
    }));
  const options: DialogOptions = { searchable: true, selected: rows().findIndex(({ model }) => model === current) };
  const explain = (status: string) => {
    const failures = listings.flatMap(({ provider, error }) => (error ? oneLine(`${provider}: ${error}`) : []));
    options.footer = [...failures.map((text) => truncate(text, MAX_FAILURE_CELLS)), status].join('\n');
  };

  const asking = 'Asking the servers for more…';
  explain(asking);
  const update = chat.offer('Model', offers(), options);
  await agent.discoverModels((listing) => {
    listings.push(listing);
    explain(asking);
    update(offers());
  });
  explain('For any other: /model provider/id');
  chat.redraw();
}

function pickEffort(chat: Chat): void {
  const limitsOf = (level: Effort) => {
    const { thinkingBudget, maxToolRounds, maxParallelTasks } = { ...EFFORT_LIMITS[level], ...chat.config.settings };
    const [thinking, rounds] = [thinkingBudget, maxToolRounds].map(withCommas);
    return `Up to ${thinking} thinking tokens, ${rounds} tool rounds and ${maxParallelTasks} calls at once.`;
  };
  const offers = EFFORTS.map((level) => offerOf(chat, 'effort', level, MEANINGS[level]));
  chat.offer('Effort', offers, {
    selected: EFFORTS.indexOf(chat.session.settings.effort),
    preview(choice, width) {
      const level = EFFORTS[offers.findIndex(({ label }) => label === choice.label)] as Effort;
      return wrap(limitsOf(level), width - 2).map((row) => `  ${style.quiet(row)}`);
    },
  });
}

export const MODEL_COMMANDS: SlashCommand[] = [
  {
    name: 'model',
    argument: '[provider/id]',
    description: 'switch model',
    idleOnly: true,
    run: (chat, ref) => (ref ? choose(chat, 'model', ref) : pickModel(chat)),
  },
  {
    name: 'effort',
    argument: '[level]',
    description: 'set how hard the model works',
    idleOnly: true,
    run: (chat, level) => (level ? choose(chat, 'effort', level.toLowerCase()) : pickEffort(chat)),
  },
];
