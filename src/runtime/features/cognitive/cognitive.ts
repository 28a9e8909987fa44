import type { Extension } from '../../agent/extension.ts';
import { textIn } from '../../protocol/content.ts';
import type { Input } from '../../protocol/prompt.ts';
import type { Retriever } from './retriever.ts';
import type { CognitiveContext, CognitivePackageBinding } from './types.ts';

/** Has every prompt, a subagent's and a steer too, answered from one version of a knowledge base. */
export function cognitivePackage(context: CognitiveContext | undefined, root: string, closed: AbortSignal): Extension {
  if (!context) return {};
  let retriever: Promise<Retriever> | undefined;
  return {
    hook(services) {
      const announce = async (input: Input) => {
        retriever ??= import('./retriever.ts').then(({ Retriever }) => new Retriever(context, root, closed));
        await (await retriever).announce(services, textIn(input));
        return true;
      };
      return {
        async beforePrompt(input) {
          await announce(input);
          if (!services.task) services.emit('cognitive_context_bound', { binding: identityOf(context.binding) });
        },
        beforeSteering: announce,
      };
    },
  };
}

const identityOf = (binding: CognitivePackageBinding) => ({
  package_id: binding.packageId,
  package_version: binding.packageVersion,
  lifecycle_generation: binding.lifecycleGeneration,
  generation_digest: binding.generationDigest,
});
