import { events } from './model.js';

/** A reply of one token, `said`, with these probabilities of what it could have been. */
export function firstToken(probabilities, said = Object.keys(probabilities)[0]) {
  const top_logprobs = Object.entries(probabilities).map(([token, share]) => ({ token, logprob: Math.log(share) }));
  const choice = { delta: { content: said }, logprobs: { content: [{ top_logprobs }] }, finish_reason: 'length' };
  return events({ choices: [choice], usage: { prompt_tokens: 50, completion_tokens: 1 } }, '[DONE]');
}
