import type { Tool } from '../agent/tool.ts';
import { codeDiagnostics, codeNavigation, codeSymbols } from '../features/lsp/tools.ts';
import { applyPatch } from '../tools/apply-patch.ts';
import { askUser } from '../tools/ask-user.ts';
import { bash } from '../tools/bash.ts';
import { edit } from '../tools/edit.ts';
import { generateObject } from '../tools/generate-object.ts';
import { git } from '../tools/git.ts';
import { glob } from '../tools/glob.ts';
import { grep } from '../tools/grep.ts';
import { ls } from '../tools/ls.ts';
import { patch } from '../tools/patch.ts';
import { processTool } from '../tools/process.ts';
import { read } from '../tools/read.ts';
import { search } from '../tools/search.ts';
import { updatePlan } from '../tools/update-plan.ts';
import { write } from '../tools/write.ts';

/** The order is part of the cached prompt. */
export const builtInTools = (offersPlan: boolean): Tool[] => [
  read,
  write,
  edit,
  applyPatch,
  grep,
  glob,
  bash,
  processTool,
  codeSymbols,
  codeNavigation,
  codeDiagnostics,
  offersPlan ? updatePlan : { ...updatePlan, offeredTo: () => false },
  askUser,
  ls,
  git,
  patch,
  search,
  generateObject,
];
