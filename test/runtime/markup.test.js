import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Reply } from '../../src/runtime/providers/reply/reply.ts';
import { chunk, events } from '../support/model.js';
import { createWorld, WIRES } from '../support/world.js';

const properties = { file_path: { type: 'string' }, limit: { type: 'integer' } };
const TOOLS = [{ name: 'read', parameters: { properties } }];
const ARGS = { file_path: '1', limit: 2 };
const JSON_ARGS = JSON.stringify(ARGS);
const CALL = JSON.stringify({ name: 'read', arguments: ARGS });
const TAGGED = `<tool_call>\n${CALL}\n</tool_call>`;
const XML = '<function=read>\n<parameter=file_path>\n1\n</parameter>\n<parameter=limit>\n2\n</parameter>\n</function>';
const INVOKE =
  '<invoke name="read">\n<parameter name="file_path">1</parameter>\n<parameter name="limit">2</parameter>\n</invoke>';
const seeded = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 200) };

function read(text, size = text.length) {
  let shown = '';
  const reply = new Reply({ text: (delta) => (shown += delta) }, () => false, TOOLS);
  for (let at = 0; at < text.length; at += size) reply.addText(text.slice(at, at + size));
  const { content } = reply.finish('m');
  const of = (type) => content.filter((part) => part.type === type);
  const joined = (type) => of(type).reduce((all, part) => all + part.text, '');
  const calls = of('tool_call').map(({ name, args, malformed }) => [name, malformed ?? args]);
  return { text: joined('text'), thinking: joined('reasoning'), calls, shown };
}

const MARKUP = [
  TAGGED,
  TAGGED.replaceAll('\n', '\r\n'),
  `<tool_call>${CALL}`,
  `${TAGGED}<|im_end|>`,
  XML,
  XML.replaceAll('\n', '\r\n'),
  `<tool_call>\n${XML}\n</tool_call>`,
  `<function=read>${JSON_ARGS}</function>`,
  '<tool_call>read\n<arg_key>file_path</arg_key><arg_value>1</arg_value><arg_key>limit</arg_key><arg_value>2</arg_value></tool_call>',
  `<function_calls>\n${INVOKE}\n</function_calls>`,
  `<minimax:tool_call>${INVOKE}</minimax:tool_call>`,
  `<function_calls>${INVOKE}</function_calls>`.replace(/<\/?/g, '$&｜DSML｜'),
  `[TOOL_CALLS][${CALL}]`,
  `[TOOL_CALLS]read[ARGS]${JSON_ARGS}`,
  `[TOOL_REQUEST]${CALL}[END_TOOL_REQUEST]`,
  `<|python_tag|>{"name":"read","parameters":${JSON_ARGS}}<|eom_id|>`,
  `<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>${JSON_ARGS}<|tool_call_end|><|tool_calls_section_end|>`,
  `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n\`\`\`json\n${JSON_ARGS}\n\`\`\`<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  `<|start|>assistant<|channel|>commentary to=functions.read <|constrain|>json<|message|>${JSON_ARGS}<|call|>`,
];

test.each(MARKUP)('%j is a call, however it is split', (markup) => {
  for (const size of [1, 5, 1000]) {
    expect(read(`Looking.\n${markup}`, size)).toEqual({
      text: 'Looking.\n',
      shown: 'Looking.\n',
      thinking: '',
      calls: [['read', ARGS]],
    });
  }
});

test.each([CALL, `\`\`\`json\n${CALL}\n\`\`\``, `[${CALL}]`, `<think>Hm.\n${TAGGED}`])('%j alone is a call', (text) => {
  expect(read(text, 3)).toMatchObject({ shown: '', calls: [['read', ARGS]] });
});

test('several calls, a cut one, and markup inside an argument', () => {
  expect(read(`${TAGGED}\n${TAGGED}`).calls).toHaveLength(2);
  expect(read(TAGGED.slice(0, -20)).calls).toEqual([['read', true]]);
  expect(read(XML.slice(0, -30)).calls).toEqual([['read', true]]);
  expect(read('<tool_call>{function read a.txt}</tool_call>').calls).toEqual([['read', true]]);
  const args = { file_path: '</tool_call>"}' };
  expect(read(`<tool_call>${JSON.stringify({ name: 'read', arguments: args })}</tool_call>`).calls).toEqual([
    ['read', args],
  ]);
});

test.each([
  `Like this:\n\`\`\`xml\n${TAGGED}\n\`\`\``,
  `Like this:\n\`\`\`\n${TAGGED}`,
  `Write \`<tool_call>${CALL}</tool_call>\``,
  `The file says:\n> <tool_call>${CALL}</tool_call>`,
  `${TAGGED}\nThat is the format.`,
  `Send this:\n\`\`\`json\n${CALL}\n\`\`\``,
  '{"name":"pkg","arguments":{}}',
  '{"name":"read","description":"Reads.","parameters":{}}',
  'A <think> tag, a <tool_call> tag and <|im_end|> are all markup.',
  'The parser failed on <function=read>',
  '<div>a[0] < b</div> <',
])('%j stays text', (text) => {
  for (const size of [1, 1000]) expect(read(text, size)).toEqual({ text, shown: text, thinking: '', calls: [] });
});

test.each([
  '<think>Hm.</think>\n\nYes.',
  '\n<thought>Hm.</thought>Yes.<|im_end|>',
  '[THINK]Hm.[/THINK]Yes.',
  '<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.<|return|>',
])('%j is a thought and an answer', (text) => {
  for (const size of [1, 1000])
    expect(read(text, size)).toMatchObject({ thinking: 'Hm.', text: 'Yes.', shown: 'Yes.' });
});

test('a thought that the template opened is kept out of the answer', () => {
  expect(read('Hm.\n</think>\n\nYes.', 2)).toMatchObject({ thinking: 'Hm.\n', text: 'Yes.' });
});

test('how a reply is split never changes what it is', () => {
  const piece = fc.constantFrom(
    ...MARKUP,
    CALL,
    '<think>',
    '</think>',
    '`',
    '```',
    '\n',
    ' ',
    '<',
    '[',
    '{',
    '"',
    'word',
  );
  const texts = fc.array(piece, { minLength: 1, maxLength: 6 }).map((pieces) => pieces.join(''));
  fc.assert(
    fc.property(
      texts,
      fc.integer({ min: 1, max: 9 }),
      (text, size) => void expect(read(text, size)).toEqual(read(text)),
    ),
    seeded,
  );
});

test.each(WIRES)('on %s a call in the text runs, and goes back as a call', async (api) => {
  const text = '<think>Hm.</think><tool_call>{"name":"read","arguments":{"file_path":"a.txt"}}</tool_call>';
  const world = await createWorld({ api, files: { 'a.txt': 'alpha\n' }, script: [text] });
  await world.send();
  expect(world.results()).toEqual(['1\talpha']);
  expect(world.model.requests[1].raw).not.toMatch(/<tool_call>|<think>/);
});

test('a call that the server left in the thinking runs', async () => {
  const reasoning_content = 'Hm.\n<tool_call>{"name":"read","arguments":{"file_path":"a.txt"}}</tool_call>';
  const script = [events(chunk({ reasoning_content }), chunk({}, 'stop'))];
  const world = await createWorld({ files: { 'a.txt': 'alpha\n' }, script });
  await world.send();
  expect(world.results()).toEqual(['1\talpha']);
});
