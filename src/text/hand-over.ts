/** Why a run is cancelled when another process is about to go on with it. */
export const MOVED = { toBackground: 'Moved to the background.', toForeground: 'Moved to the foreground.' };

export const isHandOver = (message: string): boolean => Object.values(MOVED).includes(message);
