import type { Element } from '../package/xml.ts';
import { ensureAfter, isOn, qualified, settingOf } from '../text/elements.ts';
import { textOf } from '../text/pieces.ts';

const STATES = [
  { name: 'uncheckedState', usual: '2610', isChecked: false },
  { name: 'checkedState', usual: '2612', isChecked: true },
];

/** A check box keeps its state apart from the sign that shows it. Makes each edited one agree with its sign. */
export function updateCheckBoxes(element: Element): void {
  if (!element.changed) return;
  for (const child of element.children()) updateCheckBoxes(child);
  const box = element.child('sdtPr')?.child('checkbox');
  if (!box) return;
  const sign = textOf(element).codePointAt(0);
  const state = STATES.find(({ name, usual }) => Number.parseInt(settingOf(box, name) ?? usual, 16) === sign);
  if (state && state.isChecked !== isOn(box.child('checked')))
    ensureAfter(box, 'checked').set(qualified(box, 'val'), Number(state.isChecked));
}
