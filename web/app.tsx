import type { VNode } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { outage } from "./data/connection.js";
import { ApproversPage } from "./pages/approvers.js";
import { GatePage } from "./pages/gate/page.js";
import { HomePage } from "./pages/home/page.js";
import { RunPage } from "./pages/run/page.js";
import { RunsPage } from "./pages/runs.js";
import { SearchPage } from "./pages/search.js";
import { ThreadPage } from "./pages/thread.js";
import { ThreadsPage } from "./pages/threads.js";
import { TopicPage } from "./pages/topic.js";
import { TopicsPage } from "./pages/topics.js";
import { Sentence } from "./parts/basics.js";
import { Sidebar } from "./parts/sidebar.js";
import { Notice, Problem } from "./parts/states.js";
import { type Route, route } from "./routes.js";

export function App(): VNode {
  const main = useRef<HTMLElement>(null);
  const { page, param } = route.value;
  // Choosing another step of a run stays on the same page.
  const place = JSON.stringify([page, ...["session", "topic", "id", "thread", "run", "q"].map(param)]);
  const first = useRef(place);
  useLayoutEffect(() => {
    if (first.current === place) return;
    first.current = "";
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [place]);
  return (
    <>
      <Sidebar skip={() => main.current?.focus()} />
      <main ref={main} tabIndex={-1}>
        <Outage />
        <div class={`page ${page}-page`} key={place}>
          <Page route={route.value} />
        </div>
      </main>
    </>
  );
}

/** A page that cannot be drawn must not take the navigation with it. */
function Page({ route }: { route: Route }): VNode {
  const [error] = useErrorBoundary(reportError);
  return error ? (
    <Problem failure={{ message: `This page could not be shown (${error}).` }} />
  ) : (
    pageAt(route)
  );
}

function pageAt({ page, param }: Route): VNode {
  const [session, topic, sought] = [param("session"), param("topic"), param("message")];
  switch (page) {
    case "gate":
      return <GatePage session={session} topic={topic} id={param("id")} />;
    case "topics":
      return <TopicsPage />;
    case "topic":
      return <TopicPage session={session} topic={topic} sought={sought} />;
    case "threads":
      return <ThreadsPage session={session} />;
    case "thread":
      return <ThreadPage session={session} thread={param("thread")} sought={sought} />;
    case "search":
      return <SearchPage query={param("q")} />;
    case "runs":
      return <RunsPage />;
    case "run":
      return <RunPage session={session} run={param("run")} chosen={param("ref")} />;
    case "approvers":
      return <ApproversPage />;
    default:
      return <HomePage />;
  }
}

const OUTAGES: Readonly<Record<string, string>> = {
  OFFLINE: "This page may be out of date, and catches up by itself once `amq console` answers.",
  BAD_TOKEN: "The console has been restarted. Open the new address that `amq console` printed.",
};

function Outage(): VNode | null {
  if (!outage.value) return null;
  const { code, message } = outage.value;
  return (
    <div class="outage">
      <Notice tone="waiting" role="alert">
        <strong>Disconnected.</strong>{" "}
        <Sentence text={OUTAGES[code] ?? `${message} The page keeps trying.`} />
      </Notice>
    </div>
  );
}
