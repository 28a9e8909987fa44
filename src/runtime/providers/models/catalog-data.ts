// Written by scripts/catalog.mjs. It is one string, so that only the row in use is ever parsed.
// provider, model, window, output cap, input, efforts (? if not listed), prompt size:dollars a million tokens…
export const CATALOG: string = `
anthropic claude-haiku-4-5 200000 64000 images ? 0:1,5,0.1,1.25
anthropic claude-sonnet-4-5 200000 64000 images ? 0:3,15,0.3,3.75
anthropic claude-sonnet-5 1000000 128000 images low,medium,high,xhigh,max 0:2,10,0.2,2.5
anthropic claude-sonnet-5-5 1000000 128000 images low,medium,high,xhigh,max 0:2,10,0.1,2.5
anthropic claude-sonnet-4-6 1000000 128000 images low,medium,high,max 0:3,15,0.3,3.75
anthropic claude-opus-4-5 200000 64000 images ? 0:5,25,0.5,6.25
anthropic claude-opus-4-6 1000000 128000 images low,medium,high,max 0:5,25,0.5,6.25
anthropic claude-opus-4-7 1000000 128000 images low,medium,high,xhigh,max 0:5,25,0.5,6.25
anthropic claude-fable-5 1000000 128000 images low,medium,high,xhigh,max 0:10,50,1,12.5
anthropic claude-fable-5-1 1000000 128000 images low,medium,high,xhigh,max 0:10,50,0.25,12.5
anthropic claude-opus-5-5 1000000 128000 images low,medium,high,xhigh,max 0:4,20,0.2,5
anthropic claude-opus-5 1000000 128000 images low,medium,high,xhigh,max 0:5,25,0.5,6.25
anthropic claude-opus-4-8 1000000 128000 images low,medium,high,xhigh,max 0:5,25,0.5,6.25
anthropic claude-mythos-5 1000000 128000 images low,medium,high,xhigh,max 0:10,50,1,12.5
anthropic claude-mythos-5-1 1000000 128000 images low,medium,high,xhigh,max 0:10,50,0.25,12.5
anthropic claude-mythos-5-2 1000000 128000 images low,medium,high,xhigh,max 0:8,40,0.2,10
anthropic claude-mythos-preview 1000000 128000 images low,medium,high,xhigh,max 0:10,50,1,12.5
anthropic claude-haiku-5-5 1000000 128000 images low,medium,high,xhigh,max 0:0.1,0.5,0.01,0.125 100000:0.5,2.5,0.05,0.625
anthropic claude-fable-5-2 1000000 128000 images low,medium,high,xhigh,max 0:8,40,0.2,10
openai gpt-3-5-turbo 16385 4096 text none 0:0.5,1.5,0.5,0.5
openai gpt-3-5-turbo-0125 16385 4096 text none 0:0.5,1.5,0.5,0.5
openai gpt-3-5-turbo-1106 16385 4096 text none 0:1,2,1,1
openai gpt-4 8192 4096 text none 0:30,60,30,30
openai gpt-4-0613 8192 4096 text none 0:30,60,30,30
openai gpt-4-1106-preview 128000 4096 text none 0:10,30,10,10
openai gpt-4-turbo 128000 4096 images none 0:10,30,10,10
openai gpt-4-turbo-2024-04-09 128000 4096 images none 0:10,30,10,10
openai gpt-4-1 1047576 32768 images none 0:2,8,0.5,2
openai gpt-4-1-2025-04-14 1047576 32768 images none 0:2,8,0.5,2
openai gpt-4-1-mini 1047576 32768 images none 0:0.4,1.6,0.1,0.4
openai gpt-4-1-mini-2025-04-14 1047576 32768 images none 0:0.4,1.6,0.1,0.4
openai gpt-4-1-nano 1047576 32768 images none 0:0.1,0.4,0.025,0.1
openai gpt-4-1-nano-2025-04-14 1047576 32768 images none 0:0.1,0.4,0.025,0.1
openai gpt-4o 128000 16384 images none 0:2.5,10,1.25,2.5
openai gpt-4o-2024-05-13 128000 4096 images none 0:5,15,5,5
openai gpt-4o-2024-08-06 128000 16384 images none 0:2.5,10,1.25,2.5
openai gpt-4o-2024-11-20 128000 16384 images none 0:2.5,10,1.25,2.5
openai gpt-4o-mini 128000 16384 images none 0:0.15,0.6,0.075,0.15
openai gpt-4o-mini-2024-07-18 128000 16384 images none 0:0.15,0.6,0.075,0.15
openai gpt-5 272000 128000 images ? 0:1.25,10,0.125,1.25
openai gpt-5-codex 272000 128000 images ? 0:1.25,10,0.125,1.25
openai gpt-5-1 272000 128000 images ? 0:1.25,10,0.125,1.25
openai gpt-5-1-codex-mini 400000 128000 images ? 0:0.25,2,0.025,0.25
openai gpt-5-1-codex-max 400000 128000 images ? 0:1.25,10,0.125,1.25
openai gpt-5-1-codex 400000 128000 images ? 0:1.25,10,0.125,1.25
openai gpt-5-1-chat-latest 128000 16384 images ? 0:1.25,10,0.125,1.25
openai gpt-5-1-2025-11-13 272000 128000 images ? 0:1.25,10,0.125,1.25
openai gpt-5-2 272000 128000 images low,medium,high,xhigh 0:1.75,14,0.175,1.75
openai gpt-5-2-codex 272000 128000 images ? 0:1.75,14,0.175,1.75
openai gpt-5-2-chat-latest 128000 16384 images ? 0:1.75,14,0.175,1.75
openai gpt-5-2-2025-12-11 272000 128000 images low,medium,high,xhigh 0:1.75,14,0.175,1.75
openai gpt-5-2-pro 272000 128000 images low,medium,high,xhigh 0:21,168,21,21
openai gpt-5-2-pro-2025-12-11 272000 128000 images low,medium,high,xhigh 0:21,168,21,21
openai gpt-6-astra 922000 128000 images low,medium,high,xhigh,max 0:10,50,1,12.5 272000:20,75,2,25
openai gpt-6-sol 922000 128000 images low,medium,high,xhigh,max 0:2,10,0.2,2.5 272000:4,15,0.4,5
openai gpt-6-luna 922000 128000 images low,medium,high,xhigh,max 0:0.1,0.5,0.01,0.125 272000:0.2,0.75,0.02,0.25
openai gpt-5-6 922000 128000 images low,medium,high,xhigh 0:5,30,0.5,6.25 272000:10,45,1,12.5
openai gpt-5-6-sol 922000 128000 images low,medium,high,xhigh 0:5,30,0.5,6.25 272000:10,45,1,12.5
openai gpt-5-6-terra 922000 128000 images low,medium,high,xhigh 0:2,12,0.2,2.5 272000:4,18,0.4,5
openai gpt-5-6-luna 922000 128000 images low,medium,high,xhigh 0:0.2,1.2,0.02,0.25 272000:0.4,1.8,0.04,0.5
openai gpt-5-6-cyber 272000 128000 images ? 0:12.5,75,1.25,15.625 272000:25,112.5,2.5,31.25
openai daybreak-red-latest 272000 128000 images ? 0:12.5,75,1.25,15.625 272000:25,112.5,2.5,31.25
openai gpt-daybreak-red-latest 272000 128000 images ? 0:12.5,75,1.25,15.625 272000:25,112.5,2.5,31.25
openai daybreak-blue-latest 922000 128000 images ? 0:5,30,0.5,6.25 272000:10,45,1,12.5
openai gpt-daybreak-blue-latest 922000 128000 images ? 0:5,30,0.5,6.25 272000:10,45,1,12.5
openai chat-latest 272000 128000 images medium 0:5,30,0.5,5
openai gpt-5-5 1050000 128000 images low,medium,high,xhigh 0:5,30,0.5,5 272000:10,45,1,10
openai gpt-5-5-2026-04-23 1050000 128000 images low,medium,high,xhigh 0:5,30,0.5,5 272000:10,45,1,10
openai gpt-5-5-pro 1050000 128000 images low,medium,high,xhigh 0:30,180,30,30 272000:60,270,60,60
openai gpt-5-5-pro-2026-04-23 1050000 128000 images low,medium,high,xhigh 0:30,180,30,30 272000:60,270,60,60
openai gpt-5-4 1050000 128000 images low,medium,high,xhigh 0:2.5,15,0.25,2.5 272000:5,22.5,0.5,5
openai gpt-5-4-2026-03-05 1050000 128000 images low,medium,high,xhigh 0:2.5,15,0.25,2.5 272000:5,22.5,0.5,5
openai gpt-5-4-pro 1050000 128000 images low,medium,high,xhigh 0:30,180,30,30 272000:60,270,60,60
openai gpt-5-4-pro-2026-03-05 1050000 128000 images low,medium,high,xhigh 0:30,180,30,30 272000:60,270,60,60
openai gpt-5-4-mini 272000 128000 images low,medium,high,xhigh 0:0.75,4.5,0.075,0.75
openai gpt-5-4-mini-2026-03-17 272000 128000 images low,medium,high,xhigh 0:0.75,4.5,0.075,0.75
openai gpt-5-4-nano 272000 128000 images low,medium,high,xhigh 0:0.2,1.25,0.02,0.2
openai gpt-5-4-nano-2026-03-17 272000 128000 images low,medium,high,xhigh 0:0.2,1.25,0.02,0.2
openai gpt-5-pro 400000 272000 images high 0:15,120,15,15
openai gpt-5-pro-2025-10-06 400000 272000 images high 0:15,120,15,15
openai gpt-5-2025-08-07 272000 128000 images ? 0:1.25,10,0.125,1.25
openai gpt-5-chat-latest 128000 16384 images ? 0:1.25,10,0.125,1.25
openai gpt-5-3-codex 272000 128000 images low,medium,high,xhigh 0:1.75,14,0.175,1.75
openai gpt-5-3-chat-latest 128000 16384 images ? 0:1.75,14,0.175,1.75
openai gpt-5-mini 272000 128000 images ? 0:0.25,2,0.025,0.25
openai gpt-5-mini-2025-08-07 272000 128000 images ? 0:0.25,2,0.025,0.25
openai gpt-5-nano 272000 128000 images ? 0:0.05,0.4,0.005,0.05
openai gpt-5-nano-2025-08-07 272000 128000 images ? 0:0.05,0.4,0.005,0.05
openai o1 200000 100000 images ? 0:15,60,7.5,15
openai o1-2024-12-17 200000 100000 images ? 0:15,60,7.5,15
openai o1-pro 200000 100000 images ? 0:150,600,150,150
openai o1-pro-2025-03-19 200000 100000 images ? 0:150,600,150,150
openai o3 200000 100000 images ? 0:2,8,0.5,2
openai o3-2025-04-16 200000 100000 images ? 0:2,8,0.5,2
openai o3-mini 200000 100000 text ? 0:1.1,4.4,0.55,1.1
openai o3-mini-2025-01-31 200000 100000 text ? 0:1.1,4.4,0.55,1.1
openai o3-pro 200000 100000 images ? 0:20,80,20,20
openai o3-pro-2025-06-10 200000 100000 images ? 0:20,80,20,20
openai o4-mini 200000 100000 images ? 0:1.1,4.4,0.275,1.1
openai o4-mini-2025-04-16 200000 100000 images ? 0:1.1,4.4,0.275,1.1
openai gpt-6-1-sol 922000 128000 images low,medium,high,xhigh,max 0:2,10,0.1,2.5 272000:4,15,0.2,5
openai gpt-6-1-terra 922000 128000 images low,medium,high,xhigh,max 0:1,5,0.05,1.25 272000:2,7.5,0.1,2.5
openai gpt-6-rosalind 922000 128000 images low,medium,high,xhigh,max 0:10,50,1,12.5 272000:20,75,2,25
openai gpt-6-cyber 922000 128000 images ? 0:20,100,2,25 272000:40,150,4,50
openai gpt-6-astra-law 922000 128000 images low,medium,high,xhigh,max 0:10,50,1,10 272000:20,75,2,20
openai gpt-6-3-astra 922000 128000 images low,medium,high,xhigh,max 0:8,40,0.4,10 272000:16,60,0.8,20
openai gpt-6-2-astra 922000 128000 images low,medium,high,xhigh,max 0:8,40,0.4,10 272000:16,60,0.8,20
openai gpt-6-2-sol 922000 128000 images low,medium,high,xhigh,max 0:2,10,0.1,2.5 272000:4,15,0.2,5
openai gpt-6-2-astra-law 922000 128000 images low,medium,high,xhigh,max 0:8,40,0.4,10 272000:16,60,0.8,20
google gemini-3-1-flash-lite-preview 1048576 65536 images ? 0:0.25,1.5,0.025,0.25
google gemini-2-5-flash 1048576 65536 images ? 0:0.3,2.5,0.03,0.3
google gemini-2-5-flash-lite 1048576 65536 images ? 0:0.1,0.4,0.01,0.1
google gemini-flash-latest 1048576 65536 images ? 0:0.75,3.75,0.075,0.75
google gemini-flash-lite-latest 1048576 65536 images ? 0:0.3,2.5,0.03,0.3
google gemini-2-5-pro 1048576 65536 images ? 0:1.25,10,0.125,1.25 200000:2.5,15,0.25,2.5
google gemini-3-1-flash-lite 1048576 65536 images ? 0:0.25,1.5,0.025,0.25
google gemini-3-5-flash-lite 1048576 65536 images ? 0:0.3,2.5,0.03,0.3
google gemini-3-flash-preview 1048576 65536 images ? 0:0.5,3,0.05,0.5
google gemini-3-5-flash 1048576 65536 images ? 0:1.5,9,0.15,1.5
google gemini-3-6-flash 1048576 65536 images ? 0:0.75,3.75,0.075,0.75
google gemini-3-7-flash 1048576 65536 images ? 0:0.75,3.75,0.075,0.75
google gemini-3-8-flash 1048576 65536 images ? 0:0.75,3.75,0.075,0.75
google gemini-3-1-pro-preview 1048576 65536 images ? 0:2,12,0.2,2 200000:4,18,0.4,4
google gemini-3-1-pro-preview-customtools 1048576 65536 images ? 0:2,12,0.2,2 200000:4,18,0.4,4
google gemini-exp-1114 1048576 8192 images none
google gemini-exp-1206 1048576 65535 images ? 0:0.3,2.5,0.03,0.3
google gemini-gemma-2-27b-it 8192 8192 images none 0:0.35,1.05,0.35,0.35
google gemini-gemma-2-9b-it 8192 8192 images none 0:0.35,1.05,0.35,0.35
google gemma-3-27b-it 131072 8192 images none
google gemma-4-26b-a4b-it 262144 32768 images ?
google gemma-4-31b-it 262144 32768 images ?
google learnlm-1-5-pro-experimental 32767 8192 images none
google gemini-pro-latest 1048576 65536 images ? 0:2,12,0.2,2 200000:4,18,0.4,4
google gemini-4-argon 1048576 1048576 images ? 0:4,20,0.2,4
google gemini-4-carbon 1048576 1048576 images ? 0:4,20,0.2,4
google gemini-4-hydrogen 1048576 1048576 images low,medium,high,xhigh 0:1.5,7.5,0.075,1.5
google gemini-4-neon 1048576 1048576 images low,medium,high,xhigh 0:3,15,0.15,3
deepseek deepseek-chat 131072 8192 text none 0:0.28,0.42,0.028,0.28
deepseek deepseek-coder 128000 4096 text none 0:0.14,0.28,0.014,0.14
deepseek deepseek-r1 65536 8192 text ? 0:0.55,2.19,0.14,0.55
deepseek deepseek-v3 65536 8192 text none 0:0.27,1.1,0.07,0.27
deepseek deepseek-v3-2 163840 163840 text ? 0:0.28,0.4,0.028,0.28
deepseek deepseek-flash 1000000 393216 images ? 0:0.3,1.2,0.006,0.3
deepseek deepseek-v4-flash 1000000 393216 images ? 0:0.3,1.2,0.006,0.3
deepseek deepseek-v4-flash-vision-exp 1000000 393216 images ? 0:0.3,1.2,0.006,0.3
deepseek deepseek-v4-pro 1000000 393216 text ? 0:1.32,3.96,0.044,1.32
xai grok-4-20-multi-agent-beta-0309 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-beta-0309-reasoning 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-0309-reasoning 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-beta-0309-non-reasoning 1000000 1000000 images none 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-3 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-3-latest 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-5 500000 500000 images ? 0:2,6,0.3,2 200000:4,12,0.6,4
xai grok-4-5-latest 500000 500000 images ? 0:2,6,0.3,2 200000:4,12,0.6,4
xai grok-build-latest 500000 500000 images ? 0:2,6,0.3,2 200000:4,12,0.6,4
xai grok-4-6 500000 500000 images ? 0:2,6,0.5,2 200000:4,12,1,4
xai grok-4-7 500000 500000 images ? 0:2,6,0.5,2 200000:4,12,1,4
xai grok-4-20-0309-non-reasoning 1000000 1000000 images none 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-multi-agent-0309 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-build-0-1 256000 256000 images ? 0:1,2,0.2,1 200000:2,4,0.4,2
xai grok-4-20 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-reasoning 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-reasoning-latest 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-non-reasoning 1000000 1000000 images none 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-non-reasoning-latest 1000000 1000000 images none 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-multi-agent 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-multi-agent-latest 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-0309 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-beta 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-beta-0309 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-beta-latest 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-beta-latest-non-reasoning 1000000 1000000 images none 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-beta-latest-reasoning 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-beta-non-reasoning 1000000 1000000 images none 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-beta-reasoning 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-experimental-beta-0304 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-experimental-beta-0304-non-reasoning 1000000 1000000 images none 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-experimental-beta-0304-reasoning 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-experimental-beta-latest 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-experimental-beta-non-reasoning-latest 1000000 1000000 images none 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-experimental-beta-reasoning-latest 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-multi-agent-beta-latest 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-multi-agent-experimental-beta-0304 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-multi-agent-experimental-beta-latest 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-non-reasoning-gv2 1000000 1000000 images none 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-4-20-reasoning-gv2 1000000 1000000 images ? 0:1.25,2.5,0.2,1.25 200000:2.5,5,0.4,2.5
xai grok-code-fast 256000 256000 images ? 0:1,2,0.2,1 200000:2,4,0.4,2
xai grok-code-fast-1 256000 256000 images ? 0:1,2,0.2,1 200000:2,4,0.4,2
xai grok-code-fast-1-0825 256000 256000 images ? 0:1,2,0.2,1 200000:2,4,0.4,2
xai grok-4-7-latest 500000 500000 images ? 0:2,6,0.5,2 200000:4,12,1,4
xai grok-4-6-latest 500000 500000 images ? 0:2,6,0.5,2 200000:4,12,1,4
zhipu glm-5 200000 128000 text ? 0:1,3.2,0.2,1
zhipu glm-5-3 1000000 128000 text low,high,max 0:1.4,4.4,0.26,1.4
zhipu glm-5-4 1000000 128000 images low,high,max 0:1.4,4.4,0.26,1.4
zhipu glm-5-3-flash 1048576 128000 images low,high,max 0:0.15,0.5,0.03,0.15
zhipu glm-5v-turbo 200000 128000 images ? 0:1.2,4,0.24,1.2
zhipu glm-5-1 200000 128000 text ? 0:1.4,4.4,0.26,1.4
zhipu glm-5-code 200000 128000 text ? 0:1.2,5,0.3,1.2
zhipu glm-4-7 200000 128000 text ? 0:0.6,2.2,0.11,0.6
zhipu glm-4-7-flash 200000 128000 text ?
zhipu glm-4-6 200000 128000 text ? 0:0.6,2.2,0.11,0.6
zhipu glm-4-5 128000 32000 text none 0:0.6,2.2,0.6,0.6
zhipu glm-4-5v 128000 32000 images none 0:0.6,1.8,0.6,0.6
zhipu glm-4-5-x 128000 32000 text none 0:2.2,8.9,2.2,2.2
zhipu glm-4-5-air 128000 32000 text none 0:0.2,1.1,0.2,0.2
zhipu glm-4-5-airx 128000 32000 text none 0:1.1,4.5,1.1,1.1
zhipu glm-4-32b-0414-128k 128000 32000 text none 0:0.1,0.1,0.1,0.1
zhipu glm-4-5-flash 128000 32000 text none
zhipu glm-5-2 1000000 128000 text ? 0:1.4,4.4,0.26,1.4
moonshot kimi-k2-7-code 262144 262144 images ? 0:0.95,4,0.19,0.95
moonshot kimi-k2-5 262144 262144 images ? 0:0.6,3,0.1,0.6
moonshot kimi-k2-6 262144 262144 images ? 0:0.95,4,0.16,0.95
moonshot kimi-k3-1-pro 1048576 1048576 images low,high,max 0:2,10,0.2,2
moonshot kimi-k3-1-pro-highspeed 1048576 1048576 images low,high,max 0:4,20,0.2,4
moonshot kimi-k3 1048576 1048576 images low,high,max 0:3,15,0.3,3
moonshot moonshot-v1-128k 131072 131072 text none 0:2,5,2,2
moonshot moonshot-v1-128k-vision-preview 131072 131072 images none 0:2,5,2,2
moonshot moonshot-v1-32k 32768 32768 text none 0:1,3,1,1
moonshot moonshot-v1-32k-vision-preview 32768 32768 images none 0:1,3,1,1
moonshot moonshot-v1-8k 8192 8192 text none 0:0.2,2,0.2,0.2
moonshot moonshot-v1-8k-vision-preview 8192 8192 images none 0:0.2,2,0.2,0.2
moonshot moonshot-v1-auto 131072 131072 text none 0:2,5,2,2
mistral codestral-2508 128000 128000 text none 0:0.3,0.9,0.03,0.3
mistral codestral-latest 128000 128000 text none 0:0.3,0.9,0.03,0.3
mistral devstral-small-latest 256000 256000 text none,high 0:0.1,0.3,0.01,0.1
mistral devstral-latest 256000 256000 text none,high 0:0.4,2,0.04,0.4
mistral devstral-medium-latest 256000 256000 text none,high 0:0.4,2,0.04,0.4
mistral ministral-14b-2512 262144 262144 images none 0:0.2,0.2,0.02,0.2
mistral ministral-14b-latest 262144 262144 images none 0:0.2,0.2,0.02,0.2
mistral ministral-3b-2512 262144 131072 images none 0:0.1,0.1,0.01,0.1
mistral ministral-3b-latest 262144 131072 images none 0:0.1,0.1,0.01,0.1
mistral mistral-medium-3 262144 262144 images none,high 0:1.5,7.5,0.15,1.5
mistral zai-glm-5-2 1048576 131072 text none,minimal,low,medium,high,xhigh,max 0:1.4,4.4,0.14,1.4
mistral deepseek-v4-1-flash-1017 1048576 131072 images ? 0:0.3,1.2,0.007,0.3
mistral zai-glm-5-3 1048576 131072 text low,high,max 0:1.4,4.4,0.14,1.4
mistral zai-glm-5-3-flash 1048576 131072 images low,high,max 0:0.15,0.5,0.03,0.15
mistral zai-glm-5-4 1048576 128000 images low,high,max 0:1.4,4.4,0.14,1.4
mistral zai-glm-5 1048576 131072 text low,high,max 0:1.4,4.4,0.14,1.4
mistral zai-glm-latest 1048576 131072 text low,high,max 0:1.4,4.4,0.14,1.4
mistral glm-5-latest 1048576 0 text none 0:1.4,4.4,0.14,1.4
mistral glm-5-2 1048576 131072 text none,minimal,low,medium,high,xhigh,max 0:1.4,4.4,0.14,1.4
mistral magistral-medium-latest 262144 262144 images none,high 0:1.5,7.5,0.15,1.5
mistral magistral-small-latest 262144 262144 images none,high 0:0.15,0.6,0.015,0.15
mistral mistral-large-4 1048576 1048576 images low,medium,high 0:0.7,2.1,0.07,0.7
mistral mistral-large-4-0 1048576 1048576 images low,medium,high 0:0.7,2.1,0.07,0.7
mistral mistral-large-latest 1048576 1048576 images low,medium,high 0:0.7,2.1,0.07,0.7
mistral mistral-large-3 262144 262144 images none 0:0.5,1.5,0.05,0.5
mistral mistral-large-2512 262144 262144 images none 0:0.5,1.5,0.05,0.5
mistral mistral-medium 262144 262144 images none,high 0:1.5,7.5,0.15,1.5
mistral mistral-medium-2604 262144 262144 images none,high 0:1.5,7.5,0.15,1.5
mistral mistral-medium-latest 262144 262144 images none,high 0:1.5,7.5,0.15,1.5
mistral mistral-medium-3-5 262144 262144 images none,high 0:1.5,7.5,0.15,1.5
mistral mistral-small 32000 8191 text none,high 0:0.1,0.3,0.01,0.1
mistral mistral-small-latest 262144 262144 images none,high 0:0.15,0.6,0.015,0.15
mistral ministral-3-3b-2512 131072 131072 images none 0:0.1,0.1,0.01,0.1
mistral ministral-3-8b-2512 262144 262144 images none 0:0.15,0.15,0.015,0.15
mistral ministral-3-14b-2512 262144 262144 images none 0:0.2,0.2,0.02,0.2
mistral ministral-8b-2512 262144 262144 images none 0:0.15,0.15,0.015,0.15
mistral ministral-8b-latest 262144 262144 images none 0:0.15,0.15,0.015,0.15
mistral pixtral-large-latest 128000 128000 images none 0:2,6,0.2,2
mistral mistral-small-2603 262144 262144 images none,high 0:0.15,0.6,0.015,0.15
mistral labs-leanstral-1-5 262144 131072 images ?
mistral mistral-vibe-cli-latest 262144 262144 images none,high 0:1.5,7.5,0.15,1.5
mistral mistral-vibe-cli-with-tools 262144 262144 images none,high 0:1.5,7.5,0.15,1.5
mistral mistral-vibe-cli-fast 262144 262144 images none,high 0:0.15,0.6,0.015,0.15
mistral mistral-code-latest 128000 128000 text none 0:0.3,0.9,0.03,0.3
mistral mistral-code-fim-latest 128000 128000 text none 0:0.3,0.9,0.03,0.3
mistral mistral-code-agent-latest 256000 256000 text none,high 0:0.4,2,0.04,0.4
mistral labs-leanstral-1-5-1 262144 131072 images ?
dashscope deepseek-v4-flash 1000000 393216 text ? 0:0.2,0.4,0.04,0.2
dashscope deepseek-v4-flash-0731 1000000 393216 text ? 0:0.44,1.32,0.044,0.44
dashscope deepseek-v4-pro 1000000 393216 text ? 0:2.4,4.8,0.2,2.4
dashscope deepseek-v4-pro-0813 1000000 393216 text ? 0:1.32,3.96,0.132,1.32
dashscope deepseek-v4-1-flash 1000000 393216 images ? 0:0.3,1.2,0.006,0.3
dashscope deepseek-v4-1-flash-1017 1000000 393216 images ? 0:0.3,1.2,0.006,0.3
dashscope glm-5-1 202745 131072 text ? 0:1.4,4.4,0.26,1.4
dashscope glm-5-2 1048576 131072 text ? 0:1.4,4.4,0.28,1.4
dashscope glm-5-3 1048576 131072 text ? 0:1.4,4.4,0.28,1.4
dashscope glm-5-2-fast-preview 1048576 131072 text ? 0:2.8,8.8,0.56,2.8
dashscope kimi-k2-7-code 229376 16384 images ? 0:0.95,4,0.19,0.95
dashscope kimi-k3 1048576 1048576 images ? 0:3,15,0.3,3
dashscope kimi-k3-1-pro 1048576 1048576 images ? 0:2,10,0.2,2
dashscope qwen-coder 1000000 16384 text ? 0:0.3,1.5,0.3,0.3
dashscope qwen-flash 997952 32768 text ? 0:0.05,0.4,0.01,0.0625 256000:0.25,2,0.05,0.3125
dashscope qwen-flash-2025-07-28 997952 32768 text ? 0:0.05,0.4,0.05,0.05 256000:0.25,2,0.25,0.25
dashscope qwen3-7-flash 991808 131072 images ? 0:0.03,0.13,0.006,0.0375 32000:0.1,0.4,0.02,0.125 256000:0.2,0.8,0.04,0.25
dashscope qwen3-7-flash-2026-07-15 991808 131072 images ? 0:0.03,0.13,0.006,0.0375 32000:0.1,0.4,0.02,0.125 256000:0.2,0.8,0.04,0.25
dashscope qwen3-6-flash 991808 65536 images ? 0:0.25,1.5,0.25,0.3125 256000:1,4,1,1.25
dashscope qwen3-6-flash-2026-04-16 991808 65536 images ? 0:0.25,1.5,0.25,0.25 256000:1,4,1,1
dashscope qwen3-5-flash 991808 65536 images ? 0:0.1,0.4,0.1,0.125
dashscope qwen3-5-flash-2026-02-23 991808 65536 images ? 0:0.1,0.4,0.1,0.1
dashscope qwen-max 30720 8192 text none 0:1.6,6.4,0.32,1.6
dashscope qwen-plus 997952 32768 text ? 0:0.4,1.2,0.08,0.5 256000:1.2,3.6,0.24,1.5
dashscope qwen-plus-2025-01-25 129024 8192 text ? 0:0.4,1.2,0.4,0.4
dashscope qwen-plus-2025-04-28 129024 16384 text ? 0:0.4,1.2,0.4,0.4
dashscope qwen-plus-2025-07-14 129024 16384 text ? 0:0.4,1.2,0.4,0.4
dashscope qwen-plus-2025-07-28 997952 32768 text ? 0:0.4,1.2,0.4,0.4 256000:1.2,3.6,1.2,1.2
dashscope qwen-plus-2025-09-11 997952 32768 text ? 0:0.4,1.2,0.4,0.4 256000:1.2,3.6,1.2,1.2
dashscope qwen-plus-latest 997952 32768 text ? 0:0.4,1.2,0.4,0.4 256000:1.2,3.6,1.2,1.2
dashscope qwen-turbo 129024 16384 text ? 0:0.05,0.2,0.05,0.05
dashscope qwen-turbo-2024-11-01 1000000 8192 text ? 0:0.05,0.2,0.05,0.05
dashscope qwen-turbo-2025-04-28 1000000 16384 text ? 0:0.05,0.2,0.05,0.05
dashscope qwen-turbo-latest 1000000 16384 text ? 0:0.05,0.2,0.05,0.05
dashscope qwen3-30b-a3b 129024 16384 text ?
dashscope qwen3-coder-flash 997952 65536 text ? 0:0.3,1.5,0.06,0.375 32000:0.5,2.5,0.1,0.625 128000:0.8,4,0.16,1 256000:1.6,9.6,0.32,2
dashscope qwen3-coder-flash-2025-07-28 997952 65536 text ? 0:0.3,1.5,0.3,0.3 32000:0.5,2.5,0.5,0.5 128000:0.8,4,0.8,0.8 256000:1.6,9.6,1.6,1.6
dashscope qwen3-coder-plus 997952 65536 text ? 0:1,5,0.1,1 32000:1.8,9,0.18,1.8 128000:3,15,0.3,3 256000:6,60,0.6,6
dashscope qwen3-coder-plus-2025-07-22 997952 65536 text ? 0:1,5,1,1 32000:1.8,9,1.8,1.8 128000:3,15,3,3 256000:6,60,6,6
dashscope qwen3-max-preview 258048 65536 text ? 0:1.2,6,1.2,1.2 32000:2.4,12,2.4,2.4 128000:3,15,3,3
dashscope qwen3-max 258048 65536 text ? 0:1.2,6,1.2,1.2 32000:2.4,12,2.4,2.4 128000:3,15,3,3
dashscope qwen3-max-2026-01-23 258048 65536 text ? 0:1.2,6,1.2,1.2 32000:2.4,12,2.4,2.4 128000:3,15,3,3
dashscope qwen3-next-80b-a3b-instruct 262144 65536 text none 0:0.15,1.2,0.15,0.15
dashscope qwen3-next-80b-a3b-thinking 262144 65536 text ? 0:0.15,1.2,0.15,0.15
dashscope qwen3-vl-235b-a22b-instruct 131072 32768 images none 0:0.4,1.6,0.4,0.4
dashscope qwen3-vl-235b-a22b-thinking 131072 32768 images ? 0:0.4,4,0.4,0.4
dashscope qwen3-vl-32b-instruct 131072 32768 images none 0:0.16,0.64,0.16,0.16
dashscope qwen3-vl-32b-thinking 131072 32768 images ? 0:0.16,2.87,0.16,0.16
dashscope qwen3-vl-plus 260096 32768 images ? 0:0.2,1.6,0.04,0.25 32000:0.3,2.4,0.06,0.375 128000:0.6,4.8,0.12,0.75
dashscope qwen3-5-plus 991808 65536 images ? 0:0.4,2.4,0.4,0.5 256000:0.5,3,0.5,0.625
dashscope qwen3-5-plus-2026-04-20 991808 65536 images ? 0:0.4,2.4,0.4,0.5 256000:0.5,3,0.5,0.625
dashscope qwen3-5-plus-2026-02-15 991808 65536 images ? 0:0.4,2.4,0.4,0.4 256000:0.5,3,0.5,0.5
dashscope qwen3-7-max 991808 65536 text ? 0:2.5,7.5,0.5,3.125
dashscope qwen3-7-max-2026-06-08 991808 131072 images ? 0:2.5,7.5,0.5,3.125
dashscope qwen3-7-max-2026-05-20 991808 131072 text ? 0:2.5,7.5,0.5,3.125
dashscope qwen3-7-plus 991808 131072 images ? 0:0.4,1.6,0.08,0.5 256000:1.2,4.8,0.24,1.5
dashscope qwen3-7-plus-2026-05-26 991808 131072 images ? 0:0.4,1.6,0.08,0.5 256000:1.2,4.8,0.24,1.5
dashscope qwen3-6-plus 991808 65536 images ? 0:0.5,3,0.5,0.625 256000:2,6,2,2.5
dashscope qwen3-6-plus-2026-04-02 991808 65536 images ? 0:0.5,3,0.5,0.5 256000:2,6,2,2
dashscope qwen3-8-max 991808 131072 images ? 0:2,6,0.25,2
dashscope qwen4-max 991808 131072 images ? 0:1.5,4.5,0.075,1.875
dashscope qwen3-8-flash 991808 131072 images ? 0:0.15,0.47,0.016,0.2
dashscope qwq-plus 98304 8192 text ? 0:0.8,2.4,0.8,0.8
groq gpt-oss-120b 131072 65536 text ? 0:0.33,0.71,0.165,0.33
groq gpt-oss-20b 131072 65536 text ? 0:0.17,0.36,0.09,0.17
groq gpt-oss-safeguard-20b 131072 65536 text ? 0:0.17,0.36,0.09,0.17
groq qwen3-8-27b 131072 16384 images ? 0:0.8,4,0.8,0.8
groq muse-spark-open 131072 131072 images ?
groq minimax-m2-7 196608 131072 text ?
together qwen2-5-7b-instruct-turbo 32768 0 text none 0:0.3,0.3,0.3,0.3
together deepseek-v3 65536 8192 text none 0:1.25,1.25,1.25,1.25
together llama-3-3-70b-instruct-turbo 131072 131072 text none 0:1.04,1.04,1.04,1.04
together gpt-oss-120b 131072 131072 text ? 0:0.15,0.6,0.15,0.15
together glm-4-6 202752 202752 text ? 0:0.6,2.2,0.6,0.6
together minimax-m3 524288 524288 images ? 0:0.3,1.2,0.06,0.3
together minimax-m3-1-flash 1048576 1048576 text none 0:0.15,0.6,0.015,0.15
together ternary-bonsai-27b 262144 262144 text none
together qwen3-5-9b 262144 262144 images ? 0:0.17,0.25,0.17,0.17
together qwen3-6-plus 1000000 1000000 text ? 0:0.5,3,0.5,0.5
together qwen3-7-max 1000000 1000000 text none 0:2.5,7.5,0.5,2.5
together qwen3-7-plus 1000000 1000000 text none 0:0.32,1.28,0.32,0.32
together deepseek-v4-flash-0731 1048576 1048576 text none 0:0.14,0.28,0.03,0.14
together deepseek-v4-1-flash 1000000 1048576 text none 0:0.3,1.2,0.006,0.3
together deepseek-v4-pro-0813 1048576 1048576 text none 0:1.32,3.96,0.13,1.32
together muse-glimmer-30b 131072 131072 text none 0:0.35,1.5,0.04,0.35
together muse-spark-open-816b-a42b 1048576 1048576 text none 0:1.25,4.25,0.15,1.25
together kimi-k3 1048576 1048576 images low,high,max 0:3,15,0.3,3
together inkling 524288 524288 images ? 0:1,4.05,0.17,1
together glm-5-2 1048575 128000 text ? 0:1.4,4.4,0.26,1.4
together glm-5-3 1048575 128000 text ? 0:1.26,3.96,0.234,1.26
together glm-5-3-flash 1048575 128000 images ? 0:0.15,0.5,0.03,0.15
together qwen3-8-flash 1000000 1000000 text none 0:0.15,0.47,0.15,0.15
together nvidia-nemotron-3-5-super-vl 262144 262144 images ? 0:0.15,0.5,0.02,0.15
together beam-1-0-501b-a23b 1048576 1048576 text none 0:0.4,1.2,0.04,0.4
together deepseek-v4-1-flash-1017 1000000 1048576 images ? 0:0.3,1.2,0.006,0.3
together kimi-k3-1-pro 1048576 1048576 images low,high,max 0:2,10,0.2,2
together ripple-65b-preview 131072 131072 text none 0:0.2,0.6,0.02,0.2
together glimpse-1-0 262144 262144 images ? 0:0.6,3,0.06,0.6
together inkling-2-small 1048576 1048576 images ? 0:0.3,1,0.03,0.3
together qwen4-max 1000000 1000000 images ? 0:1.5,4.5,0.075,1.5
together hy4 1048576 1048576 images ? 0:0.834,2.501,0.042,0.834
together deepseek-v4-1-flash-1017-fast 1000000 1048576 images ? 0:0.6,2.4,0.012,0.6
together step-5 1048576 1048576 images ? 0:1,2.7,0.1,1
together deepseek-v4-1-flash-1017-spot 1048576 1048576 images ? 0:0.2,0.8,0.004,0.2
`;
