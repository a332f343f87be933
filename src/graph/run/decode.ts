import * as z from "zod/mini";
import { limitProblem } from "../graph.js";
import { isObject, own, parseJson } from "../json.js";
import type { RunEvent } from "./events.js";

type Shape = Record<string, z.ZodMiniType>;

/** The fields of each event. They are functions because a command builds only the schemas that it meets. */
function shapes(): Record<RunEvent["type"], () => Shape> {
  const text = z.string();
  const texts = z.array(text);
  const map = z.custom(isObject);
  const limits = z.custom(
    (value) => isObject(value) && Object.entries(value).every(([name, size]) => !limitProblem(name, size)),
  );
  const worker = (): z.ZodMiniType =>
    z.object({ id: text, machine: text, pid: z.int().check(z.positive()), leaseMs: z.number() });
  const tree = (): z.ZodMiniType =>
    z.object({ site: text, head: text.check(z.regex(/^[0-9a-f]*$/)), dirty: z.array(texts) });
  const outcome = (): Shape => ({
    ref: text,
    ticket: z.optional(z.number()),
    round: z.optional(z.number()),
    by: z.optional(text),
    worker: z.optional(text),
    excused: z.optional(texts),
  });
  return {
    start: () => ({
      setup: z.object({
        run: text,
        graph: map,
        text,
        path: text,
        inputs: map,
        limits,
        assign: map,
        profiles: map,
      }),
    }),
    issue: () => ({
      refs: texts,
      worker: z.optional(worker()),
      tree: z.optional(tree()),
      profiles: z.optional(map),
    }),
    answer: () => ({ ...outcome(), files: z.optional(texts), problem: z.optional(text) }),
    fail: () => ({ ...outcome(), failure: z.object({ error: text, command: z.optional(text) }) }),
    claim: () => ({ refs: texts, worker: worker(), tree: z.optional(tree()) }),
    baseline: () => ({ refs: texts, tree: tree() }),
    renew: () => ({ worker: text }),
    release: () => ({ worker: text }),
    resume: () => ({}),
    lead: () => ({}),
    stop: () => ({}),
    limits: () => ({ limits }),
    cancel: () => ({ reason: text }),
  };
}

let makers: Record<string, () => Shape> | undefined;
const schemas = new Map<string, z.ZodMiniType>();

/** The event in a message's `data`. It is JSON text, which keeps every key and character that a user chose. */
export function decodeEvent(data: unknown): RunEvent | undefined {
  const event = typeof data === "string" ? parseJson(data) : undefined;
  if (!isObject(event) || typeof event.type !== "string") return undefined;
  makers ??= shapes();
  const make = own(makers, event.type);
  if (make === undefined) return undefined;
  const schema = schemas.get(event.type) ?? z.object(make());
  schemas.set(event.type, schema);
  return schema.safeParse(event).success ? (event as unknown as RunEvent) : undefined;
}

/** The format of the run that a message starts, whatever else it holds. */
export function formatOf(data: unknown): number {
  const event = typeof data === "string" ? parseJson(data) : undefined;
  return isObject(event) && isObject(event.setup) ? Number(event.setup.v) : Number.NaN;
}
