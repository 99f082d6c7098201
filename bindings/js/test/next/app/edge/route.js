import "../../main.js";

export const runtime = "edge";
export const GET = () => new Response(globalThis.result);
