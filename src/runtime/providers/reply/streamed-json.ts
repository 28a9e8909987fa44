/** JSON that arrives in pieces. It knows when its brackets have closed, since parsing at each piece would be quadratic. */
export class StreamedJson {
  text = '';
  #depth = 0;
  #inString = false;
  #isEscaped = false;

  add(piece: string): void {
    this.text += piece;
    for (let at = 0; at < piece.length; at++) {
      const character = piece[at];
      if (this.#isEscaped) this.#isEscaped = false;
      else if (character === '"') this.#inString = !this.#inString;
      else if (this.#inString) this.#isEscaped = character === '\\';
      else if (character === '{') this.#depth++;
      else if (character === '}') this.#depth--;
    }
  }

  get isClosed(): boolean {
    return this.#depth === 0 && !this.#inString;
  }
}
