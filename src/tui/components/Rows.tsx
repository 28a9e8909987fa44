import { Text } from 'ink';
import { memo, type ReactNode } from 'react';

/** One row of styled text, which is cut at the edge. An empty one keeps its place. */
export const Row = memo(({ children }: { children?: string }) => <Text wrap="truncate">{children || ' '}</Text>);

export function Rows({ rows }: { rows: string[] }): ReactNode {
  // biome-ignore lint/suspicious/noArrayIndexKey: a row is its position on the screen
  return rows.map((row, n) => <Row key={n}>{row}</Row>);
}
