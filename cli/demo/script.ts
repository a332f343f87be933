export const TOPIC = "rate-limits";

/** One command of a scripted agent. */
export interface Line {
  /** Said before it, to whoever is watching. */
  narration?: string;
  me: string;
  args: string[];
  /** The bus must refuse it. */
  refused?: true;
}

const PLAN = `## Proposed solution
A token bucket for each API key: 10 requests a second, bursts of 50.
A refusal is a 429 with Retry-After. The health check is exempt.

## File changes
- src/limit.ts: the bucket
- src/gateway.ts: ask it before routing

## Testing strategy
Bursts, refill, two keys at once, and a clock that steps backwards.`;

function spec(me: string, step: string, body: string, ...flags: string[]): Line {
  return { me, args: ["spec", step, TOPIC, ...flags, "--body", body] };
}

export const UNTIL_THE_GATE: readonly Line[] = [
  {
    ...spec("ada", "start", "One noisy API key can starve the rest. Design per-key limits.", "--to", "bo"),
    narration: "ada opens a topic, with bo as her partner.",
  },
  {
    ...spec("ada", "draft", "Let us just add a counter."),
    narration: "ada tries to skip to a draft.",
    refused: true,
  },
  {
    ...spec("ada", "research", "Every request passes the gateway. A token bucket needs two numbers a key."),
    narration: "So she does her research.",
  },
  {
    me: "bo",
    args: ["thread", "--id", `spec/${TOPIC}`],
    narration: "bo cannot see it before he has sent his own.",
  },
  spec("bo", "research", "One client bursts to 40 requests a second. A sliding window would be fair to it."),
  { me: "bo", args: ["drain", "--label", "phase:research"], narration: "Now the seal has lifted." },
  {
    ...spec("ada", "discuss", "Would a burst of 50 cover that client?"),
    narration: "They discuss, draft and review.",
  },
  spec("bo", "discuss", "Yes, if a refusal says when to retry.", "--agree"),
  spec("ada", "draft", PLAN),
  spec("bo", "review", "It covers the burst, and the tests include the clock.", "--agree"),
  { me: "ada", args: ["spec", "present", TOPIC], narration: "ada puts the plan to you." },
  {
    me: "user",
    args: [
      "send",
      "--to",
      "ada",
      "--thread",
      `gate/${TOPIC}`,
      "--kind",
      "answer",
      "--subject",
      "APPROVED: go",
      "--body",
      "Yes",
    ],
    narration: "Then she tries to approve it herself, by typing your name.",
    refused: true,
  },
  { me: "ada", args: ["spec", "status", TOPIC] },
];

export const AFTER_APPROVAL: readonly Line[] = [
  { me: "ada", args: ["gate", "wait", TOPIC], narration: "The signature opens the gate." },
  { me: "ada", args: ["spec", "status", TOPIC] },
];

export const AFTER_DENIAL: readonly Line[] = [
  {
    me: "ada",
    args: ["gate", "wait", TOPIC],
    narration: "The gate stays shut, and the plan goes back.",
    refused: true,
  },
  { me: "ada", args: ["spec", "status", TOPIC] },
];
