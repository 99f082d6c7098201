// The real `useChat`, with or without our transport, on the stream that `/api/chat` gives.

import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport } from "ai7";
import { useToolInput, withToolInputs } from "jsofar/chat";
import { createElement } from "react";
import { createRoot } from "react-dom/client";
import { z } from "zod";

const isLive = !globalThis.location.search.includes("plain");
const transport = isLive ? withToolInputs(new DefaultChatTransport()) : new DefaultChatTransport();
const typed = z.object({ document: z.string() });
const slow = { "~standard": { validate: async (value) => typed["~standard"].validate(value) } };
const schema = { "?typed": typed, "?slow": slow }[globalThis.location.search];
globalThis.shown = [];

function Live({ part }) {
  const { value, openPaths, hasFailed } = useToolInput(transport, part, schema);
  globalThis.shown.push(openPaths.at(-1));
  return createElement("output", { className: hasFailed ? "failed" : "" }, value?.document?.slice(-40));
}

const Plain = ({ part }) => createElement("output", null, part.input?.document?.slice(-40));

function Chat() {
  const { messages } = (globalThis.chat = useChat({ transport, generateId: () => String(globalThis.chat?.messages.length) }));
  const calls = messages.flatMap(({ parts }) => parts.filter((part) => part.toolCallId));
  return calls.map((part, key) => createElement(isLive ? Live : Plain, { key, part }));
}

createRoot(document.getElementById("root")).render(createElement(Chat));
