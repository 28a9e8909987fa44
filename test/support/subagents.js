import { call } from './model.js';

export const isChild = ({ raw }) => raw.includes('You are a subagent');
export const task = (agent, prompt, more) => call('task', { agent, prompt, ...more });
export const tasks = (agent, prompts, more) =>
  call('parallel_task', { tasks: prompts.map((prompt) => ({ agent, prompt })), ...more });

/** A script with a list of replies for the parent, and one for each subagent, by the start of its prompt. */
export function family(parent, children) {
  const counts = new Map();
  return (request) => {
    const name =
      isChild(request) &&
      Object.keys(children).find((start) =>
        request.steps.some(
          ({ role, text }) => role === 'user' && text.split('\n\n').some((part) => part.startsWith(start)),
        ),
      );
    const n = counts.get(name) ?? 0;
    counts.set(name, n + 1);
    const reply = (name ? children[name] : parent)[n];
    return typeof reply === 'function' ? reply(request) : reply;
  };
}

export const parentRequests = (world) => world.model.requests.filter((request) => !isChild(request));
export const childRequests = (world) => world.model.requests.filter(isChild);

/** Session options under which `ultracode` goes straight to the model's first turn. */
export const UNPREPARED = { planningMode: 'disabled', autoDelegation: { enabled: false } };

/** At ultracode effort, a3s first asks whether to plan or delegate by itself. */
export const isAssessment = ({ raw }) => raw.includes('to hand to subagents');
