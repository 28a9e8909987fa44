import { expect, test } from 'vitest';
import { startLlama } from '../support/model-servers.js';
import { describeWith } from '../support/programs.js';
import { createWorld } from '../support/world.js';

describeWith(
  ['llama-server', 'granite'],
  'typed decisions by Granite 4.0 350M in a real llama-server',
  (program, weights) => {
    test('follow the state, for one token a question', { timeout: 300_000 }, async ({ onTestFinished }) => {
      const { url, stop } = await startLlama(program, weights, 2048);
      onTestFinished(stop);
      const world = await createWorld({ config: `providers "local" { api = "chat" base_url = "${url}/v1" }` });
      const session = await world.session({ model: 'local/granite' });
      const questions = {
        topic: {
          type: 'choice',
          instructions: 'What is the text about?',
          criteria: { weather: '', food: '', sport: '' },
        },
        isFood: { type: 'noul', instructions: 'Is the text about food?' },
      };
      const food = await session.decide({ state: 'The pizza had too much cheese and the soup was salty.', questions });
      const rain = await session.decide({ state: 'Heavy rain and strong wind are forecast for tomorrow.', questions });

      expect([food.unanswered, food.usage.completion_tokens]).toEqual([{}, 2]);
      expect([food.answers.topic.choice, rain.answers.topic.choice]).toEqual(['food', 'weather']);
      expect(food.answers.isFood.noul).toBeGreaterThan(rain.answers.isFood.noul);
      expect(food.answers.topic.confidence).toBeLessThan(1);
    });
  },
);
