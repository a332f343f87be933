import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { GateDetail } from "../../../src/bus/topics/gates.js";
import type { Background, GateView } from "../../../src/console/views/gate.js";
import type { Shown } from "../../../src/console/views/messages.js";
import { Avatar, Section, Time, VerdictBadge } from "../../parts/basics.js";
import { Choice } from "../../parts/forms.js";
import { Markdown, Source } from "../../parts/markdown.js";
import { Body, MessageView } from "../../parts/message.js";
import { Notice } from "../../parts/states.js";
import { type Tab, Tabs } from "../../parts/tabs.js";
import { visible } from "../../text/visible.js";
import { Changes } from "./changes.js";

const FORMS = [
  ["rendered", "Rendered"],
  ["source", "Source"],
] as const;

export function Evidence({ view: { gate, background } }: { view: GateView }): VNode {
  const { plan } = gate;
  if (!plan || !background) {
    return (
      <section class="card padded" aria-label="Request">
        <Document heading={`${gate.from}'s request`} text={gate.body} />
      </section>
    );
  }
  const { earlierDrafts, rounds, problem, since, lastDenial } = background;
  const tabs: (Tab | false)[] = [
    {
      title: "Plan",
      content: () => (
        <Document heading={`Draft ${plan.number} · ${visible(plan.subject)}`} text={plan.body} />
      ),
    },
    earlierDrafts.length > 0 && {
      title: "Changes",
      content: () => (
        <Changes session={gate.session} drafts={earlierDrafts} plan={plan.body} denial={lastDenial} />
      ),
    },
    ...rounds.map((round) => roundTab(round)),
    !!problem && { title: "Problem", content: () => <Messages messages={[problem]} /> },
  ];
  return (
    <div class="stack">
      {gate.body.trim() && (
        <section class="card message" aria-label="Request">
          <Avatar name={gate.from} />
          <div>
            <header class="line">
              <strong>{gate.from}</strong> <span class="muted">asks</span>
            </header>
            <Markdown text={gate.body} />
          </div>
        </section>
      )}
      <Interventions gate={gate} />
      {since.length > 0 && (
        <section class="card" aria-label="Since the request">
          <Notice tone="waiting">
            The agents have written since they asked. Your signature does not cover this.
          </Notice>
          <Messages messages={since} />
        </section>
      )}
      <Tabs label="What to judge" tabs={tabs.filter((tab) => tab !== false)} />
      <Reviews gate={gate} />
    </div>
  );
}

function roundTab({ title, discussion, messages }: Background["rounds"][number]): Tab {
  return {
    title: visible(title),
    count: messages.length,
    content: () => (discussion ? <Messages messages={messages} /> : <SideBySide messages={messages} />),
  };
}

function Document({ heading, text }: { heading: string; text: string }): VNode {
  const [form, setForm] = useState<"rendered" | "source">("rendered");
  return (
    <>
      <div class="line wraps document-head">
        <h2 class="grows">{heading}</h2>
        <Choice label="Show as" options={FORMS} value={form} onChange={setForm} />
      </div>
      {form === "rendered" ? <Markdown text={text} /> : <Source text={text} />}
    </>
  );
}

function Messages({ messages }: { messages: readonly Shown[] }): VNode {
  return (
    <div class="messages">
      {messages.map((message) => (
        <MessageView key={message.id} message={message} />
      ))}
    </div>
  );
}

function SideBySide({ messages }: { messages: readonly Shown[] }): VNode {
  return (
    <div class="side-by-side">
      {[...new Set(messages.map(({ from }) => from))].map((author) => (
        <section key={author} aria-label={`By ${author}`}>
          <h2 class="line">
            <Avatar name={author} /> {author}
          </h2>
          {messages.map((message) => message.from === author && <Body key={message.id} message={message} />)}
        </section>
      ))}
    </div>
  );
}

function Interventions({ gate }: { gate: GateDetail }): VNode {
  const told = ({ act, agent, successor }: GateDetail["interventions"][number]): string =>
    ({
      note: "sent the agents a note",
      abort: "aborted the topic",
      drop: `dropped ${agent}`,
      replace: `replaced ${agent} with ${successor}`,
    })[act];
  return (
    <>
      {gate.interventions.map((each) => (
        <Notice key={each.id} tone="plain" icon="key">
          The approver {each.signed_by} {told(each)} <Time at={each.created} />.
          <Markdown text={each.body} />
        </Notice>
      ))}
    </>
  );
}

function Reviews({ gate: { reviews } }: { gate: GateDetail }): VNode {
  return (
    <Section title="Reviews" id="reviews">
      <div class="card">
        {reviews.map(({ id, from, verdict, body }) => (
          <article key={id} class="message">
            <Avatar name={from} />
            <div>
              <header class="line wraps">
                <strong>{from}</strong> <VerdictBadge verdict={verdict} />
              </header>
              <Markdown text={body} />
            </div>
          </article>
        ))}
      </div>
    </Section>
  );
}
