/** The page may style itself, and do nothing else. */
export const PAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

export const STYLE = `
:root {
  color-scheme: light dark;
  --paper: #fcfbf8; --card: #fff; --ink: #22252a; --quiet: #61666e; --rule: #e3e0d8;
  --accent: #0b6670; --tint: #e3f0f0; --mark: #fdf0bf; --warn: #8f4700; --warn-tint: #fdf1e0;
  --han: "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC";
  --sans: system-ui, "Segoe UI", "Helvetica Neue", Arial, var(--han), sans-serif;
  --serif: Charter, "Bitstream Charter", "Iowan Old Style", "Sitka Text", Cambria, Georgia, "Noto Serif", "Liberation Serif", var(--han), serif;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --paper: #16181b; --card: #1f2226; --ink: #e4e2dd; --quiet: #a0a5ad; --rule: #33373d;
    --accent: #78ccd3; --tint: #1c3538; --mark: #4a4020; --warn: #f2b66d; --warn-tint: #33261a;
  }
}
* { box-sizing: border-box }
html { -webkit-text-size-adjust: 100% }
body { margin: 0; background: var(--paper); color: var(--ink); font: 1.15rem/1.65 var(--serif); overflow-wrap: anywhere }
html:lang(zh) { --serif: var(--sans) }
body:lang(zh) { font-size: 1.06rem; line-height: 1.9 }
main { position: relative; max-width: 44rem; margin: 0 auto; padding: 4.5rem 1.25rem 5rem }
a { color: var(--accent); text-decoration-thickness: 1px; text-underline-offset: .18em }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px }
p { margin: 0 0 1em }
code { font: .9em ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace }
small, .note, .origin, .facts { font: .82rem/1.5 var(--sans); color: var(--quiet) }
li small, td small { display: block }
blockquote { margin: 0 }
h1 { margin: 0 0 .9rem; font-size: clamp(1.7rem, 5.5vw, 2.5rem); line-height: 1.2; letter-spacing: -.012em; text-wrap: balance }
h1:lang(zh) { font-size: clamp(1.5rem, 5vw, 2.1rem); line-height: 1.4; letter-spacing: 0 }
h1.long { font-size: 1.3rem; line-height: 1.4 }
h2 { margin: 2.6rem 0 .7rem; font-size: 1.4rem; line-height: 1.3 }
section { scroll-margin-top: 1.5rem }
.kicker, .lead h2, nav h2, th { margin: 0 0 .7rem; font: 600 .76rem/1.4 var(--sans); letter-spacing: .07em; color: var(--quiet) }
.kicker { font-size: .85rem; letter-spacing: .03em }
.lead h2, nav h2, th { text-transform: uppercase }
.kicker, .lead h2 { color: var(--accent) }
.facts span { white-space: nowrap }
.facts span:not(:last-child)::after { content: "·"; margin: 0 .25em 0 .55em }
.lead { margin: 2rem 0; padding: 1.4rem 1.6rem .5rem; background: var(--card); border: 1px solid var(--rule); border-radius: 10px; font-size: 1.06em }
.recovery { --accent: var(--warn) }
.lead.recovery { background: var(--warn-tint); border-color: var(--warn) }
nav ol { margin: 0; padding: 0; list-style: none; columns: 2; font: .88rem/1.4 var(--sans) }
nav li { break-inside: avoid }
nav a { display: block; padding: .3rem 0; color: var(--quiet); text-decoration: none }
nav .to-claims a { color: var(--ink) }
nav li a:hover { color: var(--accent) }
.end { white-space: nowrap }
.cite {
  position: relative; min-width: 1.65em; margin-left: .25em; padding: 0 .35em; border: 0; border-radius: .85em; cursor: pointer;
  background: var(--tint); color: var(--accent); font: 600 .7rem/1.65 var(--sans); vertical-align: .25em;
}
.cite::after { content: ""; position: absolute; inset: -.6em -.12em }
.cite:hover { background: var(--accent); color: var(--paper) }
ul { padding-left: 1.2rem }
li::marker { color: var(--quiet) }
.list li { margin-bottom: .5rem }
.quotes { margin-top: 3.5rem; border-top: 1px solid var(--rule) }
.quotes, .sources, .quotes ~ section { font-size: .9em }
.quotes ol { padding-left: 2rem }
.quotes li { margin-bottom: 1.1rem; padding-left: .3rem }
.quotes li::marker { font: 600 .8rem var(--sans); color: var(--accent) }
.origin { margin: .25rem 0 0 }
table { width: 100%; border-collapse: collapse; font: .88rem/1.45 var(--sans) }
th, td { padding: .6rem 1rem .6rem 0; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: baseline }
th, td:nth-child(n+3) { white-space: nowrap; color: var(--quiet); font-size: .76rem }
th:last-child, td:last-child { padding-right: 0 }
td .cite { margin: 0 .25em .2em 0; vertical-align: baseline }
.method p { color: var(--quiet) }
aside { display: none }
aside:popover-open { display: block }
aside[popover] {
  width: min(36rem, 100vw - 2rem); max-height: 80vh; padding: .8rem 1.4rem 1.3rem; border: 1px solid var(--rule); border-radius: 12px;
  background: var(--card); color: var(--quiet); font-size: .94em; box-shadow: 0 12px 48px #0004;
}
aside::backdrop { background: #0003 }
aside header { display: flex; gap: .8rem; align-items: center; margin-bottom: .4rem; font: .8rem var(--sans) }
aside b { color: var(--ink) }
.found { flex: 1; color: var(--accent) }
aside header button { width: 2.4rem; height: 2.4rem; margin-right: -.7rem; border: 0; background: none; color: inherit; font-size: 1.4rem; cursor: pointer }
aside .origin { margin-top: .9rem }
mark { padding: .1em 0; background: var(--mark); color: var(--ink) }
@media (min-width: 44rem) {
  @supports (position-area: bottom) {
    aside[popover] { inset: auto; margin: .6rem 0; position-anchor: auto; position-area: bottom span-all; position-try: flip-block }
    aside::backdrop { background: none }
  }
}
@media screen and (min-width: 74rem) {
  nav { position: absolute; top: 4.6rem; right: 100%; bottom: 5rem; width: 13rem; margin-right: 1.5rem }
  nav div { position: sticky; top: 2rem }
  nav ol { columns: 1 }
}
@media screen and (max-width: 36rem) {
  body { font-size: 1.08rem }
  main { padding-top: 2.2rem }
  .lead { padding: 1.1rem 1.1rem .2rem; font-size: 1em }
  thead { display: none }
  tr { display: flex; flex-wrap: wrap; gap: .2rem .8rem; align-items: baseline; padding: .7rem 0; border-bottom: 1px solid var(--rule) }
  td { padding: 0; border: 0 }
  td:first-child { width: 100% }
  td:empty { display: none }
  aside[popover] { width: 100%; margin: auto 0 0; border-radius: 14px 14px 0 0 }
}
@page { margin: 20mm }
@media print {
  :root { color-scheme: light; --paper: #fff; font-size: 13px }
  body, body:lang(zh) { font-size: 11pt }
  main { max-width: none; padding: 0 }
  nav, aside:popover-open { display: none }
  h2 { margin-top: 1.6rem; break-after: avoid }
  li, tr, .lead { break-inside: avoid }
  a { color: inherit; text-decoration: none }
  .quotes { margin-top: 2rem }
  .cite { min-width: 0; margin-left: .15em; padding: 0; background: none }
  .cite::before { content: "[" }
  .cite::after { content: "]"; position: static }
}
`;
