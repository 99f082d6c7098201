import type { SoFar } from "jsofar";
import { useSoFar } from "jsofar/react";
import { Reader } from "jsofar/reader";
import { memo, useState } from "react";
import { createRoot } from "react-dom/client";
import { z } from "zod";

const Step = z.object({ name: z.string(), hours: z.number(), supplies: z.array(z.string()) });
const Plan = z.object({ title: z.string(), steps: z.array(Step) });
const tools = { set_plan: Plan };
type PlanSoFar = SoFar<z.infer<typeof Plan>>;

/** A finished step keeps its identity, so its card is not drawn again. */
const Card = memo(function Card({ step, isOpen }: { step: SoFar<z.infer<typeof Step>>; isOpen: boolean }) {
  return (
    <article className="card" aria-busy={isOpen}>
      <h3 dir="auto">{step.name}</h3>
      <p>{typeof step.hours === "number" && `${step.hours} h`}</p>
      <p dir="auto">{step.supplies?.join(", ")}</p>
    </article>
  );
});

function Board({ plan, openPaths = [] }: { plan?: PlanSoFar; openPaths?: readonly string[] }) {
  return (
    <>
      <h2 dir="auto">{plan?.title}</h2>
      <div className="cards">
        {plan?.steps?.map((step, index) => <Card key={index} step={step} isOpen={openPaths.includes(`/set_plan/steps/${index}`)} />)}
      </div>
    </>
  );
}

function Dashboard() {
  const [latest, setLatest] = useState<Reader<typeof tools>>();
  const [outcome, setOutcome] = useState<{ text: string; withdrawn?: PlanSoFar; running?: AbortController }>({ text: "" });
  const { value: state, openPaths } = useSoFar(latest);

  async function ask(content: string): Promise<void> {
    if (outcome.running) return;
    // A run starts from the state that the last one left, so a rollback brings the committed plan back.
    const [reader, running] = [new Reader({ tools, state: latest?.snapshot() ?? {} }), new AbortController()];
    setLatest(reader);
    setOutcome({ text: "Streaming…", running });
    let shown: PlanSoFar | undefined;
    let failure: string | undefined;
    try {
      const body = JSON.stringify({ model: "fixture/plan", stream: true, messages: [{ role: "user", content }] });
      const response = await fetch("/v1/chat/completions", { method: "POST", headers: { "content-type": "application/json" }, body, signal: running.signal });
      if (response.status === 502) throw new Error("the proxy has no gateway");
      for await (const state of reader.follow(response)) {
        if (reader.status("set_plan") === "predicted") shown = state.set_plan;
      }
    } catch {
      failure = running.signal.aborted ? "you stopped it" : "the gateway is not answering. Is `jsofar serve` running?";
      reader.fail(failure);
    }
    failure ??= reader.turn.issues[0]?.detail;
    setOutcome(failure ? { text: `Rolled back: ${failure}`, withdrawn: shown } : { text: "The plan is whole and valid." });
  }

  const isRunning = outcome.running !== undefined;
  return (
    <>
      <h1>A streamed dashboard</h1>
      <button aria-disabled={isRunning} onClick={() => ask("Plan it.")}>Stream a plan</button>
      <button aria-disabled={isRunning} onClick={() => ask("Plan it, but get cut off.")}>Stream one that is cut off</button>
      <button aria-disabled={!isRunning} onClick={() => outcome.running?.abort()}>Stop</button>
      <p role="status">{outcome.text}</p>
      <section aria-label="Plan"><Board plan={state?.set_plan} openPaths={openPaths} /></section>
      {outcome.withdrawn && <section className="rolled-back" aria-label="Rolled back"><Board plan={outcome.withdrawn} /></section>}
    </>
  );
}

createRoot(document.getElementById("root") as HTMLElement).render(<Dashboard />);
