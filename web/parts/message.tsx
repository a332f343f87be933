import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Shown } from "../../src/console/views/messages.js";
import { call } from "../data/client.js";
import { useAction } from "../data/live.js";
import { visible } from "../text/visible.js";
import { Avatar, Badge, MoreButton, Time, VerdictBadge } from "./basics.js";
import { Icon } from "./icon.js";
import { Markdown, Source } from "./markdown.js";
import { Problem } from "./states.js";

export function MessageView({ message, marked }: { message: Shown; marked?: boolean }): VNode {
  const { id, from, to, thread, subject, created, ignored, context } = message;
  // A step's default subject, such as "Research: auth", says only what its badge does.
  const isDefault =
    /^[A-Z][a-z]+: (.*)$/.exec(subject)?.[1] === thread.slice("spec/".length) && thread.startsWith("spec/");
  return (
    <article class={`message${marked ? " marked" : ""}`} id={`message-${id}`}>
      <Avatar name={from} />
      <div>
        <header class="line wraps">
          <strong>{from || "Unknown"}</strong>
          {to.length > 0 && <span class="muted">to {to.join(", ")}</span>}
          <Marks message={message} />
          <Time at={created} />
        </header>
        {subject && !isDefault && <p class="subject">{visible(subject)}</p>}
        {ignored && <p class="muted">{visible(ignored)}</p>}
        <Body message={message} />
        {context && (
          <details>
            <summary>Context</summary>
            <Source text={context} />
          </details>
        )}
      </div>
    </article>
  );
}

/** What Gatepost vouches for has a colour and an icon, which no label of an agent's can imitate. */
function Marks({ message }: { message: Shown }): VNode {
  const { labels = [], kind, priority, signed_by, unsigned, ignored, thread } = message;
  const verdict = (["agree", "changes"] as const).find((word) => labels.includes(`verdict:${word}`));
  const ruled = thread.startsWith("spec/") && !ignored;
  const phase = ruled
    ? labels.find((label) => label.startsWith("phase:"))?.slice("phase:".length)
    : undefined;
  const own = ruled ? labels.filter((label) => !/^(workflow|phase|verdict):/.test(label)) : labels;
  return (
    <>
      {(phase ?? kind) && <Badge>{phase ?? kind?.replace("_", " ")}</Badge>}
      {ruled && verdict && <VerdictBadge verdict={verdict} />}
      {priority === "urgent" && <Badge tone="waiting">urgent</Badge>}
      {signed_by && (
        <Badge tone="good" icon="key">
          signed by {signed_by}
        </Badge>
      )}
      {unsigned && <Badge>not signed</Badge>}
      {ignored && <Badge tone="bad">ignored</Badge>}
      {own.length > 0 && <span class="muted">{visible(own.map((label) => `#${label}`).join(" "))}</span>}
    </>
  );
}

export function Body({ message }: { message: Shown }): VNode {
  const [whole, setWhole] = useState<Shown>();
  const { run, failure } = useAction();
  const { id, session, sealed } = message;
  if (sealed)
    return (
      <p class="sealed">
        <Icon name="lock" /> Sealed until the others have sent their own.
      </p>
    );
  const { body, cut } = whole ?? message;
  return (
    <>
      <Markdown text={body} />
      <Problem failure={failure} />
      {cut && (
        <MoreButton onClick={() => run(async () => setWhole(await call("message", { session, id })))}>
          Show the whole message
        </MoreButton>
      )}
    </>
  );
}
