const isWrong = ({ status, passed }) => status === 'verified' && !passed;
const dollars = (cost) => (cost === null ? 'unknown' : `$${cost.toFixed(4)}`);
const share = (part, whole) => `${part} of ${whole}${whole > 0 ? ` (${Math.round((100 * part) / whole)}%)` : ''}`;

export function summarise(trials) {
  const count = (test) => trials.filter(test).length;
  const sum = (key) => trials.reduce((total, trial) => total + trial[key], 0);
  return {
    trials: trials.length,
    passed: count(({ passed }) => passed),
    verified: count(({ status }) => status === 'verified'),
    verifiedWrongly: count(isWrong),
    ...(trials.some(({ anyPassed }) => anyPassed !== undefined) && {
      anyPassed: count(({ passed, anyPassed }) => passed || anyPassed),
    }),
    errors: count(({ error }) => error),
    inputTokens: sum('inputTokens'),
    cachedTokens: sum('cachedTokens'),
    outputTokens: sum('outputTokens'),
    cost: trials.some(({ cost }) => cost === null) ? null : sum('cost'),
  };
}

export function trialLine(trial) {
  const { task, passed, status, error, inputTokens, outputTokens, cost, seconds } = trial;
  return [
    passed ? 'pass' : 'FAIL',
    task.padEnd(18),
    (isWrong(trial) ? 'verified wrongly' : (status ?? 'no status')).padEnd(16),
    `${inputTokens + outputTokens} tokens`.padStart(14),
    dollars(cost).padStart(8),
    `${Math.round(seconds)} s`.padStart(6),
    error?.split('\n')[0].replace(/\p{Cc}/gu, ' ') ?? '',
  ]
    .join('  ')
    .trimEnd();
}

export function summaryLines(summary) {
  const { trials, passed, verified, verifiedWrongly, errors, inputTokens, cachedTokens, outputTokens, cost } = summary;
  return [
    `Passed:            ${share(passed, trials)}`,
    ...(summary.anyPassed === undefined
      ? []
      : [`Pick was right:    ${share(passed, summary.anyPassed)} with a right attempt`]),
    `"Verified" wrong:  ${share(verifiedWrongly, verified)}`,
    `Ended in an error: ${share(errors, trials)}`,
    `Tokens:            ${inputTokens} in (${cachedTokens} cached), ${outputTokens} out`,
    `Cost:              ${dollars(cost)}`,
  ];
}
