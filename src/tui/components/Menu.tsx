import { Box } from 'ink';
import type { ReactElement } from 'react';
import { style } from '../../text/style.ts';
import { List } from './List.tsx';
import { Row } from './Rows.tsx';

interface Props {
  menu: { items: { label: string; detail?: string }[]; selected: number; isSearching: boolean };
  width: number;
  height: number;
}

/** The commands or files that complete the word being typed. */
export function Menu({ menu: { items, selected, isSearching }, width, height }: Props): ReactElement {
  return (
    <Box flexDirection="column" paddingLeft={2}>
      {items.length > 0 ? (
        <List items={items} selected={selected} width={width - 2} height={height} />
      ) : (
        <Row>{style.quiet(isSearching ? 'Looking…' : 'No file matches.')}</Row>
      )}
    </Box>
  );
}
