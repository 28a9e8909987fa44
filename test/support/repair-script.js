import { call } from './model.js';

/** A scripted model's replies for fixing test/fixtures/sample. The end-to-end test and `npm run demo` share it. */
export const repairScript = [
  { text: 'I will run the tests first.', calls: [call('bash', { command: 'npm test --silent' })] },
  { calls: [call('read', { file_path: 'average.js' })] },
  {
    text: 'The total is divided by one too few.',
    calls: [
      call('edit', { file_path: 'average.js', old_string: '(numbers.length - 1)', new_string: 'numbers.length' }),
    ],
  },
  { calls: [call('bash', { command: 'npm test --silent' })] },
  {
    text: `## Fixed \`average\`

It divided by \`length - 1\`. It now reads:

\`\`\`js
return total / numbers.length;
\`\`\`

| Input | Before | After |
| --- | --: | --: |
| \`[2, 4, 6]\` | 6 | 4 |
`,
  },
];
