import { expect, test } from 'vitest';
import { held, never, open, write } from '../support/chat.js';
import { DRAFT, roles } from '../support/goals.js';
import { call } from '../support/model.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { until } from '../support/world.js';

const status = (terminal) => terminal.text().split('\n').at(-1);

async function answer(terminal, question, key) {
  await terminal.sees(question);
  terminal.type(key);
}

/** A goal whose first iteration is waiting for the model. */
async function started(...maker) {
  const { world, terminal } = await open({ script: roles([...DRAFT, ...maker]) });
  const before = status(terminal).split(/\d+% context/)[0];
  await terminal.enter('/goal make out.txt say ok');
  await answer(terminal, 'Switch to auto mode', '1');
  await answer(terminal, /sh gate.sh.*It fails now.*Does this check prove/s, '1');
  await terminal.sees(/iteration 1\/10 · running · [\d,]+\/500,000 tokens/);
  await until(() => world.model.requests.length === 3);
  const isRestored = (shown) => shown.until(() => status(shown).startsWith(before));
  return { world, terminal, isRestored };
}

test('after kill -9 a goal resumes at its next iteration, and gives back mode and effort', async () => {
  const { world, terminal, isRestored } = await started(never, write('out.txt', 'ok'));
  await terminal.close();
  const next = world.terminal(['code', 'resume']);
  await answer(next, /Resume goal.*Leave paused/s, '1');
  await next.sees('Goal achieved after 2 iterations');
  await isRestored(next);
});

test('after quitting it can be left paused, and resumes in the restored mode', async () => {
  const { world, terminal, isRestored } = await started(never, write('out.txt', 'ok'));
  terminal.type(ctrl('c') + ctrl('c'));
  await terminal.exited;
  const next = world.terminal(['code', 'resume']);
  await answer(next, 'Leave paused', '2');
  await next.sees('iteration 1 · paused');
  await isRestored(next);
  await next.enter('/goal resume');
  await until(() => world.model.requests.length === 4);
  await answer(next, /out\.txt.*1\. /s, '1');
  await next.sees('Goal achieved');
});

test('Esc cancels a goal, and /goal clear works while it runs', async () => {
  const { world, terminal, isRestored } = await started(never, never);
  terminal.type(KEYS.escape);
  await terminal.sees('Goal cancelled');
  await isRestored(terminal);
  await terminal.enter('/goal resume');
  await until(() => world.model.requests.length === 4);
  await terminal.enter('/goal clear');
  await terminal.sees('The goal is cleared');
  await terminal.idle();
  await terminal.enter('/goal resume');
  await terminal.sees('This session has no goal');
});

test('/loop ends on the tool call and not on "done", and queued prompts go first', async () => {
  const first = held('Done. It is done.');
  const finish = { calls: [call('finish_loop', { status: 'complete', summary: 'All tidy.' })] };
  const { world, terminal } = await open({ script: [first.reply, 'Hello.', finish] });
  await terminal.enter('/loop tidy up');
  await answer(terminal, 'Switch to auto mode', '1');
  await terminal.sees('iteration 1/9');
  await terminal.enter('a question');
  await terminal.sees('queued: a question');
  first.release();
  await terminal.sees('The loop is complete: All tidy.');
  expect(world.model.requests[1].steps.at(-1).text).toContain('a question');
  await terminal.until(() => !status(terminal).includes('auto'));
});

test('/loop stops after 8 continuations', async () => {
  const { world, terminal } = await open({}, ['code', '--mode', 'auto']);
  await terminal.enter('/loop tidy up');
  await terminal.sees('unfinished after 8');
  expect(world.model.requests).toHaveLength(9);
});

test('the dashboard audits, creates, asks for trust, runs and shows the log', async () => {
  const files = { '.a3s/loops/brought/loop.toml': 'goal = "Say hello."' };
  const { terminal } = await open({ script: roles(['Hello there.']), files });
  const press = async (key) => {
    await terminal.enter('/loop');
    await answer(terminal, 'Enter runs', key);
  };
  await press('a');
  await terminal.sees('brought: 10 of 100');
  await press('i');
  await answer(terminal, 'ci-sweeper', '2');
  await answer(terminal, 'Its name', KEYS.enter);
  await terminal.sees('Created .a3s/loops/ci-sweeper');
  await press(KEYS.enter);
  await answer(terminal, /Say hello.*Trust it\?/s, '2\r');
  await answer(terminal, 'Switch to auto mode', '1');
  await terminal.sees(/Hello there.*brought: passed/s);
  await terminal.idle();
  await press('l');
  await terminal.sees('Z started');
});
