import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { BufferOverlay, BufferServices, BufferSource } from './overlay.ts';

/** Lets the file tools see what the user has typed in an editor and not yet saved. */
export class Buffers implements Extension {
  readonly #services: BufferServices;
  #overlay: BufferOverlay | undefined;

  constructor(services: BufferServices) {
    this.#services = services;
  }

  async attach(editor: BufferSource): Promise<void> {
    const { BufferOverlay } = await import('./overlay.ts');
    this.#overlay ??= new BufferOverlay(editor, this.#services);
    this.#services.toolContext.workspace.overlay = this.#overlay;
  }

  hook(): LoopHook | LoopHook[] {
    return this.#overlay?.hook() ?? [];
  }
}
