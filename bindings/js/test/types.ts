// The types that validators lend. It is checked, not run.

import { useChat } from "@ai-sdk/react";
import { type ChatTransport, DefaultChatTransport, type UIMessage } from "ai";
import { DefaultChatTransport as Transport7 } from "ai7";
import { Parser } from "jsofar";
import { AiSdkPredictor } from "jsofar/ai-sdk";
import { useToolInput, withToolInputs } from "jsofar/chat";
import type { Source } from "jsofar/react";
import { Predictor, Reader, type ToolCall } from "jsofar/reader";
import * as v from "valibot";
import { z } from "zod";

const parser = new Parser({ schema: z.object({ steps: z.array(z.object({ hours: z.number() })) }) });
parser.value?.steps?.[0].hours satisfies number | undefined;
// @ts-expect-error A member may not have come yet.
parser.value?.steps?.[0].hours satisfies number;
parser.finish().steps[0].hours satisfies number;

const reader = new Reader({ tools: { note: v.object({ text: v.string() }), wait: z.object({ days: z.number() }) } });
reader.state.note?.text satisfies string | undefined;
for (const call of reader.finish().calls) {
  if (call.status === "ready" && call.name === "wait") call.arguments.days satisfies number;
  // @ts-expect-error A refused call has no arguments.
  if (call.name === "wait") call.arguments.days satisfies number;
}
for (const call of new Reader().finish().calls) call.arguments?.anything satisfies unknown;
reader satisfies Source<unknown>;
new Reader() satisfies Source<unknown>;
new Reader({ dialect: String("ai-sdk") }).turn.dialect satisfies string | null;

const tools = { wait: z.object({ days: z.number() }) };
const predictor = new AiSdkPredictor({ tools });
predictor satisfies Source<unknown>;
(await new Predictor({ tools }).settled()) satisfies ToolCall<typeof tools>[];
for (const call of [...predictor.receive({ type: "finish" }), ...predictor.end(), ...(await predictor.settled())]) call.arguments?.days satisfies number | undefined;

const Block = z.discriminatedUnion("type", [z.object({ type: z.literal("text"), body: z.string() }), z.object({ type: z.literal("stat"), value: z.number() })]);
const Page = z.object({ blocks: z.array(Block) });
const pages = [
  new Parser({ schema: Page, wholeKeys: ["type"] }).value,
  new Reader({ tools: { page: Page }, wholeKeys: ["type"] }).state.page,
  useToolInput(withToolInputs(new DefaultChatTransport(), { wholeKeys: ["type"] }), "a", Page).value,
];
for (const block of pages.flatMap((page) => page?.blocks ?? [])) {
  switch (block.type) {
    case "text":
      block.body satisfies string | undefined;
      break;
    case "stat":
      // @ts-expect-error Only a text has a body.
      void block.body;
  }
}
withToolInputs(new DefaultChatTransport()) satisfies ChatTransport<UIMessage>;
useChat({ transport: withToolInputs(new Transport7()) });

const chatTransport = withToolInputs(new DefaultChatTransport());
useToolInput(chatTransport, "a", v.object({ document: v.string() })).value?.document satisfies string | undefined;
// @ts-expect-error Without a schema, nothing is known of the value.
useToolInput(chatTransport, "a").value?.document satisfies unknown;
// @ts-expect-error A type alone would be a promise that nothing keeps.
useToolInput<{ document: string }>(chatTransport, "a");
