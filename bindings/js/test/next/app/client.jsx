"use client";

import "../main.js";

import { Parser } from "jsofar";
import { useToolInput, withToolInputs } from "jsofar/chat";
import { useSoFar } from "jsofar/react";

const [parser, transport] = [new Parser(), withToolInputs({})];
parser.push('"live');

export function Client() {
  return <p>client: {globalThis.result} {useSoFar(parser).value}{useToolInput(transport, "a").value}</p>;
}
