/** The script's side of `ctx`. It runs inside QuickJS, and has no more rights than the script. */
export const PRELUDE = String.raw`(ask, log, end, inputs, began) => {
  const { parse, stringify } = JSON;
  const waiting = new Map();
  const blame = new WeakMap();
  const step = (request) => new Promise((resolve) => waiting.set(ask(stringify(request)), resolve));
  const must = async (request) => {
    const { id, outcome } = await step(request);
    if (!outcome.error) return outcome;
    const error = Object.assign(new Error(outcome.output), { name: 'StepError', kind: outcome.error, exitCode: outcome.exitCode });
    blame.set(error, [id]);
    throw error;
  };
  const helper = (name, key) => async (first, rest) => {
    const { output } = await must({ kind: 'tool', name, args: typeof first === 'object' ? first : { [key]: first, ...rest } });
    return ['[No output.]', '[Nothing.]', 'No matches.', 'No files match.'].includes(output) ? '' : output;
  };
  const say = (...values) => log(values.map((each) => (typeof each === 'string' || each instanceof Error ? each : stringify(each))).join(' '));
  const ctx = {
    async tool(name, args = {}) {
      const { output, error, exitCode } = (await step({ kind: 'tool', name, args })).outcome;
      return { ok: !error, output, error, exitCode };
    },
    readFile: async (path) => (await must({ kind: 'file', path })).output,
    read: helper('read', 'file_path'),
    grep: helper('grep', 'pattern'),
    ls: helper('ls', 'path'),
    bash: helper('bash', 'command'),
    git: helper('git', 'command'),
    async glob(...args) {
      const text = await helper('glob', 'pattern')(...args);
      const cut = /^\[(Stopped after|… \d+ bytes left out).*\]$/m.test(text);
      if (cut) throw new Error('glob matches too many files to list. Narrow the pattern or path.');
      return text ? text.split('\n') : [];
    },
    log: say,
  };
  globalThis.console = { log: say, info: say, warn: say, error: say, debug: say };

  let now = began;
  if (began) {
    ctx.agent = async (prompt, options) => {
      const request = { ...(typeof prompt === 'object' ? prompt : { ...options, prompt }), kind: 'agent' };
      const { output, value } = await must(request);
      return request.schema ? value : output;
    };
    // Every branch gets to finish, so that one failure does not cut the others off half way.
    ctx.parallel = async (jobs) => {
      const settled = await Promise.allSettled([...jobs].map(async (job) => (typeof job === 'function' ? job() : job)));
      const errors = settled.filter(({ status }) => status === 'rejected').map(({ reason }) => reason);
      if (errors.length === 0) return settled.map(({ value }) => value);
      const first = errors[0] instanceof Object ? errors[0] : new Error(errors[0]);
      blame.set(first, errors.flatMap((each) => blame.get(each) ?? []));
      throw first;
    };
    ctx.pipeline = (items, ...stages) =>
      ctx.parallel([...items].map((item, index) => async () => {
        let value = item;
        for (const stage of stages.flat()) value = await stage(value, item, index);
        return value;
      }));
    let seed = (began % 2147483646) + 1;
    Math.random = () => ((seed = (seed * 48271) % 2147483647) - 1) / 2147483646;
    Date.now = () => now;
    globalThis.Date = new Proxy(Date, {
      construct: (Real, args, target) => Reflect.construct(Real, args.length > 0 ? args : [now], target),
      apply: (Real) => String(new Real(now)),
    });
  }

  const fail = (error) => {
    const frames = String(error?.stack ?? '').split('\n').filter((line) => /:\d+/.test(line) && !line.includes('<a3s>'));
    const text = error instanceof Object && !(error instanceof Error) ? stringify(error) : String(error);
    end('error', [text.slice(0, 4000), ...frames.slice(0, 3)].join('\n'), stringify(blame.get(error) ?? []));
  };
  return (json) => {
    if (json) {
      const delivery = parse(json);
      now = Math.max(now, delivery.at);
      waiting.get(delivery.id)(delivery);
      return void waiting.delete(delivery.id);
    }
    (async () => {
      if (typeof run !== 'function') throw 'The script must define async function run(ctx, inputs).';
      end('value', stringify(await run(ctx, parse(inputs))) ?? 'null');
    })().catch(fail);
  };
}`;
