/** The stages of a run, and the causes that a3s itself words. */
const PHRASES: [RegExp, string][] = [
  [/^Searching the workspace: /, '搜索工作区：'],
  [/^Searching \((.+?)\): /, '搜索（$1）：'],
  [/^Searching: /, '搜索：'],
  [/^Gathering: /, '收集：'],
  [/^Planning: /, '规划：'],
  [/^Looking for gaps: /, '查找遗漏：'],
  [/^Track (\d+) \(web\): /, '路径 $1（网络）：'],
  [/^Track (\d+) \(workspace\): /, '路径 $1（工作区）：'],
  [/^Repairing quotes: /, '修正引文：'],
  [/^Repairing the report: /, '修正报告：'],
  [/^Writing: /, '撰写：'],
  [/^Checking support: /, '核对引文是否支持：'],
  [/Its time ran out\./, '时间已用完。'],
  [/It has no text\./, '其中没有文字。'],
  [/It is too large to search in time\./, '工作区太大，未能及时搜完。'],
  [/The model's answer cannot be used: /, '模型的回答无法使用：'],
  [/it is not JSON\./, '不是 JSON。'],
  [/(?:^It)? did not answer in full within ([\d.]+) s\./, ' 未能在 $1 秒内完整响应。'],
  [/ answered (HTTP \d+)[\w ]*\./, ' 返回了 $1。'],
  [/ redirects in a loop, or more than (\d+) times\./, ' 循环重定向，或重定向超过 $1 次。'],
  [/ is at a private or reserved address, (\S+), so it was not contacted\./, ' 位于私有或保留地址 $1，因此未访问。'],
  [/ was not contacted\. /, ' 未被访问。'],
  [/ is a PDF of more than (\d+) MiB\./, ' 是超过 $1 MiB 的 PDF。'],
  [/ is (\S+), not text\./, ' 是 $1，不是文本。'],
  [/Could not read (.+?): /, '无法读取 $1：'],
];

/** What a server or the system said stays in its own words. */
export const inChinese = (problem: string): string =>
  PHRASES.reduce((text, [phrase, chinese]) => text.replace(phrase, chinese), problem);
