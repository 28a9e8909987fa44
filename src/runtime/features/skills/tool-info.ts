import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  skill: { title: 'Skill', subject: ['skill_name'] },
  search_skills: { title: 'Find skills', kind: 'search', lane: 'query', subject: ['query'] },
});
